#!/usr/bin/perl
# A live space pauses with the cgroup freezer, and leaves no cgroup behind.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib", "$FindBin::Bin/../lib";
use Guest;
use SpacerunTest::Live;
use SpacerunTest::Space;
use SpacerunTest;
use Test::More;

sub is_frozen { return scalar((read_file(cgroup_of($_[0]) . '/cgroup.events') // '') =~ /^frozen 1$/m) }

sub none_left {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    wait_until { !run_cgroups } if uses_systemd;
    return is_deeply [run_cgroups], [], $_[0];
}

subtest 'the freezer' => sub {
    live;
    my ($first, $second) = (background, background);
    like cgroup_of($first), qr/spacerun/, 'a space with no limit has a cgroup';
    is cgroup_of($second), cgroup_of($first), 'which its commands share';
    kill 'STOP', $second;

    like manage('--pause')->{err}, qr/with the cgroup freezer/, '--pause names it';
    ok is_frozen($first),      'the cgroup is frozen when that returns';
    ok !is_frozen(keeper_pid), 'the keeper is not';
    isnt stat_of($first)->{state}, 'T', 'no signal was sent';
    kill 'CONT', $first;
    ok is_frozen($first), 'and SIGCONT thaws nothing';

    succeeds manage('--resume'), '--resume';
    ok !is_frozen($first), 'thaws it';
    ok wait_until { stat_of($second)->{state} eq 'T' }, 'what was stopped stays stopped';
    manage('--pause');
    succeeds manage('--stop'), 'a frozen space stops';
    none_left 'and its cgroup goes';
};

subtest 'without a cgroup' => sub {
    live qw(--cgroup off);
    my $pid = background;
    like manage('--pause')->{err}, qr/with signals/, '--pause says so';
    is stat_of($pid)->{state}, 'T', 'and stops the process';
};

subtest 'SIGKILL of the keeper of a frozen space' => sub {
    live;
    my ($pid, $init) = (background, init_pid);
    manage('--pause');
    kill 'KILL', keeper_pid() // die "no keeper\n";
    ok wait_until { is_gone($pid) && is_gone($init) }, 'the jail dies';
    succeeds manage($_), $_ for qw(--start --stop);
    none_left 'its cgroup has been cleared';
};

done_testing;
