#!/usr/bin/perl
# A folder that exists on the host can be renamed in every overlay, which overlayfs alone refuses.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Syscall;
use SpacerunTest::Space;
use SpacerunTest;
use Test::More;

# mv would hide EXDEV by copying, so this calls rename(2) itself.
my $RENAME = q{rename() { perl -e 'rename $ARGV[0], $ARGV[1] or die "$!\n"' "$@"; };};
my $LOOK   = q{find . -mindepth 1 -printf '%p %M %l' \( -type f -printf ' %s %T@' -o -true \) -printf '\n' | sort};

sub furnish {
    project qw(folder/file folder/deep/file folder/empty/ folder/locked/file other/file empty/);
    make_link 'file', 'folder/link';
    make_link '.',    'here';
    utime 1000, 1000, qw(folder/file folder/deep/file folder/locked/file other/file);
    chmod 0750, 'folder';
    chmod 0555, 'folder/locked';
    chmod 0400, 'folder/file';
    return;
}

subtest 'overlayfs alone refuses' => sub {
    need 'unshare', 'mount';
    project qw(lower/folder/file upper/ work/ merged/);
    fails in_own_namespace('mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work none merged;'
            . "$RENAME rename merged/folder merged/moved"),
        qr/cross-device/, 'with EXDEV';
};

my $exchange = sprintf q{perl -e 'syscall(%d, -100, $ARGV[0], -100, $ARGV[1], 2) == 0 or die $!'},
    machine eq 'x86_64' ? 316 : 276;
my %scripts = (
    'in place'               => 'rename folder moved',
    'into another folder'    => 'rename folder/deep other/deep',
    'over an empty folder'   => 'rename folder empty',
    'there and back'         => 'rename folder moved; rename moved folder',
    'after changes inside'   => 'rm folder/deep/file; mkdir folder/new; rename folder moved; mkdir folder',
    'by odd paths'           => 'cd other; rename ../here/folder/ "$PWD/moved/"; cd ..',
    'two folders exchanged'  => "$exchange folder other",
    'a rename that must fail' => 'for to in other folder/deep/x other/file missing/x; do rename folder $to 2>&1 || :; done',
);
for my $name (sort keys %scripts) {
    subtest $name => sub {
        my $script = "$RENAME $scripts{$name}; $LOOK";
        furnish;
        my ($seen, $wanted) = (on_host($script)->{out}, tree);
        furnish;
        my $before = snapshot($WORK);
        prints spacerun('sh', '-ec', $script), $seen, 'in a throwaway overlay';
        prints in_space($script),              $seen, 'in a space';
        is_deeply snapshot($WORK), $before, 'the host is as it was';
        applies $wanted, 'until --apply';
    };
}

subtest 'other overlays and profiles' => sub {
    furnish;
    my $script = "$RENAME cd \$0; rename folder moved; cat moved/deep/file";
    prints spacerun({ cwd => $OUTSIDE }, '--overlay', "$WORK:/data", 'sh', '-ec', $script, '/data'), "old\n",
        'an overlay path';
    prints spacerun(@$_, 'sh', '-ec', $script, '.'), "old\n", "@$_"
        for [qw(--syscalls strict)], [qw(--deny-syscall getpriority)];
    fails spacerun('--deny-syscall', 'rename,renameat,renameat2', 'sh', '-ec', $script, '.'), qr/not implemented/,
        'a denied rename stays denied';
};

subtest 'the cure has no more rights than the command' => sub {
    furnish;
    write_file 'secrets/key', "canary\n";
    my $move = "$RENAME rename secrets moved || :; cat */key";
    prints spacerun('-c', $move),                          "canary\n", 'a plain file moves along';
    prints spacerun(qw(--hide secrets/key -c), $move), '',         'a hidden one stays hidden';
    chmod 0555, 'folder', 'folder/deep';
    prints spacerun(qw(--hide folder/deep/file -c), "$RENAME rename folder moved 2>&1; stat -c %a folder folder/deep"),
        "Invalid cross-device link\n555\n555\n", 'a folder that holds one stays as it was';
    chmod 0755, 'folder', 'folder/deep';
    fails spacerun(qw(--ro other -c), "$RENAME rename folder other/moved"), qr/cross-device|Read-only/,
        'nothing moves into a read-only mount';
    fails in_space("$RENAME chmod 555 .; rename folder moved || { chmod 755 .; false; }"), qr/Permission denied/,
        'nor within a read-only folder';
    status_is [], 'and the attempt changes nothing';
};

subtest 'renames from several processes at once' => sub {
    project map {"folder$_/file"} 1 .. 8;
    prints spacerun('-c', $RENAME . 'for i in $(seq 8); do rename folder$i moved$i & done; wait; cat moved*/file'),
        "old\n" x 8, 'all succeed';
};

done_testing;
