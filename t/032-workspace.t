#!/usr/bin/perl
# How the working folder is chosen, and the modes other than overlay.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

subtest 'workspace = write, read and none' => sub {
    write_file 'file', "old\n";
    fails spacerun(qw(--workspace read -c), 'cat file >&2; echo new > file'), qr/old.*Read-only/s,
        'read shows the folder and refuses writes';
    fails spacerun(qw(--workspace none cat), "$WORK/file"), qr/No such file/, 'none leaves it out';
    is read_file('file'), "old\n", 'neither changes it';

    my $run = spacerun(qw(-w -c), 'echo new > file; touch made');
    is read_file('file'), "new\n", '-w writes through';
    is +(stat 'made')[4], $>,      'as the caller';
    is $run->{err},       '',      'with no notice';
};

subtest 'directory and workspace-root' => sub {
    fresh_folder;
    write_file 'top',           "top\n";
    write_file 'src/deep/leaf', "leaf\n";
    my @look = ('-c', 'pwd; cat leaf; cat ../../top 2>/dev/null || echo unseen');
    my $here = "$WORK/src/deep\nleaf\n";

    prints spacerun(qw(-C src/deep), @look), "${here}unseen\n", '-C moves the working folder too';
    prints spacerun(qw(-C src/deep --workspace-root), $WORK, @look), "${here}top\n",
        'a path widens it';
    prints spacerun(qw(-C src/deep --workspace-root git), @look), "${here}unseen\n",
        'git means here, outside a repository';
    write_file '.git/HEAD', "ref: refs/heads/main\n";
    prints spacerun(qw(-C src/deep --workspace-root git), @look), "${here}top\n",
        'and its top, inside one';
    prints spacerun(qw(-C src --ro deep:/data cat /data/leaf)), "leaf\n",
        'a relative path in a flag starts from -C';
    refused spacerun(qw(-C top true)), qr/top/, '-C needs a folder';
};

subtest 'a folder that holds too much is not exposed unasked' => sub {
    my $secret = write_file "$HOME/secret", "canary\n";
    for my $folder ($HOME, $SCRATCH, '/', '/etc') {
        my $run = spacerun({ cwd => $folder }, '-c', 'pwd; test ! -e "$0"', $secret);
        prints $run, "$HOME\n", "from $folder, the command starts in an empty \$HOME";
        like $run->{err}, qr/\Aspacerun: .*workspace.*\n\z/, 'and a notice says so';
    }
    prints spacerun({ cwd => $HOME }, '--workspace', $_, qw(cat secret)), "canary\n",
        "--workspace $_ exposes it"
        for qw(overlay read write);
    fails spacerun({ cwd => $HOME }, qw(-p strict cat), $secret), qr/No such file/,
        'a built-in profile does not';
    prints spacerun({ cwd => $HOME }, qw(-p strict --broad-workspace show cat secret)), "canary\n",
        'unless broad-workspace = show follows it';
    fails spacerun({ cwd => $HOME }, qw(-w --broad-workspace hide cat), $secret), qr/No such file/,
        'and hide takes back what -w implied';

    write_file "$HOME/project/file", "content\n";
    prints spacerun({ cwd => "$HOME/project" }, '-c', 'cat file; ls ~'), "content\nproject\n",
        'a folder under home is exposed alone';
    write_file "$HOME/.git/HEAD", "ref: refs/heads/main\n";
    fails spacerun({ cwd => "$HOME/project" }, qw(--workspace-root git cat), $secret),
        qr/No such file/, 'a repository in the home folder does not expose it';
};

subtest '-w keeps hooks and config of a repository' => sub {
    need 'git';
    fresh_folder;
    run(qw(git init -q));
    write_file '.git/hooks/pre-push', "original\n";
    my $config = read_file '.git/config';

    fails spacerun('-w', '-c', $_), qr/Read-only|busy/, "$_ fails"
        for 'echo x > .git/hooks/pre-commit', 'echo x > .git/hooks/pre-push',
        'echo x >> .git/config', 'git config core.pager x || exit 1', 'rm .git/config',
        'mv .git/hooks .git/old', 'mv .git old';
    is read_file('.git/config'),         $config,      'the config is unchanged';
    is read_file('.git/hooks/pre-push'), "original\n", 'so is the hook';

    succeeds spacerun(qw(-w git -c user.name=t -c user.email=t@t commit --allow-empty -qm inside)),
        'a commit works';
    prints run(qw(git log --format=%s)), "inside\n", 'and reaches the host';
    succeeds spacerun(qw(-q git config core.pager x)), 'on the overlay, the config is writable';
};

subtest '-w with unusual repositories' => sub {
    fresh_folder;
    write_file 'scripts/hooks/pre-push', "original\n";
    write_file '.git/config',            '';
    make_link '../scripts/hooks', '.git/hooks';
    prints spacerun(qw(-w cat .git/hooks/pre-push)), "original\n", 'hooks can be a symlink';

    fresh_folder;
    write_file "$OUTSIDE/hooks/secret", "canary\n";
    make_link "$OUTSIDE/hooks", '.git/hooks';
    my $before = snapshot $WORK;
    fails spacerun(qw(-w cat .git/hooks/secret)), qr/No such file/, 'which exposes no host folder';
    is_deeply snapshot($WORK), $before, 'and a missing config leaves no stub';

    fresh_folder;
    write_file '.git', "gitdir: elsewhere\n";
    fails spacerun('-w', '-c', 'echo x > .git'), qr/Read-only/, 'a pointer file is read-only';
};

done_testing;
