#include "lib/jail/spawn.h"

#include "lib/base/path.h"
#include "lib/jail/environment.h"
#include "lib/jail/program.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    LAUNCH_STACK_SIZE = 64 * 1024
};

/* Shared with the new process until it execs, so it can report a failure with no syscall. */
struct launch {
    const struct plan *plan;
    const char *program;
    const char **script_arguments;
    const char *failed_step; /* NULL if it was the exec that failed */
    int failure;
    int listener;
};

/* As across a plain exec, what nohup or a shell's "&" ignored stays ignored. Nothing else does. */
static int reset_signals(void)
{
    static const int reset[] = {SIGPIPE, SIGXFSZ, SIGXCPU, SIGALRM, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < COUNT_OF(reset); i++)
        if (signal(reset[i], SIG_DFL) == SIG_ERR)
            return -1;
    sigset_t none;
    sigemptyset(&none);
    return sigprocmask(SIG_SETMASK, &none, NULL);
}

static const char *confine(const struct plan *plan, int *listener)
{
    if (setpgid(0, 0) < 0)
        return "make a process group";
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (plan->streams[fd].route == STREAM_TERMINAL && tcsetpgrp(fd, getpid()) < 0)
            return "take the jail's terminal";
    if (reset_signals() < 0)
        return "reset the signals";
    if (limits_set_rlimits(&plan->limits) < 0)
        return "set the resource limits";
    if (plan->watched.filter.length) {
        *listener = filter_load_with_listener(&plan->watched.filter);
        /* Something around us may have the one listener, or open-files may leave no room. */
        if (*listener >= 0 || (errno != EBUSY && errno != EMFILE))
            return *listener < 0 ? "load the syscall filter" : NULL;
    }
    return filter_load(&plan->filter) < 0 ? "load the syscall filter" : NULL;
}

static int launch_command(void *context)
{
    struct launch *launch = context;
    const char *const *variables = launch->plan->variables.items;
    launch->failed_step = confine(launch->plan, &launch->listener);
    if (!launch->failed_step) {
        syscall(SYS_execve, launch->program, launch->plan->arguments.items, variables,
                UNWATCHED_EXEC);
        if (errno == ENOEXEC) /* a script with no #! line, as execvp has it */
            syscall(SYS_execve, "/bin/sh", launch->script_arguments, variables, UNWATCHED_EXEC);
    }
    launch->failure = errno;
    return EXIT_CANNOT_RUN;
}

static void describe_exec_failure(const struct plan *plan, const char *program,
                                  struct event *failure)
{
    const char *name = plan->arguments.items[0];
    const int cause = errno;
    const bool missing = !program || (cause == ENOENT && access(program, F_OK) < 0);
    failure->kind = EVENT_EXEC_FAILED;
    failure->status = missing || cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    errno = cause;
    if (missing && plan->hidden_program)
        error_set(&failure->error, "%s", plan->hidden_program);
    else if (missing)
        error_set(&failure->error,
                  "%s: not found in the jail; check the name, or show it with --ro", name);
    else if (cause == ENOENT)
        error_set(&failure->error, "%s: its interpreter is not in the jail; show it with --ro",
                  name);
    else if (cause == ENOSYS)
        error_set(&failure->error,
                  "%s: can't run it, as execve is not allowed; add --allow-syscall execve", name);
    else
        error_set_errno(&failure->error, "%s: can't run it", name);
}

pid_t spawn_command(const struct plan *plan, int *listener, struct event *failure)
{
    const struct strings *arguments = &plan->arguments;
    struct launch launch = {.plan = plan,
                            .program = find_program(plan->arena, arguments->items[0],
                                                    environment_get(&plan->variables, "PATH")),
                            .listener = -1};
    if (!launch.program) {
        describe_exec_failure(plan, NULL, failure);
        return -1;
    }
    launch.script_arguments = arena_alloc(plan->arena, (arguments->count + 2) * sizeof(char *));
    memcpy(launch.script_arguments + 1, arguments->items, arguments->count * sizeof(char *));
    launch.script_arguments[0] = "/bin/sh";
    launch.script_arguments[1] = launch.program;

    alignas(16) char stack[LAUNCH_STACK_SIZE];
    const pid_t pid = clone(launch_command, stack + sizeof stack,
                            CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, &launch);
    *listener = launch.listener;
    if (pid >= 0 && !launch.failure)
        return pid;
    if (pid >= 0) {
        waitpid(pid, NULL, 0);
        errno = launch.failure;
    }
    failure->kind = EVENT_SETUP_FAILED;
    if (pid < 0 || launch.failed_step)
        error_set_errno(&failure->error, "can't %s",
                        pid < 0 ? "start the command" : launch.failed_step);
    else
        describe_exec_failure(plan, launch.program, failure);
    return -1;
}
