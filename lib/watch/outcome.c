#include "lib/watch/outcome.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    EXIT_TIMEOUT = 124,
    EXIT_SIGNAL_BASE = 128
};

const char *verdict_name(const struct outcome *outcome)
{
    static const char *const names[] = {
        [VERDICT_SETUP_FAILED] = "setup-failed",
        [VERDICT_EXEC_FAILED] = "exec-failed",
        [VERDICT_EXITED] = "exited",
        [VERDICT_SIGNALED] = "signaled",
    };
    return outcome->verdict == VERDICT_LIMIT ? keys[outcome->limit].name : names[outcome->verdict];
}

struct unit_text signal_name(int signal)
{
    struct unit_text name;
    const char *known = sigabbrev_np(signal);
    if (known)
        snprintf(name.text, sizeof name.text, "SIG%s", known);
    else
        snprintf(name.text, sizeof name.text, "SIGRTMIN%+d", signal - SIGRTMIN);
    return name;
}

void outcome_failed(struct outcome *outcome, enum verdict verdict, int exit_code,
                    const struct error *error)
{
    outcome->verdict = verdict;
    outcome->exit_code = exit_code;
    outcome->message = *error;
    outcome->message_is_error = true;
}

void outcome_ended(struct outcome *outcome, const struct limits *limits, int status)
{
    if (WIFEXITED(status)) {
        outcome->verdict = VERDICT_EXITED;
        outcome->exit_code = WEXITSTATUS(status);
        error_set(&outcome->message, "exited with status %d", outcome->exit_code);
        return;
    }
    outcome->verdict = VERDICT_SIGNALED;
    outcome->signal = WTERMSIG(status);
    outcome->exit_code = EXIT_SIGNAL_BASE + outcome->signal;
    error_set(&outcome->message, "ended by %s", signal_name(outcome->signal).text);
    if (outcome->signal == SIGXFSZ && limits->of[KEY_FILE_SIZE].by != NOT_ENFORCED) {
        outcome->reached[KEY_FILE_SIZE] = outcome->message_is_error = true;
        error_set(&outcome->message, "file-size limit of %s reached",
                  size_text(limits->of[KEY_FILE_SIZE].value).text);
    }
}

void outcome_stopped_at(struct outcome *outcome, const struct limits *limits, enum key_id limit)
{
    outcome->verdict = VERDICT_LIMIT;
    outcome->limit = limit;
    outcome->reached[limit] = outcome->message_is_error = true;
    outcome->exit_code = EXIT_TIMEOUT;
    error_set(&outcome->message, "timeout of %s reached",
              duration_text(limits->of[limit].value).text);
}
