#include "lib/cmd/commands.h"
#include "lib/space/staging.h"

int command_discard(struct arena *arena, const struct options *options)
{
    struct space space;
    struct error error;
    if (open_space_to_change(arena, options->given[OPTION_SPACE], &space, &error) < 0)
        return refuse(&error);
    AUTO_CLOSE const int host = open_folder(AT_FDCWD, space.folder);
    if (host >= 0)
        staging_remove(&space, host);
    return space_discard(&space, &error) < 0 ? refuse(&error) : EXIT_SUCCESS;
}
