#!/usr/bin/perl
# vim, less and gdb work on the jail's terminal.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use SpacerunTest::Terminal;
use Test::More;

need qw(vim less gdb gcc);
write_file 'lines', join '', map {"line $_\n"} 1 .. 200;
open_terminal;

subtest 'less' => sub {
    my @ways = ('cat lines | spacerun less', 'spacerun less lines', 'spacerun cat lines | less');
    for my $line ($SLOWDOWN > 1 ? $ways[0] : @ways) {
        enter $line;
        see qr/^line 29\n\S/m;
        press 'G';
        see qr/^line 200\n\(END\)/m;
        press 'q';
        is((prompt)[0], 0, "pages with single keys: $line");
    }
};

if ($SLOWDOWN > 1) {
    done_testing;
    exit;
}

subtest 'a pager keeps its keys while the jail runs' => sub {
    enter q{spacerun -c 'cat lines; while echo; do sleep 0.1; done' | less};
    see qr/^line 29\n:/m;
    press 'Space';
    ok see(qr/^line 58\n:/m), 'it pages';
    press 'q';
    is((prompt)[0], 0, 'and quits');
};

subtest 'vim' => sub {
    enter 'spacerun -w vim -u NONE -i NONE -N -n note';
    see qr/^~\n.*note/m;
    type_line 'iwritten inside';
    press 'C-c';
    see qr/written inside\n(?s:(?!.*INSERT))/;
    press 'C-z';
    like scalar prompt, qr/Stopped/, 'suspends itself';
    enter 'fg';
    see qr/written inside/;
    type_line ':wq';
    is((prompt)[0], 0, 'comes back, and quits');
    is read_file('note'), "written inside\n\n", 'having saved the text';
};

subtest 'gdb' => sub {
    write_file 'spin.c', <<'C';
#include <stdio.h>
#include <unistd.h>
int answer = 42;
int main(void) { puts("spinning"); sleep(900); return 0; }
C
    succeeds run(qw(gcc -g -o spin spin.c)), 'a program builds';
    enter q{spacerun gdb -q -nx -ex 'set pagination off' -ex 'set confirm off' -ex 'break main' -ex run spin};
    see qr/Breakpoint 1, main(?s:.*)\(gdb\)\z/;
    type_line 'continue';
    see qr/^spinning/m;
    press 'C-c';
    see qr/received signal SIGINT(?s:.*)\(gdb\)\z/;
    type_line 'print answer';
    ok see(qr/= 42\n\(gdb\)\z/), 'Ctrl-C interrupts the program, which can then be examined';
    type_line 'quit';
    is((prompt)[0], 0, 'gdb quits');
};

done_testing;
