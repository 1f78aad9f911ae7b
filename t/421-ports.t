#!/usr/bin/perl
# host-port and publish.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Network;
use SpacerunTest;
use Test::More;

sub carries {
    my ($client, $listener, $name) = @_;
    my $peer = accepted($listener);
    put($client, 'ping');
    put($peer,   'pong');
    return is take($peer, 4) . take($client, 4), 'pingpong', $name;
}

subtest 'host-port' => sub {
    my %servers = map { $_ => listener('127.0.0.1', $_) } 5000, 5001, 5002;
    my $six     = listener('::1', 5003);
    my $jail    = open_jail(qw(--host-port 5000 --host-port 5001:6001 --host-port 5003 --host-port 5004));
    carries dial($jail, 5000), $servers{5000}, 'PORT';
    carries dial($jail, 6001), $servers{5001}, 'HOSTPORT:JAILPORT';
    carries dial($jail, 5003), $six,           'a server on ::1';
    ok dial_host(5002), 'another port answers outside';
    ok !dial($jail, $_), "port $_ is closed inside" for 5001, 5002, $PROXY_PORT;
    is take_all(dial($jail, 5004)), '', 'with no server, the connection just ends';
    my $late = listener('127.0.0.1', 5004);
    carries dial($jail, 5004), $late, 'and a server may start later';
    succeeds close_jail($jail), 'the run ends';
    prints spacerun(qw(--host-port 8080), @CURL, 'http://localhost:8080/'), "hello from localhost:8080\n", 'curl';
    prints spacerun(qw(--host-port 8080:80 --allow-host allowed.test), @CURL, 'http://localhost/'),
        "hello from localhost\n", 'beside allow-host, and on a low port';
};

subtest 'host-port opens nothing to the proxy' => sub {
    my $jail = open_jail(qw(--host-port 8080 --publish 5000 --allow-host allowed.test));
    is ask($jail, connect_request($_)), 403, $_ for qw(127.0.0.1:8080 localhost:8080 127.0.0.1:5000);
    ok !dial_host($PROXY_PORT), "and the proxy's port is not on the host";
    close_jail($jail);
};

subtest 'publish' => sub {
    my $jail    = open_jail(qw(--publish 5000 --publish 5001:6001 --publish 5003 --publish 5004));
    my %servers = map { $_ => listener('127.0.0.1', $_, $jail) } 5000, 6001, 5002;
    my $six     = listener('::1', 5003, $jail);
    carries dial_host(5000), $servers{5000}, 'PORT';
    carries dial_host(5001), $servers{6001}, 'HOSTPORT:JAILPORT';
    carries dial_host(5003), $six,           'a server on ::1';
    ok !dial_host($_), "port $_ is closed outside" for 6001, 5002;
    ok dial_host(80, $ALLOWED) && !dial_host(5000, $ALLOWED), "it listens on none of the host's other addresses";
    is take_all(dial_host(5004)), '', 'with no server, the connection just ends';
    my @open = (dial_host(5000), accepted($servers{5000}));
    succeeds close_jail($jail), 'the run ends with a connection open';
    is take_all($open[0]), '', 'which ends too';
    ok !dial_host(5000), 'and the port is closed';
    succeeds spacerun(qw(--publish 5000 true)), 'it can be published again at once';
};

subtest 'what the command sent before it ended is delivered' => sub {
    my $server = listener('127.0.0.1', 5000);
    for my $size (5, 300_000) {
        my $job = start_spacerun(qw(--host-port 5000 bash -c), "head -c $size /dev/zero >/dev/tcp/127.0.0.1/5000");
        is length take_all(accepted($server)), $size, "$size bytes";
        succeeds $job->finish, 'and the run ends';
    }
    my $job = start_spacerun(qw(--host-port 5000 bash -c), 'timeout 0.3 cat /dev/zero >/dev/tcp/127.0.0.1/5000; true');
    succeeds $job->finish, 'a server that never reads does not keep the run alive';
};

subtest 'refusals' => sub {
    my $taken = listener('127.0.0.1', 5000);
    my $run   = with_report(qw(--publish 5000 echo ran));
    refused $run, qr/5000.*in use|in use.*5000/, 'a host port in use';
    is $run->{report}{verdict}, 'setup-failed', 'is a failed set-up';
    refused spacerun(qw(--host-port 5001:7000 --host-port 5002:7000 echo ran)), qr/7000/, 'a jail port given twice';
    refused spacerun(qw(--publish 5001:7000 --publish 5001:7001 echo ran)),     qr/5001/, 'a host port given twice';
    refused spacerun(qw(--allow-host allowed.test --host-port), $PROXY_PORT, qw(echo ran)), qr/$PROXY_PORT/,
        "the proxy's own port";
    refused spacerun(qw(--publish 5001 --host-port 5001 echo ran)), qr/5001/, 'a loop';
    my @many = map { ('--host-port', $_) } 7001 .. 7064;
    prints spacerun(@many, qw(echo ran)), "ran\n", '64 ports are fine';
    refused spacerun(@many, qw(--publish 7065 echo ran)), qr/64/, '65 are too many';
};

done_testing;
