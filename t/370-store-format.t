#!/usr/bin/perl
# A space in format 1, built by hand from docs/store-format.md, opens. Later formats must keep this.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Space;
use SpacerunTest;
use Test::More;

need $PYTHON;

my ($UNSEEN, $MASKS) = (1, 2);

# The 64-bit FNV-1a of "/usr/include:/data".
my $OVERLAY_LAYER = '03a5aaa513662a3c';

my $BUILD = <<'PYTHON';
import os, stat, sys
store, flags = sys.argv[1], dict(zip(sys.argv[2::2], sys.argv[3::2]))
upper = store + '/layers/workspace/upper/'
os.mknod(upper + 'deleted', stat.S_IFCHR, 0)
os.setxattr(upper + 'remade', 'user.overlay.opaque', b'y')
with open(store + '/base', 'w') as base:
    for path in sorted(flags):
        fields = [0, 0, 0, 0]
        if os.path.lexists(path):
            host = os.lstat(path)
            fields[0] = host.st_mode
            if not stat.S_ISDIR(host.st_mode):
                fields[1:] = host.st_ino, host.st_size, host.st_ctime_ns
        print(flags[path], *fields, path, end='\0', file=base)
PYTHON

sub build_by_hand {
    my %flags = ((map { $_ => $MASKS } qw(edited deleted added remade remade/old)), @_);
    project qw(kept edited deleted remade/old);
    my $store = store;
    write_file "$store/format", "1\n";
    write_file "$store/folder", $WORK;
    write_file "$store/layers/$_", "new\n"
        for qw(workspace/upper/edited workspace/upper/added home/note), "$OVERLAY_LAYER/upper/extra.h";
    make_path map {"$store/layers/$_"} qw(workspace/upper/remade workspace/work), "$OVERLAY_LAYER/work";
    chmod 0700, $store, store '';
    succeeds run($PYTHON, '-c', $BUILD, $store, %flags), 'a store is built';
    return;
}

subtest 'it is read, run in and applied' => sub {
    build_by_hand;
    status_is [ 'A added', 'D deleted', 'M edited', 'D remade/old' ], '--status';
    prints manage(qw(--overlay /usr/include:/data -c), 'cat kept edited ~/note /data/extra.h; echo * remade/*'),
        "old\nnew\nnew\nnew\nadded edited kept remade remade/*\n", 'a run sees every layer';
    applies { kept => "file 644 old\n", remade => 'folder 755', map { $_ => "file 644 new\n" } qw(added edited) },
        '--apply';
};

subtest 'its records decide conflicts' => sub {
    build_by_hand;
    write_file 'edited', "host\n";
    conflicts 'edited', 'a host file that differs from its record';
    build_by_hand deleted => $MASKS | $UNSEEN;
    conflicts 'deleted', 'a record that is marked unseen';
};

subtest 'a new space is written in the same format' => sub {
    project 'edited';
    change 'echo new | tee edited ~/note';
    is_deeply [ map { read_file store . "/$_" } qw(format folder layers/workspace/upper/edited layers/home/note) ],
        [ "1\n", $WORK, "new\n", "new\n" ], 'its files';
    my ($inode, $mode, $ctime) = (lstat 'edited')[ 1, 2, 10 ];
    like read_file(store . '/base'), qr/\A$MASKS $mode $inode 4 $ctime\d{9} edited\0\z/, 'its records';
};

done_testing;
