package Guest;

# Shared by the tests that need a machine of their own. They make and change cgroups, so loading
# this anywhere but in the guest of t/guest/run is an error.

use strict;
use warnings;

use Exporter qw(import);
use File::Find qw(find);
use SpacerunTest;

our @EXPORT = qw($CGROUPS uses_systemd cgroup_of run_cgroups start_sleeper stop_sleeper);

our $CGROUPS = '/sys/fs/cgroup';

die "this test runs only in the guest; use make test-guest\n"
    unless $^C || read_file('/proc/cmdline') =~ /\bGUEST_MODE=/;

sub uses_systemd() { return $ENV{SPACERUN_TEST_CGROUP} eq 'systemd' }

# The folder of a process's cgroup.
sub cgroup_of {
    my ($pid)  = @_;
    my ($path) = read_file("/proc/$pid/cgroup") =~ /^0::(.*)/m or die "$pid has no cgroup\n";
    return "$CGROUPS$path" =~ s{/\z}{}r;
}

# Every cgroup on the machine that spacerun made, or had systemd make.
sub run_cgroups {
    my @found;
    no warnings 'File::Find';
    find({ wanted => sub { push @found, $_ if m{/spacerun[^/]*\z} }, no_chdir => 1 }, $CGROUPS);
    return @found;
}

# start_sleeper(@words) runs the words, followed by a sleep command, and waits until that sleeps.
# The job has the sleeping process's id in {sleeper}.
sub start_sleeper {
    my $mark = unique_sleep;
    my $job  = start(@_, '-c', 'echo ready; exec sleep "$0"', $mark)->await(qr/ready/);
    wait_until { ($job->{sleeper}) = sleepers $mark } or die "no sleeper\n" . $job->describe;
    return $job;
}

sub stop_sleeper { return shift->signal('TERM')->finish }

1;
