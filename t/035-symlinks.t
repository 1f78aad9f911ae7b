#!/usr/bin/perl
# A symlink that an earlier run could have left never redirects a later one.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

write_file "$OUTSIDE/private/secret", "canary\n";
write_file "$OUTSIDE/cache/file",     "cache\n";
my $plant =
    'ln -s "$0/private" planted; ln -s "$0/private/secret" report.json; ln -s .. "$0/cache/up"';
succeeds spacerun('-w', '--rw', "$OUTSIDE/cache", '-c', $plant, $OUTSIDE),
    'an earlier run plants its links';
my $before = snapshot "$OUTSIDE/private";

subtest 'a mount source' => sub {
    refused spacerun("--$_", 'planted:/data', qw(cat /data/secret)), qr/planted/, $_
        for qw(ro rw overlay);
    refused spacerun(qw(--ro planted/secret:/data cat /data)), qr/planted/, 'part of the way';
    refused spacerun('--ro', "$WORK/planted:/data", 'true'),   qr/planted/, 'by its full path';
    refused spacerun(qw(--root planted true)),                 qr/planted/, 'root';
    refused spacerun('--rw', "$OUTSIDE/cache", '--ro', "$OUTSIDE/cache/up/private:/data", 'true'),
        qr{cache/up}, 'in an rw folder';

    make_link "$WORK/planted", "$OUTSIDE/via";
    refused spacerun('--ro', "$OUTSIDE/via:/data", 'true'), qr/planted/, 'behind a trusted link';
};

subtest 'a mount destination' => sub {
    refused spacerun('-w', '--ro', "$OUTSIDE/cache:$WORK/planted", 'true'), qr/planted/, 'with -w';
    refused spacerun(qw(--tmpfs planted/new true)), qr/planted/, 'on the overlay';
};

refused spacerun(qw(-C planted cat secret)),     qr/planted/,      'the start folder';
refused spacerun(qw(--report report.json true)), qr/report\.json/, 'the report file';
refused spacerun(qw(--report planted/new true)), qr/planted/,      "the report's folder";

spacerun(qw(-w --report late.json ln -sf), "$OUTSIDE/private/secret", 'late.json');
is_deeply snapshot("$OUTSIDE/private"), $before,
    'no link, even one planted during the run, led to a write';

subtest "the caller's own links, elsewhere, are followed" => sub {
    my $link = make_link 'private', "$OUTSIDE/trusted";
    prints spacerun('--ro', "$link:/data", qw(cat /data/secret)), "canary\n", 'as a source';
    prints spacerun('--ro', $link, 'cat', "$link/secret"), "canary\n", 'at the path as written';
    prints spacerun('-C', $link, qw(cat secret)), "canary\n", 'for -C';
};

done_testing;
