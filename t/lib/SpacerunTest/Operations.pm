package SpacerunTest::Operations;

# Random file operations, and the code that carries them out. It needs no other module, so that a
# jail can run this file by itself: replay_command gives the command line.

use strict;
use warnings;

my @NAMES = (qw(a b c d), 'two words', "caf\xc3\xa9", "\xff\"\\", "new\nline", '-dash');

sub pick { return $_[ rand @_ ] }

sub children {
    my ($folder) = @_;
    opendir my $listing, $folder or die "$folder: $!\n";
    return map {"$folder/$_"} sort grep { !/\A\.\.?\z/ } readdir $listing;
}

sub is_folder { return !-l $_[0] && -d _ }

sub descendants {
    return map { ($_, is_folder($_) ? descendants($_) : ()) } children $_[0];
}

sub remove {
    my ($path) = @_;
    return unlink $path unless is_folder $path;
    remove($_) for children $path;
    return rmdir $path;
}

sub put {
    my ($mode, $path, $content) = @_;
    open my $file, $mode, $path or return 0;
    return print({$file} $content) && close $file;
}

my %PERFORM = (
    write     => sub { put '>', @_ },
    append    => sub { put '>>', @_ },
    overwrite => sub { put '+<', @_ },
    truncate  => sub { truncate $_[0], $_[1] },
    touch     => sub { utime undef, undef, $_[0] },
    chmod     => sub { chmod oct $_[1], $_[0] },
    mkdir     => sub { mkdir $_[0] },
    remove    => \&remove,
    rename    => sub { rename $_[0], $_[1] },
    symlink   => sub { symlink $_[1], $_[0] },
    relink    => sub { link $_[0], $_[1] and unlink $_[0] },
    to_file   => sub { remove $_[0] and put '>', @_ },
    to_folder => sub { remove $_[0] and mkdir $_[0] },
    to_link   => sub { remove $_[0] and symlink $_[1], $_[0] },
);

sub perform {
    my ($verb, @arguments) = @_;
    return $PERFORM{$verb}->(@arguments);
}

# Few distinct lines, so that an edit often keeps the size, or restores the old content.
sub text {
    my @lines = map { pick("one\n", "two\n", "\n", "-- dash\n", "++ plus\n", "dos\r\n") } 1 .. rand 5;
    return join '', @lines, pick('', '', 'unfinished');
}

# One operation that suits the current folder. No path in it leads through a symlink.
sub propose {
    my ($growing) = @_;
    my @all     = descendants '.';
    my @folders = grep { is_folder $_ } @all;
    my @files   = grep { !-l && -f _ } @all;
    my $place   = pick('.', @folders) . '/' . pick(@NAMES);
    my $target  = pick(@NAMES, '..', '/missing');
    my @choices = lstat $place ? () : ([ write => $place, text ], [ mkdir => $place ]);
    push @choices, @choices, [ symlink => $place, $target ] if @choices;
    return pick(@choices) if $growing;

    my ($any, $file, $folder) = (pick(@all), pick(@files), pick(@folders));
    push @choices, [ remove => $any ], [ rename => $any, $place ], [ to_file => $any, text ],
        [ to_folder => $any ], [ to_link => $any, $target ]
        if @all;
    push @choices, (map { [ $_ => $file, text ] } qw(write append overwrite)), [ touch => $file ],
        [ truncate => $file, int rand 1 + -s $file ], [ chmod => $file, pick(qw(600 644 755 700)) ],
        [ relink => $file, $place ]
        if @files;
    push @choices, ([ rename => $folder, $place ]) x 2, [ to_folder => $folder ],
        [ chmod => $folder, pick(qw(700 755 775)) ]
        if @folders;
    return pick(@choices);
}

# Carries out that many random operations in the current folder, and returns them.
sub improvise {
    my ($count, $growing) = @_;
    my @done;
    while (@done < $count) {
        my $operation = propose($growing) or next;
        push @done, $operation if perform(@$operation);
    }
    return @done;
}

sub replay_command {
    my @words = map { join ',', map { unpack 'H*', $_ } @$_ } @_;
    open my $self, '<', $INC{'SpacerunTest/Operations.pm'} or die "Operations.pm: $!\n";
    return ('perl', '-e', join('', <$self>) . 'replay(@ARGV)', @words);
}

sub replay {
    for my $word (@_) {
        my @operation = map { pack 'H*', $_ } split /,/, $word, -1;
        perform(@operation) or die "@operation: $!\n";
    }
    return;
}

1;
