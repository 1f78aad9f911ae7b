/* flags and profiles -> policy -> plan -> jail -> outcome -> report */
#include "lib/cmd/commands.h"
#include "lib/net/front.h"
#include "lib/out/destination.h"
#include "lib/out/messages.h"
#include "lib/out/report.h"
#include "lib/out/say.h"
#include "lib/space/session.h"
#include "lib/watch/supervisor.h"

#include <signal.h>
#include <sys/auxv.h>

static command *const commands[OPTION_COUNT] = {
    [OPTION_STATUS] = command_status, [OPTION_DIFF] = command_diff,
    [OPTION_APPLY] = command_apply,   [OPTION_DISCARD] = command_discard,
    [OPTION_FORK] = command_fork,     [OPTION_LIST] = command_list,
    [OPTION_CHECK] = command_check,   [OPTION_DOCTOR] = command_doctor,
    [OPTION_HELP] = command_help,     [OPTION_VERSION] = command_version,
};

static int prepare(const struct options *options, struct plan *plan, struct destination *report,
                   struct error *error)
{
    struct policy *policy = arena_alloc(plan->arena, sizeof *policy);
    const char *space = options->given[OPTION_SPACE];
    if (load_policy(plan->arena, options, policy, error) < 0 ||
        (space && session_check_policy(policy, error) < 0) ||
        plan_start(plan, options, policy, error) < 0 ||
        destination_open(report, &plan->folders, error) < 0 ||
        (space && session_begin(plan, space, error) < 0))
        return -1;
    if (report->exposed_path)
        LIST_ADD(plan->arena, &plan->mounts.own_files, report->exposed_path);
    if (plan_finish(plan, policy, error) < 0)
        return -1;
    for (size_t i = 0; i < plan->notices.count && !plan->quiet; i++)
        say("%s", plan->notices.items[i]);
    if (options->given[OPTION_VERBOSE])
        say_plan(plan);
    return 0;
}

static int write_report(struct destination *report, const struct plan *plan,
                        const struct outcome *outcome)
{
    AUTO_BUFFER struct buffer json = {0};
    struct error error;
    if (!report->name)
        return 0;
    print_report(&json, plan, outcome);
    if (destination_open(report, &plan->folders, &error) == 0 &&
        destination_write(report, &json, &error) == 0)
        return 0;
    if (outcome->verdict != VERDICT_SETUP_FAILED)
        say("%s", error.text);
    return -1;
}

/* A shell stops its loop only if the child itself dies of the interrupt. */
static void die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

/* `usage_error` is NULL unless the command line was bad, which gets its report like any failure. */
static int run(struct arena *arena, const struct options *options, const struct error *usage_error)
{
    struct destination report = {.name = options->given[OPTION_REPORT], .fd = -1};
    struct outcome outcome = {0};
    struct error error;
    struct plan plan;
    plan_init(&plan, arena, options);
    if (!usage_error && prepare(options, &plan, &report, &error) == 0)
        supervise(&plan, &outcome);
    else
        outcome_failed(&outcome, VERDICT_SETUP_FAILED, EXIT_SETUP_FAILED,
                       usage_error ? usage_error : &error);
    plan_release(&plan);
    if (plan.space &&
        !(outcome.changes_known = session_record(&plan, &outcome.changes, &error) == 0))
        say("%s", error.text);

    say_outcome(&plan, &outcome);
    if (write_report(&report, &plan, &outcome) < 0)
        return EXIT_SETUP_FAILED;
    if (outcome.verdict == VERDICT_SIGNALED && outcome.signal == SIGINT)
        die_of_interrupt();
    return outcome.exit_code;
}

int main(int count, char **arguments)
{
    AUTO_ARENA struct arena arena = {0};
    struct options options;
    struct error error;
    if (getauxval(AT_SECURE)) {
        error_set(&error, "won't run setuid, setgid or with file capabilities; remove them");
        return refuse_usage(&error);
    }
    if (count == 2 && same(arguments[1], FRONT_FLAG))
        return front_main();
    if (streams_fill_closed(&error) < 0)
        return refuse_usage(&error);
    const bool bad_usage = parse_options(&arena, arguments + (count > 0), &options, &error) < 0;
    if (options.action == ACTION_RUN)
        return run(&arena, &options, bad_usage ? &error : NULL);
    const char *space = options.given[OPTION_SPACE];
    return bad_usage || (space && check_space_name(space, &error) < 0)
               ? refuse_usage(&error)
               : commands[options.action](&arena, &options);
}
