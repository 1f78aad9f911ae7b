#!/usr/bin/perl
# The command can use the caller's terminal, but can't control it or type into it.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Syscall;
use SpacerunTest;
use Test::More;

need 'script';

my ($TIOCSTI, $TIOCLINUX, $FIONREAD) = (0x5412, 0x541C, 0x541B);

# Runs a command on a new pseudo-terminal, which is its controlling terminal.
sub on_terminal {
    my $line = join ' ', 'exec', map { "'" . s/'/'\\''/gr . "'" } @_;
    return start({ hold => 1 }, 'script', '-qec', $line, '/dev/null');
}

sub output_on_terminal {
    my $job = on_terminal('sh', '-c', '"$@"; echo; echo finished', 'sh', @_);
    return $job->await(qr/finished/)->finish->{out} =~ s/\s*finished\s*\z//r;
}

is output_on_terminal($SPACERUN, '-c', 'test -t 0 && test -t 1 && echo terminal'), 'terminal',
    'the streams are still a terminal';

subtest "the caller's controlling terminal is not shared" => sub {

    # Each devpts numbers its terminals from 0, so the filesystem is part of the name.
    my $show    = q{sh -c 'echo $(stat -Lc %d /dev/stdin):$(cut -d" " -f7 /proc/self/stat)'};
    my @compare = ('sh', '-c', qq{$show; "\$@" $show}, 'sh');
    my ($caller, $child) = split ' ', output_on_terminal(@compare);
    is $child, $caller, 'a plain child shares it';
    ($caller, $child) = split ' ', output_on_terminal(@compare, $SPACERUN);
    like $child, qr/\A(?!$caller\z)\d+:\d+\z/, 'the command does not';
};

subtest 'ioctls that fake input are denied' => sub {

    # On a pipe the kernel itself says ENOTTY, so EPERM can only be the filter's answer.
    my %requests = (
        'TIOCSTI'                      => $TIOCSTI,
        'TIOCLINUX'                    => $TIOCLINUX,
        'TIOCSTI with high bits set'   => $TIOCSTI | 1 << 32,
        'TIOCLINUX with high bits set' => $TIOCLINUX | 1 << 40,
    );
    for my $name (sort keys %requests) {
        my @probe = syscall_probe(ioctl => 0, $requests{$name});
        prints run(@probe),      'ENOTTY', "outside, $name reaches the kernel";
        prints spacerun(@probe), 'EPERM',  'inside, it does not';
        prints spacerun(qw(--allow-syscall ioctl), @probe), 'EPERM', 'even if ioctl is allowed';
        prints spacerun(qw(-p strict),             @probe), 'EPERM', 'nor under strict';
    }
    prints spacerun(syscall_probe(ioctl => 0, $FIONREAD)), 'EFAULT', 'other ioctls get through';
};

subtest 'typing' => sub {
    my $job = on_terminal($SPACERUN, '-c', 'echo ready; read line; echo "got $line"');
    prints $job->await(qr/ready/)->send_input("text\n")->await(qr/got/)->finish, qr/got text/,
        'a line reaches the command';

    $job = on_terminal($SPACERUN, 'perl', '-le',
        '$SIG{INT} = sub { print "caught"; exit 3 }; print "ready"; sleep 1 for 1 .. 900');
    is $job->await(qr/ready/)->send_input("\cC")->await(qr/caught/)->finish->{status}, 3,
        'Ctrl-C runs its handler';
};

done_testing;
