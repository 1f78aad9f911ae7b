#!/usr/bin/perl
# Every profile is read as its author meant it, or refused with a file and a line.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

sub load {
    my ($text) = @_;
    write_file 'p.ini', $text;
    return spacerun(qw(-p p.ini -c), 'printf "%s|%s" "$A" "$B"');
}

sub value_of {
    my ($written) = @_;
    return load("[environment]\nenv = $written\n");
}

subtest 'ordinary files from any editor' => sub {
    my $plain    = "[environment]\nenv = A=1\nenv = B=2\n";
    my %variants = (
        'LF'                => $plain,
        'CRLF'              => $plain =~ s/\n/\r\n/gr,
        'a UTF-8 BOM'       => "\xef\xbb\xbf$plain",
        'a BOM and CRLF'    => "\xef\xbb\xbf# note\r\n" . $plain =~ s/\n/\r\n/gr,
        'no final newline'  => $plain =~ s/\n\z//r,
        'blank lines'       => $plain =~ s/\n/\n \t\n\n/gr,
        'trailing blanks'   => $plain =~ s/\n/ \t\n/gr,
        'tabs around ='     => $plain =~ s/ = /\t=\t/gr,
        'no blanks'         => $plain =~ s/ = /=/gr,
        'upper case'        => uc $plain,
        'indented keys'     => $plain =~ s/^env/    env/gmr,
        'one indented key'  => "[environment]\nenv = A=1\n\tenv = B=2\n",
        'indented sections' => "[limits]\ntimeout = 1h\n  $plain",
        'a section twice'   => "[environment]\nenv = A=1\n[limits]\n[environment]\nenv = B=2\n",
        'comments'          => "# one\n; two\n  # caf\xc3\xa9\n" . $plain =~ s/\n/ # three\n/gr,
    );
    prints load($variants{$_}), '1|2', $_ for sort keys %variants;
    prints load(''), '|', 'an empty file';

    write_file 'case.ini', "[FileSystem]\nWorkspace = READ\n";
    prints spacerun(qw(-p case.ini --check)), qr/^workspace = read$/m, 'keywords ignore case';
};

subtest 'comments and quotes' => sub {
    my @cases = (
        [ 'A=x ; note'          => 'x' ],
        [ 'A=x # note'          => 'x' ],
        [ "A=x\t# note"         => 'x' ],
        [ q{A=x # it's "odd}    => 'x' ],
        [ 'A=x;y#z'             => 'x;y#z' ],
        [ 'A=b=c:d'             => 'b=c:d' ],
        [ 'A=MiXed'             => 'MiXed' ],
        [ 'A=${HOME}'           => '${HOME}' ],
        [ '"A=x ; y # z" # cut' => 'x ; y # z' ],
        [ 'A="x ; y"'           => 'x ; y' ],
        [ '"A= padded "'        => ' padded ' ],
        [ q{"A=\\\\ \\" #"}     => q{\\ " #} ],
        [ '"A=\x41\x0a\xff"'    => "A\n\xff" ],
    );
    prints value_of($_->[0]), "$_->[1]|", "env = $_->[0]" for @cases;
    refused value_of($_), qr/p\.ini:2: /, "env = $_" for '"A=open', '"A=\q"', '"A=\x4"', '"A=\x00"';
};

subtest 'long lines' => sub {
    my $value = 'v' x (4096 - length 'env = A=');
    prints value_of("A=$value"), "$value|", 'a line of 4,096 bytes is read whole';
    prints load("[environment]\r\nenv = A=$value\r\n"), "$value|", 'with CRLF too';
    refused value_of("A=${value}v"), qr/p\.ini:2: .*4,?096/, 'one byte more is refused';

    # Left to itself, inih starts a new line after 199 bytes.
    my $comments = join '', map { '#' x $_ . "env = A=smuggled\n" } 190 .. 210, 398;
    prints load("[environment]\n$comments"), '|', 'the tail of a long comment sets nothing';
    refused load("[environment]\n" . '#' x 5000 . "env = A=smuggled\n"), qr/p\.ini:2: /,
        'nor does the tail of an overlong one';
};

subtest 'what inih would misread in silence' => sub {
    my $plain = "[environment]\nenv = A=1\n";
    refused load("[environment]\nenv = A=1\n   B=2\n"),  qr/p\.ini:3: /, 'no continuation lines';
    refused load("[environment]\nenv = A=1\0tail\n"),    qr/p\.ini:2: .*NUL/, 'a NUL byte';
    refused load("\xff\xfe" . $plain =~ s/(.)/$1\0/gsr), qr/p\.ini.*UTF-/,    'UTF-16';
    refused load('[environment' . ' ' x 50 . "x]\nenv = A=1\n"), qr/p\.ini:1: /,
        'a section name over 49 bytes';

    my $classic_mac = load("# note\n$plain" =~ s/\n/\r/gr);
    $classic_mac->{status} == 0
        ? prints($classic_mac, '1|', 'CR-only line ends are read')
        : refused($classic_mac, qr/p\.ini:1: /, 'CR-only line ends are refused');

    mkdir 'folder.ini';
    refused spacerun(qw(-p folder.ini true)), qr/folder\.ini.*(folder|directory)/, 'a folder';
};

subtest 'mistakes name the file, the line and the fix' => sub {
    my @cases = (
        [ 'a misspelt key',     "[limits]\n\ntimeuot = 1s\n",   qr/3: .*"timeuot".*"timeout"/ ],
        [ 'a misspelt section', "[limtis]\ntimeout = 1s\n",     qr/1: .*limtis.*limits/ ],
        [ 'a keyless section',  "[limits]\n[bogus]\n",          qr/2: .*bogus/ ],
        [ 'the wrong section',  "[network]\ntimeout = 1s\n",    qr/2: .*timeout.*limits/ ],
        [ 'no section',         "timeout = 1s\n",               qr/1: .*limits/ ],
        [ 'no value',           "[limits]\ntimeout\n",          qr/2: / ],
        [ 'an empty limit',     "[limits]\ntimeout =\n",        qr/2: .*timeout/ ],
        [ 'an unclosed header', "[limits\ntimeout = 1s\n",      qr/1: / ],
        [ 'a key on a header',  "[limits] timeout = 1s\n",      qr/1: / ],
        [ 'a bad unit',         "[limits]\nfile-size = 3 MX\n", qr/2: .*MX/ ],
        [ 'a bad keyword',      "[network]\nnetwork = on\n",    qr/2: .*none.*host/ ],
        [ 'a bad syscall',      "[syscalls]\ndeny-syscall = read, wirte\n", qr/2: .*wirte/ ],
    );
    refused load($_->[1]), qr/ p\.ini:$_->[2]/, $_->[0] for @cases;
    refused load("# padding\n" x 110_000),   qr/p\.ini.*1 ?M/, 'a file over 1 MiB';
    refused spacerun(qw(-p /dev/zero true)), qr{/dev/zero},    'an endless file';
    refused load("[limits]\n\e[2J = 1\n"),   qr/\A[^\e]*\z/,   'an error passes on no escape code';
};

done_testing;
