#!/usr/bin/perl
# Signals sent to spacerun reach the command, once.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

# Prints each signal that it gets, and leaves at the end of its input.
my $listener = <<'PERL';
$| = 1;
$SIG{$_} = sub { print "$_[0]\n" } for qw(INT TERM HUP QUIT USR1 USR2);
print "ready\n";
vec($stdin, 0, 1) = 1;
1 until select($ready = $stdin, undef, undef, 0.05) > 0;
PERL

sub started { return start_spacerun({ hold => 1 }, @_)->await(qr/ready/) }

sub state_of { return (read_file("/proc/$_[0]/stat") // '') =~ /.*\) (\S)/s ? $1 : '' }

subtest 'handlers run' => sub {
    for my $name (qw(INT TERM HUP QUIT USR1 USR2)) {
        my $job = started('perl', '-e', $listener);

        # A terminal signals the whole process group, which could deliver it twice.
        kill $name, -$job->{pid};
        $job->await(qr/$name/);
        my $next = $name eq 'USR2' ? 'USR1' : 'USR2';
        prints $job->signal($next)->await(qr/$next/)->finish, "ready\n$name\n$next\n", "SIG$name";
    }
};

subtest 'a command without a handler dies' => sub {
    my %statuses = (HUP => 129, INT => 130, TERM => 143);
    for my $name (sort keys %statuses) {
        my $job = started('--report', "$OUTSIDE/r.json", 'perl', '-e',
            'syswrite STDOUT, "ready"; sleep shift', unique_sleep);
        is $job->signal($name)->finish->{status},    $statuses{$name}, "of SIG$name";
        is read_report("$OUTSIDE/r.json")->{signal}, "SIG$name",       'and the report is written';
        is $job->{signal}, 2, 'spacerun dies of SIGINT too, so shell loops stop' if $name eq 'INT';
    }
    is spacerun('-c', 'exit 130')->{signal}, 0, 'but not for a plain exit 130';
};

subtest 'terminal signals go to the process group, the others to the command' => sub {
    my $parent = 'trap : INT HUP QUIT; trap "echo parent" TERM; exec 3<&0;'
        . 'perl -e "$0" <&3 & until wait; do :; done';
    my $job = started('-c', $parent, $listener);
    $job->signal('TERM')->await(qr/parent/);
    $job->signal($_)->await(qr/$_/) for qw(INT HUP QUIT);
    prints $job->finish, "ready\nparent\nINT\nHUP\nQUIT\n", 'the child got all but SIGTERM';
};

subtest 'a signal that the caller ignores stays ignored' => sub {
    my @hang_up = ('-c', 'kill -HUP $$; echo survived');
    is spacerun(@hang_up)->{status}, 129, 'SIGHUP usually kills';
    prints spacerun({ before => sub { $SIG{HUP} = 'IGNORE' } }, @hang_up), "survived\n",
        'but not under nohup';
};

subtest 'SIGTSTP stops the whole jail, and SIGCONT resumes it' => sub {
    my $mark = unique_sleep;

    # The kernel ignores SIGTSTP in an orphaned process group, so do as a shell does.
    my $shell = 'if ($pid = fork) { syswrite STDOUT, "pid $pid\n"; wait; exit $? >> 8 }'
        . 'setpgrp; exec @ARGV';
    my $job = start({ hold => 1 }, 'perl', '-e', $shell, $SPACERUN, '-c',
        'setsid sleep "$0" & read _; echo resumed', $mark);
    my ($pid) = $job->await(qr/pid \d+\n/)->{out} =~ /(\d+)/;
    my $sleeper;
    wait_until { ($sleeper) = sleepers $mark } or die 'sleep did not start';

    kill 'TSTP', $pid;
    ok wait_until { state_of($pid) eq 'T' },     'spacerun stops';
    ok wait_until { state_of($sleeper) eq 'T' }, 'so does a process in another session';
    kill 'CONT', $pid;
    ok wait_until { state_of($sleeper) eq 'S' }, 'which resumes';
    prints $job->finish, qr/resumed/, 'and the command runs to its end';
};

done_testing;
