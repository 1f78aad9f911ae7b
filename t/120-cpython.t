#!/usr/bin/perl
# Parity on a suite that we did not write: CPython's tests, inside and outside.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

need $PYTHON;
chomp(my $library = run($PYTHON, '-c', 'import os; print(os.path.dirname(os.__file__))')->{out});
need "$library/test/test_tempfile.py";

# An emulated machine has time for only the first few.
my @MODULES = qw(test_tempfile test_fcntl test_glob);
push @MODULES, qw(test_shutil test_mmap test_select test_pty test_subprocess test_threading)
    if $SLOWDOWN <= 1;

# Root has no capabilities in the jail, on purpose. So there it can't set the trusted.*
# attribute that some cases probe for, and others run because file modes now bind it.
my %ROOT_INSIDE = (
    (map { $_ => 'skipped' } qw(test_copy2_xattr test_copyxattr test_copyxattr_symlinks)),
    (map { $_ => 'passed' } qw(test_read_only_directory test_on_error test_non_matching_mode)),
);

# A user's jail maps only that user's ids, so a switch to another id is refused with
# EINVAL. These cases accept only EPERM.
my %USER_INSIDE = map { $_ => 'failed' } qw(test_user test_group);

sub is_deliberate {
    my ($case, $inside) = @_;
    my $deliberate = is_root ? \%ROOT_INSIDE : \%USER_INSIDE;
    return $inside eq ($deliberate->{ $case =~ s/.*\.//r } // '');
}

# Prints "RESULT outcome id" for each case, on a line of its own.
my $runner = write_file "$OUTSIDE/runner/outcomes.py", <<'PYTHON';
import sys, unittest


class Outcomes(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        self.seen = self.problems(), len(self.skipped)

    def problems(self):
        return len(self.failures) + len(self.errors)

    def stopTest(self, test):
        super().stopTest(test)
        failed, skipped = self.problems() > self.seen[0], len(self.skipped) > self.seen[1]
        outcome = "failed" if failed else "skipped" if skipped else "passed"
        print("\nRESULT", outcome, test.id(), flush=True)


result = Outcomes()
unittest.defaultTestLoader.loadTestsFromName("test." + sys.argv[1]).run(result)
for test, trace in result.failures + result.errors:
    print(test.id(), trace, file=sys.stderr)
PYTHON

sub outcomes { return { reverse $_[0]->{out} =~ /^RESULT (\w+) (\S+)/mg } }

sub patiently_elsewhere { return { deadline => 600, cwd => fresh_folder() } }

for my $module (@MODULES) {
    my @command = ($PYTHON, '-B', $runner, $module);

    # The two runs mostly sleep, so they go side by side, each in its own folder.
    my $plain  = start(patiently_elsewhere, @command);
    my $jailed = spacerun(patiently_elsewhere, '--ro', $runner, @command);
    my ($inside, $outside) = map { outcomes($_->finish) } $jailed, $plain;

    my $passed = grep { $_ eq 'passed' } values %$outside;
    ok $passed, "$module: $passed of " . keys(%$outside) . ' cases pass outside';

    my %cases       = (%$inside, %$outside);
    my @differences = map {"$_: $outside->{$_} outside, $inside->{$_} inside"}
        grep { !is_deliberate($_, $inside->{$_}) }
        grep { ($inside->{$_} //= 'absent') ne ($outside->{$_} //= 'absent') } sort keys %cases;
    ok !@differences, "$module: the same inside, but for the cases named above"
        or diag join "\n", @differences, $jailed->{err};
}

done_testing;
