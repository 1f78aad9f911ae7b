#!/usr/bin/perl
# Only listed variables enter the jail.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

sub variables {
    my ($given, @flags) = @_;
    my $run = spacerun({ env => $given }, @flags, qw(/usr/bin/env -0));
    die $run->describe if $run->{status};
    return { map { split /=/, $_, 2 } split /\0/, $run->{out} };
}

subtest 'by default' => sub {
    my %harmless = (TERM => 'vt100', LANG => 'C', LC_TIME => 'C', TZ => 'UTC');
    my %secret   = map { $_ => 'canary' } qw(API_TOKEN SSH_AUTH_SOCK LD_LIBRARY_PATH TERM_SECRET);
    my $inside   = variables({ %harmless, %secret });
    is $inside->{$_}, $harmless{$_}, "$_ passes" for sort keys %harmless;
    is_deeply [ grep { exists $inside->{$_} } keys %secret ], [], 'other variables do not';
    is $inside->{HOME},     $HOME, 'HOME keeps its path';
    is $inside->{SPACERUN}, 1,     'SPACERUN=1 marks the jail';
    like $inside->{PATH}, qr{/usr/bin}, 'PATH is usable';
    prints run(qw(env -i), $SPACERUN, qw(echo hi)), "hi\n", 'an empty environment works';
};

subtest 'env' => sub {
    my %given = (TOKEN => 'a b=c', APP_ONE => 1, APP_TWO => 2, APPLE => 3);
    is variables(\%given, qw(-e TOKEN))->{TOKEN},     'a b=c', 'NAME passes a variable';
    is variables(\%given, qw(-e TOKEN=set))->{TOKEN}, 'set',   'NAME=VALUE sets it';
    is variables({},      qw(-e EMPTY=))->{EMPTY},    '',      'to nothing, too';
    ok !exists variables({}, qw(-e UNSET))->{UNSET}, 'an unset NAME stays unset';
    is_deeply [ sort grep {/^APP/} keys %{ variables(\%given, qw(-e APP_*)) } ],
        [qw(APP_ONE APP_TWO)], 'NAME* passes a family';
    prints spacerun(qw(-e A=1 -e A=2 printenv A)), "2\n", 'the last setting wins';
    ok !exists variables({ TZ => 'UTC' }, '-e', '')->{TZ}, 'an empty value clears the defaults';

    write_program 'bin/tool', "#!/bin/sh\necho found\n";
    prints spacerun('-e', "PATH=$WORK/bin", 'tool'), "found\n", "the jail's PATH finds the command";
};

subtest 'nothing leaks through pid 1' => sub {
    my $secret = { env => { API_TOKEN => 'canary' } };
    my @search = ('-c', 'cat /proc/[0-9]*/environ /proc/1/task/1/environ; echo searched');
    prints spacerun($secret, qw(-e API_TOKEN), @search), qr/canary/, 'a passed variable is found';
    prints spacerun($secret, @search), qr/\A(?!.*canary).*searched/s, 'any other is not';
    fails spacerun('-c', "exec < /proc/1/$_"), qr/denied/, "its $_ is closed" for qw(environ mem);
    fails spacerun(qw(readlink -v /proc/1/fd/0 /proc/1/fd/3)), qr/denied/, 'so are its descriptors';
    succeeds spacerun('-c', 'exec < /proc/$$/mem'), "while the command's own memory opens";
};

subtest 'hostname' => sub {
    my $host = run(qw(uname -n))->{out};
    prints spacerun(qw(uname -n)), "spacerun\n", 'has a default';
    prints spacerun(qw(--hostname box -c), 'uname -n; cat /etc/hostname'), "box\nbox\n",
        'can be set';
    prints spacerun(qw(--hostname box getent hosts box)), qr/^(127\.|::1)/, 'and resolves';
    prints run(qw(uname -n)), $host, "the host's is untouched";
};

done_testing;
