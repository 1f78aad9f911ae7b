#include "lib/cmd/commands.h"
#include "lib/out/progress.h"

int command_fork(struct arena *arena, const struct options *options)
{
    const char *new_name = options->given[OPTION_FORK];
    struct space space;
    struct error error;
    if (check_space_name(new_name, &error) < 0)
        return refuse_usage(&error);
    if (open_space_to_change(arena, options->given[OPTION_SPACE], &space, &error) < 0)
        return refuse(&error);
    struct progress progress = progress_start("copying", options->given[OPTION_QUIET]);
    const int result = space_fork(&space, new_name, &progress, &error);
    progress_end(&progress);
    return result < 0 ? refuse(&error) : EXIT_SUCCESS;
}
