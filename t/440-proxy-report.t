#!/usr/bin/perl
# Denials, notices and the report's lists.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Network;
use SpacerunTest;
use Test::More;

subtest 'a denial' => sub {
    my $jail = open_jail(qw(--allow-host allowed.test));
    for my $request (connect_request('forbidden.test:443'), get_request('http://Forbidden.Test.:443/', 'forbidden.test:443')) {
        like take_all(put(dial($jail), $request)), qr{\AHTTP/1\.1 403 .*\r\n\r\n.*--allow-host forbidden\.test}s,
            'the body names the host and the flag';
    }
    socks($jail, 'forbidden.test', 443);
    ask($jail, connect_request($_)) for 'allowed.test:8080', '[fd00::66]:22';
    my $run = close_jail($jail);
    is $run->{err}, <<'TEXT', 'one notice a host, with the flag that works';
spacerun: denied forbidden.test:443 (--allow-host forbidden.test allows it)
spacerun: denied allowed.test:8080 (--allow-host allowed.test:8080 allows it)
spacerun: denied [fd00::66]:22 (--allow-host [fd00::66]:22 allows it)
TEXT
    is_deeply $run->{report}{denied},
        [ map { { kind => 'host', what => $_->[0], count => $_->[1] } }
            [ 'forbidden.test:443', 3 ], [ 'allowed.test:8080', 1 ], [ '[fd00::66]:22', 1 ] ],
        'the report counts each';
    is_deeply $run->{report}{connections}, [], 'none counts as a connection';
    is $run->{report}{verdict}, 'exited', "and the verdict is the command's";

    $run = with_report(qw(-q --allow-host allowed.test curl -s http://forbidden.test/));
    is $run->{err}, '', '-q drops the notice';
    is $run->{report}{denied}[0]{what}, 'forbidden.test:80', 'but not the entry';
};

subtest 'a mismatched name is a denial too' => sub {
    my $run = with_report(qw(--allow-host allowed.test), @CURL, qw(--connect-to ::allowed.test: https://tenant.test/));
    like $run->{err}, qr/^spacerun: denied .*tenant\.test/m, 'with a notice';
    like $run->{report}{denied}[0]{what}, qr/tenant\.test/, 'and an entry';
};

subtest 'a failure is not a denial' => sub {
    my $jail = open_jail(qw(--allow-host missing.test --allow-host allowed.test:9));
    like take_all(put(dial($jail), connect_request($_))), qr{\AHTTP/1\.1 502 .*\r\n\r\n.*\Q${\ s/:.*//r}}s, "$_ gets a 502 that names it"
        for 'missing.test:443', 'allowed.test:9';
    is_deeply close_jail($jail)->{report}{denied}, [], 'and no entry';
};

subtest 'connections and bytes' => sub {
    my $server = listener($ALLOWED, 9000);
    my $jail   = open_jail(qw(--allow-host allowed.test:9000 --allow-host tenant.test:9000));
    my @still_open;
    for ([ 'allowed.test', 10, 200 ], [ 'ALLOWED.test.', 3000, 40_000 ], [ 'tenant.test', 5, 6 ]) {
        my ($host, $sent, $received) = @$_;
        my ($client, $peer) = @still_open = (tunnel($jail, "$host:9000"), accepted($server));
        take($peer,   $sent)     if put($client, "\0" x $sent);
        take($client, $received) if put($peer,   "\0" x $received);
    }
    my $report = close_jail($jail)->{report};
    is_deeply $report->{connections},
        [
        { host => 'allowed.test:9000', count => 2, sent_bytes => 3010, received_bytes => 40_200 },
        { host => 'tenant.test:9000',  count => 1, sent_bytes => 5,    received_bytes => 6 },
        ],
        'are counted by host, for one that was still open too';
    ok exists $report->{upstream_proxy} && !defined $report->{upstream_proxy}, 'upstream_proxy is null';
    is_deeply [ @{ with_report('true')->{report} }{qw(denied connections)} ], [ [], [] ], 'with no network, both lists are empty';
};

subtest 'both lists are bounded' => sub {
    my $jail = open_jail(qw(--allow-host 127.0.0.0/8:9000));
    my $server = listener('0.0.0.0', 9000);
    for my $number (1 .. 300) {
        ask($jail, connect_request("host$number.test:443"));
        my @ends = (tunnel($jail, sprintf '127.0.%d.%d:9000', 1 + $number / 200, 1 + $number % 200), accepted($server));
    }
    my $run = close_jail($jail);
    for ([ denied => 'what' ], [ connections => 'host' ]) {
        my ($list, $key) = @$_;
        my $entries = $run->{report}{$list};
        is scalar @$entries, 257, "$list has 256 entries and one more";
        is "@{ $entries->[-1] }{ $key, 'count' }", '(others) 44', 'which counts the rest';
    }
    cmp_ok $run->{err} =~ tr/\n//, '<=', 257, 'so are the notices';
};

subtest 'a notice that nobody reads' => sub {
    my $marker = unique_sleep;
    my $job    = start_spacerun(qw(--allow-host allowed.test -c),
        "timeout 0.2 cat /dev/zero >&2; @CURL http://forbidden.test/ 2>/dev/null; exec sleep $marker");
    ok wait_until { sleepers($marker) }, 'does not hold up the denial';
    $job->signal('TERM');
    ok wait_until { !sleepers($marker) }, 'nor the supervisor';
    like $job->finish->{err} =~ tr/\0//dr, qr/denied forbidden\.test/, 'and is not lost';
};

subtest 'a run that is cut short' => sub {
    my $job = start_spacerun('--report', "$SCRATCH/cut.json", qw(--allow-host allowed.test -c),
        "@CURL http://forbidden.test/; @CURL http://allowed.test/; exec sleep " . unique_sleep);
    $job->await(qr/hello/)->signal('TERM')->finish;
    my $report = read_report("$SCRATCH/cut.json");
    is_deeply [ $report->{verdict}, $report->{denied}[0]{what}, $report->{connections}[0]{host} ],
        [qw(signaled forbidden.test:80 allowed.test:80)], 'still reports both';
};

done_testing;
