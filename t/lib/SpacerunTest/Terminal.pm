package SpacerunTest::Terminal;

# An interactive bash in a real terminal emulator: tmux, on a socket in the scratch folder.
# `spacerun` is on its PATH.
#
# Each prompt is numbered and each command starts on a cleared screen, so `see` never matches
# the line that was typed, or what an earlier command left.

use strict;
use warnings;

use Exporter qw(import);
use SpacerunTest;
use Time::HiRes qw(sleep);

our @EXPORT = qw(open_terminal enter press type_line see prompt on_terminal resize);

my ($server, $prompts_seen);

sub tmux {
    my $run = run('tmux', '-S', "$SCRATCH/tmux", @_);
    die $run->describe if $run->{status};
    return $run->{out};
}

sub open_terminal {
    need qw(tmux bash);
    make_link $SPACERUN, "$SCRATCH/bin/spacerun";
    my $options = write_file "$SCRATCH/tmux.conf", "set -g status off\nset -g default-terminal screen\n";
    my $rc      = write_file "$SCRATCH/bashrc",    <<"BASH";
PATH=$SCRATCH/bin:\$PATH PS0='\\e[H\\e[2J' PS1='prompt \$((++count)) status \$?> '
unset HISTFILE PROMPT_COMMAND
BASH
    $server = start('tmux', '-S', "$SCRATCH/tmux", '-f', $options, '-D');
    wait_until { -S "$SCRATCH/tmux" && !run('tmux', '-N', '-S', "$SCRATCH/tmux", 'show', '-s')->{status} }
        or die "tmux did not start\n";
    tmux(qw(new-session -d -x 100 -y 30 bash --rcfile), $rc, '-i');
    $prompts_seen = 0;
    prompt();
    return;
}

# Keys by their names in tmux, such as C-c.
sub press { return tmux('send-keys', @_) }

sub type_line { return tmux(qw(send-keys -l --), "$_[0]\r") }

# Starts a command. The shell must be at its prompt.
sub enter { return type_line(@_) }

sub resize { return tmux('resize-window', '-x', $_[0], '-y', $_[1]) }

# Waits until the screen matches, and returns it. Dies at the deadline, as later keys would go astray.
sub see {
    my ($pattern) = @_;
    my $screen;
    wait_until {
        sleep 0.02 * $SLOWDOWN;
        $screen = tmux(qw(capture-pane -p -J)) =~ s/ +$//mgr =~ s/\n+\z//r;
        $screen !~ /prompt $prompts_seen status/ && $screen =~ $pattern;
    }
    or die "the screen never showed $pattern:\n$screen\n";
    return $screen;
}

# Waits for the next prompt. Returns what is above it, after the status if a list is wanted.
sub prompt {
    my $at_prompt = qr/\n?prompt (\d+) status (\d+)>\z/;
    (my $screen, $prompts_seen, my $status) = see($at_prompt) =~ /\A(.*?)$at_prompt/s;
    return wantarray ? ($status, $screen) : $screen;
}

sub on_terminal {
    enter(@_);
    return prompt();
}

1;
