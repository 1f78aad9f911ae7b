#!/usr/bin/perl
# --check prints the merged policy as a profile that loads back to the same policy.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

sub policy {
    my $run = spacerun(@_, '--check');
    die $run->describe if $run->{status};
    return $run->{out};
}

sub round_trips {
    my ($name, @flags) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $printed = policy(@flags);
    write_file "$OUTSIDE/printed.ini", $printed;
    return is policy('-p', "$OUTSIDE/printed.ini"), $printed, $name;
}

subtest 'it runs nothing' => sub {
    prints spacerun(qw(--check -w touch ran)), qr/^\[filesystem\]$/m, 'it prints a profile';
    ok !-e 'ran', 'and the command has not run';
    refused spacerun(qw(--check -t soon)), qr/soon/, 'a bad value is still an error';
};

subtest 'round trips' => sub {
    mkdir 'sub';
    round_trips 'the default policy';
    round_trips 'the strict profile', qw(-p strict);
    round_trips 'a cleared list', '--env', '', qw(-e ONLY=this);
    round_trips 'every key', qw(-w -C sub --workspace-root git), '--ro', "$OUTSIDE:/data",
        qw(--ro -/no/such --rw ~ --overlay /opt --tmpfs /scratch --hide .env --root / -e A=1),
        qw(--hostname box --keep-fd 7 --shell /bin/bash -t 1.5m --file-size 1500 --open-files 64),
        qw(--broad-workspace hide),
        qw(--network host --syscalls strict --allow-syscall socket --deny-syscall uname),
        '--user', join ':', $>, $) + 0;
};

subtest 'awkward values are quoted' => sub {
    my @names = ('a b', ' edge ', 'x ;y', 'x #y', 'q"uote', 'back\\slash', "new\nline", "\xff",
        '${HOME}', 'co:lon');
    my @flags;
    while (my ($index, $name) = each @names) {
        write_file "$OUTSIDE/$name/f", "$index,";
        push @flags, '--ro', "$OUTSIDE/$name:/m/$index", '-e', "V$index=$name";
    }
    round_trips 'the text is stable', @flags;
    my @printed = ('-p', "$OUTSIDE/printed.ini");
    prints spacerun(@printed, '-c', 'cat /m/*/f'), join('', map {"$_,"} keys @names),
        'the printed profile mounts the same folders';
    prints spacerun(@printed, 'printenv', map {"V$_"} keys @names), join('', map {"$_\n"} @names),
        'and sets the same variables';
};

subtest 'spellings of one value give one policy' => sub {
    my @groups = (
        [ '--timeout',      qw(90s 90 1.5m 90000ms 0.025h) ],
        [ '--file-size',    qw(2G 2GiB 2048M 2147483648), '2 gb' ],
        [ '--deny-syscall', 'uname,times', 'uname times', 'uname, times' ],
    );
    for my $group (@groups) {
        my ($flag, $first, @others) = @$group;
        my $expected = policy($flag, $first);
        isnt $expected,       policy(),  "$flag $first changes the policy";
        is policy($flag, $_), $expected, "$flag $_ is the same" for @others;
    }
    is policy(qw(-t 1s -t unlimited)), policy(qw(-t unlimited)), 'unlimited lifts a limit';
    is policy('-w'), policy(qw(--workspace write)), '-w is --workspace write';
};

done_testing;
