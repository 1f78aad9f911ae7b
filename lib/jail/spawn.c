#include "lib/jail/spawn.h"

#include "lib/base/path.h"
#include "lib/jail/environment.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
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

static const char *find_program(const struct plan *plan)
{
    const char *name = plan->arguments.items[0];
    if (strchr(name, '/'))
        return name;
    const char *search = environment_get(&plan->variables, "PATH");
    const char *not_executable = NULL;
    char *rest = arena_text(plan->arena, search ? search : FALLBACK_PATH);
    for (const char *folder; name[0] && (folder = strsep(&rest, ":"));) {
        const char *path = path_join(plan->arena, folder[0] ? folder : ".", name);
        struct stat status;
        if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
            continue;
        if (access(path, X_OK) == 0)
            return path;
        not_executable = not_executable ? not_executable : path;
    }
    return not_executable;
}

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
    if (reset_signals() < 0)
        return "reset the signals";
    if (limits_set_rlimits(&plan->limits) < 0)
        return "set the resource limits";
    if (plan->notifying_filter.length) {
        *listener = filter_load_with_listener(&plan->notifying_filter);
        /* Something around us may have the one listener, or open-files may leave no room. */
        if (*listener >= 0 || (errno != EBUSY && errno != EMFILE))
            return *listener < 0 ? "load the syscall filter" : NULL;
    }
    return filter_load(&plan->filter) < 0 ? "load the syscall filter" : NULL;
}

static int launch_command(void *context)
{
    struct launch *launch = context;
    char *const *variables = (char *const *)launch->plan->variables.items;
    launch->failed_step = confine(launch->plan, &launch->listener);
    if (!launch->failed_step) {
        execve(launch->program, (char *const *)launch->plan->arguments.items, variables);
        if (errno == ENOEXEC) /* a script with no #! line, as execvp has it */
            execve("/bin/sh", (char *const *)launch->script_arguments, variables);
    }
    launch->failure = errno;
    return EXIT_CANNOT_RUN;
}

static void describe_exec_failure(const char *name, const char *program, struct event *failure)
{
    const int cause = errno;
    const bool missing = !program || (cause == ENOENT && access(program, F_OK) < 0);
    failure->kind = EVENT_EXEC_FAILED;
    failure->status = missing || cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    errno = cause;
    if (missing)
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
    struct launch launch = {.plan = plan, .program = find_program(plan), .listener = -1};
    if (!launch.program) {
        describe_exec_failure(arguments->items[0], NULL, failure);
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
        describe_exec_failure(arguments->items[0], launch.program, failure);
    return -1;
}
