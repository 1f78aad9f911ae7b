#!/usr/bin/perl
# --status lists real changes, and --diff prints them as a patch.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest::Space;
use SpacerunTest;
use Test::More;

need 'git', 'diff', 'script';

subtest 'what counts as a change' => sub {
    my @cases = (
        [ 'touch file folder; : >> folder/inner; chmod 644 file; touch x; rm x' ],
        [ 'echo old > file; rm link; ln -s file link; mv folder away; mv away folder' ],
        [ 'echo new > file; echo new > added; rm link', 'M file', 'A added', 'D link' ],
        [ 'cp -p file /tmp/was; echo new > file; touch -r /tmp/was file', 'M file' ],
        [ 'chmod +x file; chmod 700 folder; ln -sfn folder link', 'M file', 'M folder/', 'M link' ],
        [ 'mkdir -p a/b c; touch c/d; rmdir empty', 'A a/b/', 'A c/d', 'D empty/' ],
        [ 'rm -r folder',                           'D folder/inner' ],
        [ 'rm -r folder; mkdir folder; touch folder/new', 'D folder/inner', 'A folder/new' ],
        [ 'rm file; mkdir file; touch file/new',          'D file',         'A file/new' ],
        [ 'rm -r folder; touch folder',                   'D folder/inner', 'A folder' ],
        [ 'mkdir locked; touch locked/new; chmod 0 locked/new locked', 'A locked/new' ],
    );
    for my $case (@cases) {
        my ($script, @lines) = @$case;
        project qw(file folder/inner empty/);
        make_link 'file', 'link';
        change $script;
        status_is \@lines, $script;
    }
};

subtest '--status --json' => sub {
    project qw(edited deleted);
    change q{echo new > edited; rm deleted; mkdir folder; ln -s x link; mkfifo fifo; touch "$0" "$1"},
        "caf\xc3\xa9\n", "\xff";
    my $status = json_of manage qw(--status --json);
    is_deeply [ @$status{qw(version space folder)} ], [ 1, $SPACE, $WORK ], 'names the space';
    my %changes = map { ($_->{path_hex} // $_->{path}) =~ s{/\z}{}r => "$_->{status} $_->{type}" }
        @{ $status->{changes} };
    is_deeply \%changes,
        { edited => 'M file', deleted => 'D file', folder => 'A folder', link => 'A symlink',
          fifo => 'A special', "caf\x{e9}\n" => 'A file', ff => 'A file' },
        'and each change, in hex if its path is not UTF-8';
};

subtest 'the form of a patch' => sub {
    project qw(edited deleted mode);
    change 'printf new >> edited; rm deleted; chmod +x mode; echo new > added; ln -s edited link';
    my $patch = manage('--diff')->{out};
    like $patch, qr{^--- a/edited\n\+\+\+ b/edited\n@@ -1 \+1,2 @@\n old\n\+new\n\\ No newline}m, 'an edit';
    like $patch, qr{^diff --git a/added b/added\nnew file mode 100644\n}m,                       'a new file';
    like $patch, qr{^diff --git a/deleted b/deleted\ndeleted file mode 100644\n}m,               'a deletion';
    like $patch, qr{^diff --git a/mode b/mode\nold mode 100644\nnew mode 100755\n}m,             'a mode';
    like $patch, qr{^diff --git a/link b/link\nnew file mode 120000\n}m,                         'a symlink';
    unlike $patch, qr/\e/, 'no colour in a pipe';
    succeeds manage('--apply'), 'after --apply';
    prints manage('--diff'), '', 'it is empty';
};

subtest 'what a patch can not express is summed up' => sub {
    project qw(edited private .git/HEAD);
    change q{printf 'a\0b' > binary; mkdir empty; mkfifo fifo; chmod 600 private; echo new | tee edited .git/HEAD};
    my ($before, $patch) = (tree, manage('--diff')->{out});
    is scalar(() = $patch =~ /^.*\Q$_\E.*$/mg), 1, "$_ gets one line" for qw(binary empty fifo private .git/HEAD);
    succeeds run({ input => $patch }, qw(git apply)), 'git apply passes over them';
    is_deeply tree, { %$before, edited => "file 644 new\n" }, 'and applies the rest';
};

subtest 'symlinks are shown, not followed' => sub {
    project;
    write_file "$OUTSIDE/secret", "canary\n";
    make_link "$OUTSIDE/secret", 'old-link';
    make_link $OUTSIDE,          'old-folder';
    change "ln -s $OUTSIDE/secret new-link; rm old-*; mkdir old-folder; echo new | tee old-link old-folder/secret";
    my $patch = manage('--diff')->{out};
    like $patch,   qr{^\+\Q$OUTSIDE\E/secret$}m, 'the target is named';
    unlike $patch, qr/canary/,                   'and not read';
};

subtest "the folder's git settings run nothing" => sub {
    project 'file';
    my $driver = write_program "$OUTSIDE/driver", "#!/bin/sh\ntouch $OUTSIDE/ran\n";
    on_host qq{git init -q; git add file; echo '* diff=x filter=x' > .gitattributes;}
        . qq{for key in diff.external diff.x.textconv filter.x.clean core.pager; do git config \$key $driver; done};
    write_program 'diff', read_file $driver;
    change 'echo new > file';
    prints manage({ env => { PATH => ".:$ENV{PATH}" } }, '--diff'), qr/^\+new$/m, '--diff works';
    succeeds manage('--apply'), 'and --apply';
    ok !-e "$OUTSIDE/ran", 'neither ran the driver, nor a diff in the folder';
    run qw(git diff);
    ok -e "$OUTSIDE/ran", 'git itself does run it';
};

subtest 'on a terminal' => sub {
    project 'file';
    my $escapes = "\e]0;title\a\r\xc2\x9b";
    change 'printf "new%s\n" "$0" > file; touch "name$0"; ln -s "$0" link; mkfifo "fifo$0"', $escapes;
    like manage('--diff')->{out}, qr/^\+new\Q$escapes\E$/m, 'a pipe gets the content as it is';
    like manage('--status')->{out}, qr/^A "name\\033\]0;title\\007\\015\\302\\233"$/m, 'and names C-quoted';

    my %shown = map { $_ => on_terminal('-s', $SPACE, $_) } qw(--status --diff);
    like $shown{'--diff'}, qr/\e\[32m\+new.*title/, 'added lines are green';
    like $shown{'--diff'}, qr/\e\[31m-old/,         'removed lines are red';
    unlike on_terminal({ env => { NO_COLOR => 1 } }, '-s', $SPACE, '--diff'), qr/\e/, 'unless NO_COLOR is set';

    write_file "name$escapes", "host\n";
    $shown{conflict} = on_terminal('-s', $SPACE, '--apply');
    $shown{notice}   = on_terminal('-s', $SPACE, qw(--apply --force));
    fresh_folder "folder$escapes";
    succeeds spacerun(qw(-s listed true)), 'a space on a folder with such a name';
    $shown{'--list'} = on_terminal('--list');
    for my $what (sort keys %shown) {
        like $shown{$what} =~ s/\e\[[\d;]*m//gr, qr/\A(?!.*[\e\a\r\x9b]).*title/s, "$what: shown, with no raw escape";
    }
};

done_testing;
