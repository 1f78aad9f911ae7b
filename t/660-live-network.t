#!/usr/bin/perl
# A live space's network, and the workflow of examples/dev-server.sh.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Network;
use SpacerunTest::Live;
use SpacerunTest::Space;
use SpacerunTest;
use Test::More;
use Time::HiRes qw(sleep);

subtest 'dev-server.sh' => sub {
    make_link $SPACERUN, "$OUTSIDE/bin/spacerun";
    my $job = start({ hold => 1, env => { PATH => "$OUTSIDE/bin:$ENV{PATH}" } },
        "$SOURCE/examples/dev-server.sh", 5000)->await(qr/press Enter\n/);
    $SPACE = "dev-$job->{pid}";
    is_deeply [ @{ row_of() }{qw(state processes)} ], [ 'paused', 1 ], 'the server is paused';
    ok !-e 'page.html', 'and the page is only in the space';

    my ($server) = grep { (readlink("/proc/$_/cwd") // '') eq $WORK } processes_with 'http.server';
    my $switches = sub { status_field($server, 'voluntary_ctxt_switches') // die "no server\n" };
    my $before   = $switches->();
    sleep 0.6;    # it polls twice a second
    is $switches->(), $before, 'it never wakes';

    prints $job->finish, <<'TEXT', 'each step works';
inside: hello
host: hello
paused; press Enter
resumed: hello
checkpoint: A page.html
applied: hello
TEXT
    prints spacerun(qw(--list --json)), qr/"spaces": \[\]/, 'no space remains';
    ok !dial_host(5000), 'and the port is closed';
};

subtest "allow-host and host-port last for the space's life" => sub {
    live qw(--allow-host allowed.test --host-port 8080);
    prints manage(@CURL, 'http://allowed.test/'),   "hello from allowed.test\n",   'an allowed host';
    fails manage(@CURL, 'http://forbidden.test/'),  qr/403/,                       'another is denied';
    like read_file(store . '/log'),                 qr/forbidden\.test/,           'and the log says so';
    manage('--pause');
    prints manage(@CURL, 'http://localhost:8080/'), "hello from localhost:8080\n", 'a host port, after a pause';
    prints manage(@CURL, 'http://allowed.test/'),   "hello from allowed.test\n",   'and the proxy';
};

subtest 'a connection to a paused space' => sub {
    my $serve = '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:5001", Listen => 5) or die; exit if fork;'
        . 'print {$c} "hi" and close $c while $c = $s->accept';
    live qw(--publish 5001);
    succeeds manage(qw(perl -MIO::Socket::INET -e), $serve), 'a server listens';
    manage('--pause');
    my $client = dial_host(5001);
    is state_of, 'paused', 'does not wake it, or hang the keeper';
    succeeds manage('--resume'), '--resume';
    is take_all($client), 'hi', 'then it is served';
};

done_testing;
