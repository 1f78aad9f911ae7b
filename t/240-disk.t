#!/usr/bin/perl
# disk: all scratch space together, inodes included. Every write here is bounded.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Quota;
use SpacerunTest;
use Test::More;

# Before Linux 6.6 upper layers are on disk, where the watchdog needs time to see them.
my $enforcer = with_report(qw(--disk 4M true))->{report}{limits}{disk}{enforced_by};
like $enforcer, qr/\A(tmpfs|watchdog)\z/, 'the report names the enforcer';

sub stops {
    my ($script, $name, @flags) = @_;
    subtest $name => sub {
        my $run = with_report(qw(--disk 4M), @flags, qw(sh -ec), "$script; sleep " . 10 * $SLOWDOWN);
        if ($enforcer eq 'watchdog' && $run->{status} == 137) {
            killed_at $run, 'disk', 'is killed';
        }
        else {
            fails $run, qr/No space left on device/, 'fails';
            is $run->{report}{verdict}, 'exited', "the verdict stays the command's";
            ok $run->{report}{limits}{disk}{reached}, 'the limit is marked as reached';
            like $run->{err}, qr/^spacerun: disk limit of 4M reached$/m, 'with a notice';
        }
        stayed_under with_report(qw(--disk 32M), @flags, qw(sh -ec), $script), 'disk', 'a higher limit holds it';
    };
    return;
}

sub writing {
    my ($size, @folders) = @_;
    return join '; ', map {"head -c $size /dev/zero > $_/big"} @folders;
}

stops writing('6M', $_), "filling $_" for qw(/tmp $HOME /dev/shm);
stops writing('6M', '.'),        'filling the overlay';
stops writing('6M', '/scratch'), 'filling a tmpfs path', qw(--tmpfs /scratch);
stops writing('6M', '/extra'),   'filling another overlay', '--overlay', "$OUTSIDE:/extra";
stops writing('1200K', qw(/tmp $HOME /dev/shm .)), 'a little in each';
stops "cd $_; seq 1500 | xargs touch", "empty files in $_" for qw(/tmp .);

my $run = spacerun(qw(--disk 4M -c), writing('6M', '/tmp') . '; stat -c %s /tmp/big');
if ($run->{status} != 137) {
    cmp_ok $run->{out}, '<=', 4 * $MIB,   'a file gets no more than the limit';
    cmp_ok $run->{out}, '>',  3.9 * $MIB, 'and nearly all of it';
}

stayed_under with_report(qw(--disk 4M sh -ec), join '; rm /tmp/big; ', (writing('3M', '/tmp')) x 3), 'disk',
    'space that is freed can be used again';

write_file 'existing', 'x' x (6 * $MIB);
stayed_under with_report(qw(--disk 4M cksum existing)), 'disk', "the host's files are not counted";
stayed_under with_report(qw(--disk 4M -w -c), writing('6M', '.')), 'disk', 'nor is a write-through folder';
is -s 'big', 6 * $MIB, 'which gets it all';

done_testing;
