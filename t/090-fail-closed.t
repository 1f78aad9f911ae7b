#!/usr/bin/perl
# Each system call of set-up is made to fail in turn. The command never runs in a weaker jail.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

need 'strace';

# If one of these fails there is no other way to the same protection.
my @ESSENTIAL = qw(pivot_root move_mount mount_setattr capset seccomp setsid sethostname
    setresuid setresgid setns);

# These may have a fallback, or only be probing. Then the jail must come out the same.
my @OTHERS = qw(clone clone3 unshare mount umount2 fsopen fsconfig fsmount open_tree chdir fchdir
    openat openat2 mkdirat mknodat symlinkat write prctl prlimit64 setgroups close_range dup2 dup3
    socket socketpair ioctl pipe2 signalfd4 timerfd_create timerfd_settime pidfd_open memfd_create
    setpgid capget fchownat fgetxattr fsetxattr fcntl readlinkat newfstatat rt_sigprocmask);

write_file "$OUTSIDE/$_/file", "$_\n"     for qw(ro rw);
write_file $_,                 "canary\n" for qw(.env input);
my @flags = ('--ro', "$OUTSIDE/ro", '--rw', "$OUTSIDE/rw",
    qw(--hide .env --tmpfs /scratch -t 1h --open-files 64 --file-size 1M));
my $caller = {
    env    => { LANG => 'C' },
    before => sub { place_fd 0, 'input'; place_fd 7, 'input' },
};

# One program that shows the jail's protections. Descriptor 7 must be closed, and .env empty.
my @command = (qw(/bin/cat .env /proc/sys/kernel/hostname),
    map {"/proc/self/$_"} qw(status limits uid_map gid_map mountinfo fdinfo/7 ../1/environ));

sub protections {
    my ($out) = @_;
    return join "\n", $out =~ /\A(.*)/,
        $out =~ /^((?:Cap\w+|NoNewPrivs|Seccomp\w*|[UG]id|Groups|SigBlk|NSsid|pos):.*)/mg,
        $out =~ /^(Max (?:open files|file size).*|[ \d]+)$/mg,
        sort($out =~ m{^\d+ \d+ \d+:\d+ \S+ (/\S* \S+)}mg),    # two processes mount at once
        $out =~ /(XDG_STATE_HOME)=/;
}

sub traced {
    my $run = run($caller, qw(strace -f -qq -o), "$SCRATCH/trace", @_, $SPACERUN, @flags, @command);

    # The first execve starts spacerun, and the second the command.
    (undef, @$run{qw(set_up after_exec)}) = split /^\d+ +execve\(/m, read_file("$SCRATCH/trace"), 3;
    return $run;
}

# strace counts turns for each process apart. Returns, for each call, the most turns
# that any one process takes.
sub turns_in {
    my ($trace) = @_;
    my (%taken, %most);
    while ($trace =~ /^(\d+) +(\w+)\(/mg) {
        my $turn = ++$taken{$1}{$2};
        $most{$2} = $turn if $turn > ($most{$2} // 0);
    }
    return %most;
}

# An emulated machine has time for only the first, the middle and the last turn of a call.
sub turns_to_fail {
    my ($count) = @_;
    return $SLOWDOWN > 1 && $count > 3 ? (1, int(($count + 1) / 2), $count) : (1 .. $count);
}

my $intact   = traced();
my $expected = protections($intact->{out});
like $expected, qr/\Aspacerun\n.*Seccomp:\s2.*^\/usr ro/ms, 'with no fault, the command runs jailed'
    or die $intact->describe;
my %turns = turns_in($intact->{set_up});
ok $turns{$_}, "set-up calls $_" for qw(pivot_root mount_setattr capset prctl);

for my $call (grep { $turns{$_} } @ESSENTIAL, @OTHERS) {
    my $essential = grep { $_ eq $call } @ESSENTIAL;
    my ($refusals, @wrong) = (0);
    my @turns = turns_to_fail($turns{$call});
    for my $turn (@turns) {
        my $run = traced('-e', "trace=$call,execve", '-e', "inject=$call:error=EIO:when=$turn");
        my ($fault) = $run->{set_up} =~ /^(.*INJECTED.*)/m;
        my $held;
        if (!defined $run->{after_exec}) {
            $refusals++;

            # The failed write may be the one that carries the message.
            $held = $run->{status} == 125
                && ($call eq 'write' || $run->{err} =~ /\Aspacerun: [^\n]+\n\z/);
        }
        else {
            # A fault that also hits cat spoils its account of the jail.
            $held = !$essential
                && (protections($run->{out}) eq $expected || $run->{after_exec} =~ /INJECTED/);
        }
        push @wrong, "turn $turn, status $run->{status}: " . ($fault // '') . "\n$run->{err}"
            unless $held;
    }
    ok !@wrong, "$call: $refusals of " . @turns . " faults stop the run, and none weakens it"
        or diag @wrong;
}
is read_file($_), "canary\n", "$_ is as it was" for qw(.env input);

done_testing;
