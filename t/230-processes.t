#!/usr/bin/perl
# processes, for root too. Every fork loop is bounded, whatever the limit does.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Quota;
use SpacerunTest;
use Test::More;

# Starts up to COUNT children or threads, prints how many and why no more, and waits for SECONDS.
my $LOOP = <<'PERL';
my ($kind, $count, $seconds) = @ARGV;
require threads if $kind eq 'threads';
my $made = 0;
while ($made < $count) {
    my $child = $kind eq 'threads' ? threads->create(sub { sleep 600 }) : fork;
    last unless defined $child;
    sleep 600, exit unless $child;
    $made++;
}
syswrite STDOUT, $made < $count ? "$made $!\n" : "$made\n";
select undef, undef, undef, $made < $count ? 0.3 : $seconds;
exec 'true';
PERL

sub loop { return ('perl', '-e', $LOOP, @_) }

my $stand_in = is_root ? 'watchdog' : 'rlimit';

for my $flags ([], cgroup_expected ? [qw(--cgroup off)] : ()) {
    for my $kind (qw(children threads)) {
        subtest "$kind @$flags" => sub {
            my $run = with_report(@$flags, qw(--processes 8), loop $kind, 20, 10 * $SLOWDOWN);
            enforcer_is $run, 'processes', $stand_in, @$flags;
            if ($run->{report}{limits}{processes}{enforced_by} eq 'watchdog') {
                killed_at $run, 'processes', 'the loop is killed';
            }
            else {
                prints $run, "7 Resource temporarily unavailable\n", 'the ninth task is refused';
                is $run->{report}{verdict}, 'exited', "the verdict stays the command's";
                ok $run->{report}{limits}{processes}{reached}, 'the limit is marked as reached';
                like $run->{err}, qr/^spacerun: processes limit of 8 reached$/m, 'with a notice';
            }
            prints spacerun(@$flags, qw(--processes 8), loop $kind, 7, 0.3), "7\n", 'exactly eight may run';
        };
    }
}

prints spacerun(loop children => 20, 0.3), "20\n", 'without the limit the loop finishes';
prints spacerun(qw(--processes 1 echo ran)), "ran\n", 'pid 1 is not counted';
stayed_under with_report(qw(--processes 8 -c), 'for i in $(seq 20); do /bin/true; done'), 'processes',
    'nor are processes that have ended';

subtest "the caller's other processes are not counted" => sub {
    my $other = start_spacerun(loop children => 10, 60 * $SLOWDOWN)->await(qr/10\n/);
    prints spacerun(qw(--processes 8), loop children => 3, 0), "3\n", 'though they pass the limit';
    $other->signal('TERM')->finish;
};

done_testing;
