#!/usr/bin/perl
# The proxy's limits on size, time and open connections, and peers that stall.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Network;
use SpacerunTest;
use Test::More;
use List::Util ();
use Time::HiRes qw(time);

my $server = listener($ALLOWED, 9000);
my $jail   = open_jail(qw(--allow-host allowed.test --allow-host allowed.test:9000 --allow-host slow.test));

# These wait for their deadlines while the rest of the file runs.
my $began   = time;
my %stalled = (
    'a silent client'    => dial($jail),
    'half a request'     => put(dial($jail), 'GET http://allowed.test/ HT'),
    'a dripping request' => put(dial($jail), "GET http://allowed.test/ HTTP/1.1\r\nX: "),
);
my $half_socks = put(dial($jail), "\5\2\0");
my $half_hello = put(tunnel($jail, 'allowed.test:9000'), substr client_hello(names => ['allowed.test']), 0, 20);
my $half_hello_server = accepted($server);
my $idle              = tunnel($jail, 'allowed.test:9000');
my $idle_server       = accepted($server);
my @resolving         = map { put(dial($jail), connect_request('slow.test:443')) } 1 .. 5;

subtest 'stalled peers and a slow look-up block nobody' => sub {
    my $seen = '';
    ok wait_until { ($seen .= arrivals) =~ /^dns slow\.test$/m }, 'the slow look-up is under way';
    is ask($jail, get_request('http://allowed.test/', 'allowed.test')), 200, 'another request is served';
    is scalar(grep { is_waiting($_) } @resolving), 0, 'while it still waits';
    is scalar(() = ($seen . arrivals) =~ /^dns slow\.test$/mg), 1, 'five clients share the one look-up';
};

subtest 'sizes' => sub {
    my $with_field = sub { get_request('http://allowed.test/', 'allowed.test', 'X: ' . 'x' x shift) };
    is ask($jail, $with_field->(16_000)), 200, 'headers under 16 KiB pass';
    is ask($jail, $with_field->(16_400)), 431, 'more gets 431';
    is ask($jail, "CONNECT allowed.test:443 HTTP/1.1\r\n" . "X: y\r\n" x 3000), 431, 'even if they never end';
    my $with_path = sub { get_request('http://allowed.test//' . 'x' x shift, 'allowed.test') };
    is ask($jail, $with_path->(8000)), 200, 'a request line under 8 KiB passes';
    like ask($jail, $with_path->(8300)), qr/^(400|414|431)$/, 'a longer one is refused';

    for ([ 30_000, 1, 'a ClientHello under 32 KiB passes' ], [ 34_000, 0, 'a larger one does not' ]) {
        my ($padding, $passes, $name) = @$_;
        my $hello  = client_hello(names => ['allowed.test'], padding => $padding);
        my $client = put(tunnel($jail, 'allowed.test:9000'), $hello);
        is length take(accepted($server), length $hello), $passes ? length $hello : 0, $name;
    }
};

subtest 'open connections' => sub {
    # A connection may take six descriptors, so a low hard limit lowers this one.
    my ($files) = read_file('/proc/self/limits') =~ /open files\s+\d+\s+(\d+)/;
    $files = 512 if $SLOWDOWN > 1;
    my $most = List::Util::min(1024, int(($files - 128) / 6));
    succeeds run('prlimit', "--pid=$$", "--nofile=$files:"), "the test can hold both ends of $most connections";
    my $low_soft_limit = { before => sub { system 'prlimit', "--pid=$$", "--nofile=256:$files" } };
    my $full           = open_jail($low_soft_limit, '--allow-host', "$ALLOWED:9000");
    my @pairs          = map { [ tunnel($full, "$ALLOWED:9000"), accepted($server) ] } 1 .. $most;
    is ask($full, connect_request("$ALLOWED:9000")), 503, 'one more gets 503';
    put($pairs[$_][1], pack 'n', $_) for 0 .. $#pairs;
    is scalar(grep { take($pairs[$_][0], 2) eq pack 'n', $_ } 0 .. $#pairs), $most, 'the others each reach their own peer';
    pop @pairs;
    ok wait_until { ask($full, connect_request("$ALLOWED:9000")) eq '200' }, 'closing one makes room';
    accepted($server);
    @pairs = ();
    succeeds close_jail($full), 'the run ends';
};

subtest 'ten seconds for a handshake' => sub {
    my $dripping = $stalled{'a dripping request'};
    put($dripping, 'x') until is_waiting($dripping, 0.5) || time - $began > 30 * $SLOWDOWN;
    is status_of(take_all($stalled{$_})), 408, "$_ gets 408" for sort keys %stalled;
    cmp_ok time - $began, '>=', 9.5, 'and not early';
    unlike take_all($half_socks), qr/\A\x05\0/, 'half a SOCKS greeting is dropped';
    is take_all($half_hello_server), '', 'half a ClientHello is dropped, and none of it is sent';
    put($idle, "\0still here");
    is take($idle_server, 11), "\0still here", 'an idle tunnel stays open';
};

SKIP: {
    skip 'the 30 s deadline for a look-up is waited for only with CI=true', 1 unless $ENV{CI};
    is_waiting($resolving[0], 40);
    is_deeply [ map { status_of(take_head($_)) } @resolving ], [ (502) x 5 ], 'a look-up that never ends gets 502';
}

close $_ for values %stalled, $half_socks, $half_hello, $idle, @resolving;
succeeds close_jail($jail), 'the run ends';
ok wait_until { !grep { (readlink("/proc/$_/ns/net") // '') eq $ENV{SPACERUN_TEST_NETWORK} } processes_with("ahosts\0slow.test") },
    'and leaves no look-up running';

done_testing;
