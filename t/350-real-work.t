#!/usr/bin/perl
# Real work on a real repository: done in a space, applied, and then used on the host.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Space;
use SpacerunTest;
use Test::More;

need qw(git make gcc);

project;
write_file 'source/main.c', qq{#include <stdio.h>\nint main(void) { return puts("built") < 0; }\n};
write_file 'Makefile',      "hello: \$(wildcard */main.c)\n\tgcc -o \$@ \$<\n";
write_file '.gitignore',    "hello\nnode_modules\n";
write_file 'package.json',  '{"name": "project", "version": "1.0.0"}';
on_host 'git init -q; git config user.name Test; git config user.email test@example.org; git add .; git commit -qm First';

subtest 'git and make' => sub {
    my $before = snapshot($WORK);
    succeeds in_space('git mv source src; git commit -qm Second; make -s; git gc -q'), 'work in a space';
    is_deeply snapshot($WORK), $before, 'leaves the repository alone';
    succeeds manage('--apply'), 'until it is applied';
    status_is [], 'whole';
    my $fsck = run qw(git fsck --full --strict);
    is "$fsck->{status}$fsck->{out}$fsck->{err}", 0, 'git fsck is clean';
    prints run(qw(git status --porcelain)), '',                'and so is the work tree';
    prints run(qw(git log --format=%s)),    "Second\nFirst\n", 'the commit is there';
    ok -e 'src/main.c' && !-e 'source', 'the folder has moved';
    prints run('./hello'), "built\n", 'the build runs';
    succeeds run(qw(make -q)), 'and is up to date';
};

subtest 'npm' => sub {
    plan skip_all => 'npm takes minutes to start under emulation' if $SLOWDOWN > 1;
    need qw(node npm);
    my $install = 'npm install --offline --no-audit --no-fund --no-update-notifier';
    for my $version (1, 2) {
        write_file "$OUTSIDE/package/package.json", qq({"name": "local", "version": "$version.0.0", "bin": "main.js"});
        write_file "$OUTSIDE/package/main.js",      "#!/usr/bin/env node\nconsole.log('version $version')\n";
        on_host "tar -czf local-$version.tgz -C $OUTSIDE package";

        # The second time, npm renames the host's node_modules/local out of the way.
        succeeds in_space("$install ./local-$version.tgz"), "npm installs version $version of a local package";
        succeeds manage('--apply'),                         'which is applied';
        prints run('node_modules/.bin/local'), "version $version\n", 'and runs on the host';
    }
};

done_testing;
