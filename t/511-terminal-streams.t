#!/usr/bin/perl
# Pipes stay pipes, redirected streams stay apart, and the terminal is left as it was found.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use SpacerunTest::Terminal;
use Test::More;

write_program 'which-are-terminals', <<'SH';
#!/bin/sh
for fd in 0 1 2; do [ -t $fd ] && found=$found$fd; done
echo "out $found"
echo err >&2
SH

# An interactive shell would itself restore the modes after a signal, so a script compares them.
write_program 'compare-modes', <<'SH';
#!/bin/sh
before=$(stty -g)
"$@"
status=$?
[ "$before" = "$(stty -g)" ] && echo "$status restored" || echo "$status changed"
stty "$before"
SH
open_terminal;

subtest 'redirections' => sub {
    is scalar on_terminal('spacerun ./which-are-terminals >out'), 'err', 'stderr alone is on the screen';
    is read_file('out'), "out 02\n", 'and the file has plain newlines';
    return if $SLOWDOWN > 1;
    is scalar on_terminal('spacerun ./which-are-terminals'), "out 012\nerr", 'none';
    is scalar on_terminal('spacerun ./which-are-terminals 2>err'), 'out 01', 'stdout alone';
    is read_file('err'), "err\n", 'with stderr in its file';
    is scalar on_terminal('echo | spacerun ./which-are-terminals'), "out 12\nerr", 'a pipe in';
    is scalar on_terminal('spacerun ./which-are-terminals 2>/dev/null | tr a-z A-Z'), 'OUT 0', 'a pipe out';
    is scalar on_terminal('spacerun echo piped | spacerun tr a-z A-Z'), 'PIPED', 'a pipe between jails';
    is scalar on_terminal('spacerun -c "echo direct >/dev/tty" >/dev/null 2>&1'), 'direct', '/dev/tty';
    like scalar on_terminal('spacerun seq 20000'), qr/^19999\n20000\z/m, 'the end of a long output';
};

subtest 'the modes are restored' => sub {
    like scalar on_terminal('./compare-modes spacerun stty raw -echo'), qr/0 restored/, 'after an exit';
    return if $SLOWDOWN > 1;
    like scalar on_terminal('./compare-modes stty -echo'), qr/0 changed/, 'which a bare command need not do';
    like scalar on_terminal(q{./compare-modes spacerun -c 'stty raw; kill -9 $$'}), qr/137 restored/,
        'after a kill';
    like scalar on_terminal('./compare-modes spacerun no-such-program'), qr/127 restored/,
        'after a failed start';
    like scalar on_terminal(q{./compare-modes spacerun -t 300ms -c 'stty raw; sleep 90'}),
        qr/124 restored/, 'after a timeout';

    my $mark = unique_sleep;
    enter qq{./compare-modes spacerun -c 'stty raw; echo ready; sleep $mark'};
    see qr/ready/;
    kill 'TERM', grep { is_supervisor($_) } processes_with($mark);
    like scalar prompt, qr/143 restored/, 'after SIGTERM';
};

subtest 'two jails share the terminal' => sub {
    plan skip_all => 'left to faster machines' if $SLOWDOWN > 1;

    # The second starts while the first has made it raw, and ends last.
    write_program 'overlap', <<'SH';
#!/bin/sh
await='until [ -e "$0" ]; do sleep 0.05; done'
spacerun -w -c "echo first; $await" second-shown </dev/tty &
first=$!
sh -c "$await" first-shown
spacerun -w -c "echo second; $await" first-ended </dev/tty &
wait $first
: >first-ended
wait
SH
    enter './compare-modes ./overlap';
    for my $jail (qw(first second)) {
        see qr/$jail/;
        write_file "$jail-shown", '';
    }
    like scalar prompt, qr/0 restored/, 'and it is restored';
};

sub is_supervisor {
    my ($pid) = @_;
    return (read_file("/proc/$pid/status") // '') =~ /^Name:\tspacerun$/m
        && read_file("/proc/$pid/status") =~ /^NSpid:.*\t$pid$/m;
}

if ($SLOWDOWN > 1) {
    done_testing;
    exit;
}

subtest 'a full-screen program that is killed' => sub {
    my $screen = on_terminal
        q{seq -f 'main screen %g' 5; spacerun --output 10K -c 'stty raw; printf "\033[?1049h"; yes alternate'};
    like $screen, qr/main screen/, 'leaves the main screen showing';
};

subtest 'typing into a pipeline' => sub {
    enter q{spacerun -c 'echo ready >&2; cat' | tr a-z A-Z};
    see qr/ready/;
    type_line 'typed';
    press 'C-d';
    is scalar prompt, "ready\ntyped\nTYPED", 'lines and end of file arrive, echoed once';
};

subtest 'a password' => sub {
    my $ask = q{spacerun -c 'stty -echo; echo ready >&2; read word; echo "${#word} letters"'};
    for my $line ($ask, "$ask | cat") {
        enter $line;
        see qr/ready/;
        type_line 'hunter';
        is scalar prompt, "ready\n6 letters", "is not shown: $line";
    }
};

done_testing;
