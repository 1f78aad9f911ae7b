#!/usr/bin/perl
# network = none and host, against servers of this test's own on loopback.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use IO::Socket::INET;
use IO::Socket::UNIX;
use SpacerunTest;
use Test::More;

my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5) or die "listen: $!";
my @connect_tcp = (qw(perl -MIO::Socket::INET -e), 'IO::Socket::INET->new(shift) or die "$!\n"',
    '127.0.0.1:' . $server->sockport);

my $name     = "spacerun-test-$$";
my $abstract = IO::Socket::UNIX->new(Local => "\0$name", Listen => 5) or die "listen: $!";
my @connect_abstract =
    (qw(perl -MIO::Socket::UNIX -e), 'IO::Socket::UNIX->new("\0" . shift) or die "$!\n"', $name);

subtest 'none, the default' => sub {
    succeeds run(@$_), 'outside, the server answers' for \@connect_tcp, \@connect_abstract;
    fails spacerun(@connect_tcp),      qr/refused/, "a port on the host's loopback is out of reach";
    fails spacerun(@connect_abstract), qr/refused/, 'so is an abstract socket';
    fails spacerun(qw(--network host --network none), @connect_tcp), qr/refused/,
        'none takes back an earlier host';
    prints spacerun(qw(tail -n +2 /proc/net/route)), '', 'there is no route out';
    prints spacerun('perl', '-MIO::Socket::INET', '-e', <<'PERL'), 'hi', 'its own loopback works';
my $server = IO::Socket::INET->new(LocalAddr => 'localhost', Listen => 1) or die $@;
my $client = IO::Socket::INET->new('localhost:' . $server->sockport) or die $@;
$server->accept->syswrite('hi');
print <$client>;
PERL
};

subtest 'host' => sub {
    my @host = qw(--network host);
    succeeds spacerun(@host, @connect_tcp), 'the same port answers';
    is spacerun(@host, qw(cat /etc/resolv.conf))->{out}, read_file('/etc/resolv.conf') // '',
        "the resolver's settings are the host's";
    write_file "$OUTSIDE/secret", "canary\n";
    fails spacerun(@host, 'cat', "$OUTSIDE/secret"), qr/No such file/, 'files stay out of reach';
};

done_testing;
