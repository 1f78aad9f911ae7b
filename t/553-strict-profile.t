#!/usr/bin/perl
# The strict profile runs ordinary solutions, and bounds the others.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

need 'cc', $PYTHON;

subtest 'solutions run' => sub {
    write_file 'double.c',
        qq(#include <stdio.h>\nint main(void) { int n; scanf("%d", &n); printf("%d\\n", 2 * n); }\n);
    my $input = { input => "21\n" };
    prints spacerun($input, qw(-p strict -c), 'cc -o /tmp/a double.c && /tmp/a'), "42\n", 'C';
    prints spacerun($input, qw(-p strict), $PYTHON, '-c', 'print(2 * int(input()))'), "42\n", 'Python';
};

subtest 'what the default jail allows, it denies' => sub {
    my @socket = ($PYTHON, '-c', 'import socket; socket.socket()');
    succeeds spacerun(@socket), 'a socket';
    fails spacerun(qw(-p strict), @socket), qr/not implemented/, 'is denied';
    succeeds spacerun(qw(touch new)), 'a write';
    fails spacerun(qw(-p strict touch new)), qr/Read-only/, 'is denied';
    my $zone = { env => { TZ => 'UTC-3' } };
    prints spacerun($zone, qw(date +%z)),           "+0300\n", "the caller's time zone";
    prints spacerun($zone, qw(-p strict -c), 'echo "[$TZ]"'), "[]\n", 'does not pass';
};

subtest 'every resource is bounded' => sub {
    my $limits = with_report(qw(-p strict true))->{report}{limits};
    ok $limits->{$_}{value}, $_ for qw(timeout memory processes output disk open-files file-size);
    my $run = with_report(qw(-p strict -c), 'head -c 65M /dev/zero');
    is $run->{report}{verdict}, 'output', 'and a flood is stopped';
};

done_testing;
