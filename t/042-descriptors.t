#!/usr/bin/perl
# Only the standard streams and keep-fd enter, and they give no more than they say.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use POSIX qw(O_APPEND O_CREAT O_RDONLY O_WRONLY);
use SpacerunTest;
use Test::More;

my @list_fds = ('-c', 'ls /proc/$$/fd; true');

sub with_fd {
    my @placement = @_;
    return { before => sub { place_fd @placement } };
}

subtest 'other descriptors are closed' => sub {
    my $secret = write_file "$OUTSIDE/secret", "canary\n";
    my $leaky  = { before => sub { place_fd $_, $secret for 3, 7, 200 } };
    prints run($leaky, 'sh', @list_fds), qr/^200$/m,  'a plain child inherits them';
    prints spacerun($leaky, @list_fds),  "0\n1\n2\n", 'the command has three';
    prints spacerun($leaky, '--report', "$OUTSIDE/r.json", qw(-t 1h), @list_fds), "0\n1\n2\n",
        "and none of spacerun's own";
    prints spacerun($leaky, qw(--keep-fd 7), @list_fds), "0\n1\n2\n7\n", 'keep-fd adds one';
    prints spacerun($leaky, qw(--keep-fd 3 --keep-fd 200 bash -c), 'cat <&3; cat <&200'),
        "canary\ncanary\n", 'and each can be read';
    refused spacerun(qw(--keep-fd 9 echo ran)), qr/9/, 'one that is not open is an error';
    refused spacerun('--report', "$OUTSIDE/r.json", '--keep-fd', $_, qw(echo ran)), qr/$_/,
        "even if spacerun opens something on number $_"
        for 3, 4;

    my $out = "$OUTSIDE/out";
    succeeds spacerun(with_fd(5, $out, O_WRONLY | O_CREAT), qw(--keep-fd 5 -c), 'echo hi >&5'),
        'a kept descriptor takes writes';
    is read_file($out), "hi\n", 'which reach its file';
};

subtest 'a closed stream becomes /dev/null' => sub {
    for my $closed ([0], [1], [2], [ 0, 1, 2 ]) {
        my $checks = join ' && ', map {"test /proc/self/fd/$_ -ef /dev/null"} @$closed;
        my $run    = with_report({ before => sub { POSIX::close($_) for @$closed } },
            '-c', "echo noise; echo noise >&2; $checks");
        succeeds $run, "with @$closed closed";
        is $run->{report}{verdict}, 'exited', 'and the report is intact';
    }
};

subtest 'a file given as < in' => sub {
    my $in     = write_file "$OUTSIDE/in", "one\ntwo\n";
    my $stdin  = with_fd(0, $in, O_RDONLY);
    my $reopen = 'echo changed > /proc/self/fd/0';
    prints spacerun($stdin, qw(cat /dev/stdin)), "one\ntwo\n", 'can be read';
    prints spacerun($stdin, 'perl', '-e', 'seek STDIN, 4, 0 or die $!; print <STDIN>'), "two\n",
        'and is seekable';
    prints run($stdin, 'sh', '-c', '"$0" -c "read _"; cat', $SPACERUN), "two\n",
        'the caller goes on where the command stopped';
    prints run($stdin, 'sh', '-c', 'read _; "$0" cat', $SPACERUN), "two\n", 'and the reverse';

    my $before = snapshot $OUTSIDE;
    fails spacerun($stdin, '-c', $_), qr/Read-only|denied/, "$_ fails"
        for $reopen, 'chmod 777 /proc/self/fd/0', 'touch /proc/self/fd/0';
    is_deeply snapshot($OUTSIDE), $before, 'the file is as it was';
    run($stdin, 'sh', '-c', $reopen);
    is read_file($in), "changed\n", 'a plain child can overwrite it';

    my $deleted = { before => sub { place_fd 0, $in; unlink $in } };
    prints spacerun($deleted, 'cat'), "changed\n", 'a deleted file, as in a here-document, works';
};

subtest 'a file given as >> log' => sub {
    for my $fd (1, 2) {
        my $log    = write_file "$OUTSIDE/log", "history\n";
        my $stream = with_fd($fd, $log, O_WRONLY | O_APPEND);
        my $script = "echo new > /proc/self/fd/$fd";
        spacerun($stream, '-c', $script);
        is read_file($log), "history\nnew\n", "can't be truncated through descriptor $fd";
        run($stream, 'sh', '-c', $script);
        is read_file($log), "new\n", 'as a plain child could';
    }
};

subtest 'output to a file is complete and in order' => sub {
    my $log    = "$OUTSIDE/both";
    my $script = 'for i in $(seq 200); do echo out $i; echo err $i >&2; done; seq 100000';
    succeeds run('sh', '-c', '"$0" -c "$1" > "$2" 2>&1', $SPACERUN, $script, $log), '> log 2>&1';
    ok read_file($log) eq join('', (map {"out $_\nerr $_\n"} 1 .. 200), map {"$_\n"} 1 .. 100_000),
        'every line is in its place';
};

subtest 'a folder is no stream' => sub {
    my @walk_out = qw(cat /proc/self/fd/0/secret);
    my $cause    = qr/folder|directory/;
    prints run(with_fd(0, $OUTSIDE), @walk_out), "canary\n", 'a plain child walks through one';
    refused spacerun(with_fd(0, $OUTSIDE), @walk_out),            $cause, 'on stdin';
    refused spacerun(with_fd(5, $OUTSIDE), qw(--keep-fd 5 true)), $cause, 'as keep-fd';
    is spacerun(with_fd($_, $OUTSIDE), 'true')->{status}, 125, "on descriptor $_" for 1, 2;
};

subtest 'pipes pass straight through' => sub {
    my $job = start_spacerun({ hold => 1 }, 'cat');
    $job->send_input("ping\n")->await(qr/ping/);
    prints $job->finish, "ping\n", 'a line comes back before the input ends';
    prints run('bash', '-c', '"$0" yes | head -1; echo ${PIPESTATUS[0]}', $SPACERUN), "y\n141\n",
        'a reader that leaves ends the command with SIGPIPE';
};

done_testing;
