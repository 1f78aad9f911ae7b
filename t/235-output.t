#!/usr/bin/perl
# output: standard output and error together, to the byte.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Quota;
use SpacerunTest;
use Test::More;

my @flood   = qw(seq 200000);
my $written = spacerun(@flood)->{out};
cmp_ok length $written, '>', $MIB, 'without the limit everything arrives';

for my $limit (0, 1, 4097, 65_536, 1_000_003) {
    my $run = with_report('--output', $limit, @flood);
    killed_at $run, 'output', "a flood is stopped at $limit";
    ok $run->{out} eq substr($written, 0, $limit), 'and exactly those bytes arrive';
}

subtest 'at the edge' => sub {
    my $run = with_report(qw(--output 5 printf 12345));
    stayed_under $run, 'output', 'writing exactly the limit is fine';
    is $run->{out},                                 '12345',      'and all of it arrives';
    is $run->{report}{limits}{output}{enforced_by}, 'supervisor', 'the supervisor counts';
    killed_at with_report(qw(--output 5 printf 123456)), 'output', 'one more byte, then exit, is not';
};

subtest 'both streams and every process count together' => sub {
    my $run = with_report(qw(--output 1000 -c), 'head -c 600 /dev/zero; head -c 600 /dev/zero >&2');
    killed_at $run, 'output', '600 bytes on each';
    is +("$run->{out}$run->{err}" =~ tr/\0//), 1000, 'give 1,000 in all';
    is spacerun(qw(--output 3 -c), 'echo 123456 > /dev/stdout')->{out}, '123', 'reopening is no way round';
};

subtest 'into a file' => sub {
    my $run = run('sh', '-c', '"$0" --output 10K "$@" > kept', $SPACERUN, @flood);
    is $run->{status}, 137, 'the flood is stopped';
    ok read_file('kept') eq substr($written, 0, 10_240), 'at the same byte';
};

subtest 'a command that goes quiet is still killed' => sub {
    my $mark = unique_sleep;
    killed_at with_report(qw(--output 2 -c), 'trap "" PIPE; echo 123; sleep "$0"', $mark), 'output', 'at once';
    is_deeply [ sleepers $mark ], [], 'with its children';
};

done_testing;
