#!/usr/bin/perl
# cpus and io, which only a cgroup can enforce.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib", "$FindBin::Bin/../lib";
use Guest;
use SpacerunTest;
use Test::More;

# Spins for four seconds, and prints the share of a core that it got.
my @spinner = ('perl', '-MTime::HiRes=time,clock', '-e', <<'PERL');
my ($began, $used) = (time, clock);
1 while time < $began + 4;
print +(clock() - $used) / (time - $began);
PERL

subtest 'cpus' => sub {
    my $run = with_report(qw(--cpus 0.5), @spinner);
    succeeds $run, 'a spinner runs under --cpus 0.5';
    ok $run->{out} >= 0.45 && $run->{out} <= 0.55, "and gets 0.45 to 0.55 of a core: $run->{out}";
    is $run->{report}{limits}{cpus}{enforced_by}, 'cgroup', 'by cgroup';
    cmp_ok spacerun(@spinner)->{out}, '>', 0.55, 'without the limit it gets more';
};

# Moves 4M past the page cache, to or from the virtio disk. Returns the run and dd's own timing.
sub transfer {
    my ($direction, @flags) = @_;
    my %files = (
        writing => [qw(if=/dev/zero of=data oflag=direct)],
        reading => [qw(if=data of=/dev/null iflag=direct)],
    );
    my $run = with_report(@flags, qw(-w dd bs=64K count=64), @{ $files{$direction} });
    my ($seconds) = $run->{err} =~ /^4194304 bytes .* copied, (\S+) s/m or die $run->describe;
    return ($run, $seconds);
}

if (uses_systemd && !is_root) {
    subtest "io, which systemd does not give to a user's scope" => sub {
        refused spacerun(qw(--io 1M echo ran)), qr/\bio\b.*Delegate=/, 'is refused, with the fix';
        prints spacerun(qw(--cpus 1 echo ran)), "ran\n", 'though there is a cgroup';
    };
}
else {
    for my $direction (qw(writing reading)) {
        subtest "io, $direction" => sub {
            my ($run, $seconds) = transfer($direction, qw(--io 1M));
            cmp_ok $seconds, '>', 3.5, '4M at 1M a second takes about four seconds';
            is $run->{report}{limits}{io}{enforced_by}, 'cgroup', 'by cgroup';
            cmp_ok +(transfer($direction))[1], '<', $seconds / 2, 'and under half of that without';
        };
    }
}

done_testing;
