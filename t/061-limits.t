#!/usr/bin/perl
# timeout, open-files and file-size.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

subtest 'timeout' => sub {
    my $run = with_report(qw(-t 200ms sleep), unique_sleep);
    is $run->{status}, 124, 'stops a command that overruns';
    like $run->{err}, qr/\Aspacerun: .*time.*200ms.*\n\z/, 'and says so';
    cmp_ok $run->{report}{wall_seconds}, '>=', 0.2, 'not before its time';
    my $limit = $run->{report}{limits}{timeout};
    ok $limit->{reached}, 'the report marks the limit as reached';
    is $limit->{enforced_by}, 'supervisor', 'and names who enforced it';

    $run = with_report(qw(-t 1h echo done));
    prints $run, "done\n", 'a quick command is not held up';
    ok !$run->{report}{limits}{timeout}{reached}, 'and reaches no limit';
    prints spacerun(qw(-t 1ms -t unlimited -c), 'sleep 0.1; echo done'), "done\n", 'unlimited';
};

# Long enough for a shell to set its traps.
my @timeout = ('-t', $SLOWDOWN);

subtest 'a timeout sends SIGTERM to the whole tree' => sub {
    my $child  = 'trap "echo child; exit" TERM; sleep "$0" & wait';
    my $parent = 'trap "wait; echo parent; exit 0" TERM; setsid sh -c "$0" "$1" & wait';
    my $run    = spacerun(@timeout, '-c', $parent, $child, unique_sleep);
    is $run->{out},    "child\nparent\n", 'handlers run, in other sessions too';
    is $run->{status}, 124,               'and a clean exit is still a timeout';
};

subtest 'then SIGKILL' => sub {
    my $mark = unique_sleep;
    my $run  = with_report(@timeout, '-c', 'trap "" TERM; setsid sleep "$0" & sleep "$0"', $mark);
    is $run->{status},         124,       'a tree that ignores SIGTERM ends';
    is $run->{report}{signal}, 'SIGKILL', 'by SIGKILL';
    is_deeply [ sleepers $mark ], [], 'all of it';
    is spacerun(qw(-t 100ms -c), 'kill -STOP $$')->{status}, 124, 'so does a stopped command';
};

subtest 'open-files' => sub {
    my @open_many = ('perl', '-e', 'open $f[$_], "<", "/dev/null" or die "$!\n" for 1 .. 100');
    succeeds spacerun(@open_many), 'a hundred files open without it';
    fails spacerun(qw(--open-files 32), @open_many), qr/Too many open files/, 'but not with it';
    fails spacerun(qw(--open-files 32 -c), 'ulimit -n 33'), qr/not permitted/, "it can't be raised";
    prints spacerun(qw(--open-files 5 -c), 'ulimit -n'), "5\n", 'a low one does not break set-up';

    my $limit = with_report(qw(--open-files 32 true))->{report}{limits}{'open-files'};
    is_deeply [ @$limit{qw(value enforced_by)} ], [ 32, 'rlimit' ], 'the report lists it';
};

subtest 'file-size' => sub {
    my @write = qw(-w dd if=/dev/zero of=big bs=1024 count=100);
    succeeds spacerun(@write), 'a large write works without it';
    is -s 'big', 102_400, 'in full';

    my $run = with_report(qw(--file-size 10K), @write);
    is -s 'big',               10_240,    'with it, the file stops at the limit';
    is $run->{report}{signal}, 'SIGXFSZ', 'and the command gets SIGXFSZ';
    is $run->{report}{limits}{'file-size'}{value}, 10_240, 'the report lists it';
    fails spacerun(qw(--file-size 10K -c), 'ulimit -f unlimited'), qr/not permitted/,
        "it can't be raised";
    is with_report(qw(--file-size 1 true))->{report}{exit_code}, 0,
        "it does not cover spacerun's own files";
};

done_testing;
