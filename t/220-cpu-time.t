#!/usr/bin/perl
# cpu-time covers the whole tree. Every spinner stops by itself, whatever the limit does.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use List::Util qw(sum0);
use SpacerunTest::Quota;
use SpacerunTest;
use Test::More;

# A spinner prints its pid and CPU time at each tick, so the test need not trust the report.
my $SPIN = <<'PERL';
$| = 1;
sub spin {
    my $shown = 0;
    while ($shown < $_[0]) {
        my ($user, $system) = times;
        print "$$ ", $shown = $user + $system, "\n" if $user + $system > $shown;
    }
    exit;
}
PERL

sub spinning { return ('perl', '-e', $SPIN . shift) }

sub seconds_spun {
    my %last = shift->{out} =~ /^(\d+) ([\d.]+)$/mg;
    return sum0 values %last;
}

my @four_children = spinning 'fork or spin 0.6 for 1 .. 4; 1 until wait < 0';

for my $flags ([], cgroup_expected ? [qw(--cgroup off)] : ()) {
    subtest "four spinners, each under the limit @$flags" => sub {
        my $run = with_report(@$flags, qw(--cpu-time 1s), @four_children);
        killed_at $run, 'cpu-time', 'are stopped';
        like $run->{err}, qr/limit of 1s/, 'the line gives the value';
        enforcer_is $run, 'cpu-time', 'watchdog', @$flags;
        cmp_ok seconds_spun($run),          '<',  1.5, 'before 1.5 s in all, by their own count';
        cmp_ok $run->{report}{cpu_seconds}, '<',  1.5, 'and by the report';
        cmp_ok $run->{report}{cpu_seconds}, '>=', 1,   'but not early';
    };
}

subtest 'under a higher limit' => sub {
    my $run = with_report(qw(--cpu-time 1m), @four_children);
    stayed_under $run, 'cpu-time', 'they finish';
    cmp_ok seconds_spun($run), '>', 2.39, 'having used more';
};

subtest 'processes that have ended still count' => sub {
    my %parents = (
        'children that were waited for' => 'for (1 .. 60) { fork or spin 0.1; wait }',
        'children of a parent that ignores SIGCHLD' =>
            '$SIG{CHLD} = "IGNORE"; for (1 .. 60) { fork or spin 0.1; wait }',
        'orphans' => 'for (1 .. 60) { pipe my $r, my $w; fork or do { fork or spin 0.1; exit }; close $w; <$r>; wait }',
    );
    killed_at with_report(qw(--cpu-time 500ms), spinning $parents{$_}), 'cpu-time', $_ for sort keys %parents;
};

stayed_under with_report(qw(--cpu-time 1s sleep 1.2)), 'cpu-time', 'waiting costs nothing';

done_testing;
