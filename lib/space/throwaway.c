#include "lib/space/throwaway.h"

#include "lib/base/path.h"
#include "lib/jail/build_root.h"
#include "lib/jail/identity.h"

static int open_upper(const struct mount_table *table, const struct step *overlay, int scratch)
{
    return open_folder(scratch, arena_printf(table->folders->arena, "%s/%s/upper",
                                             table->layers ? table->layers : SCRATCH_LAYERS,
                                             overlay->layer));
}

static void remove_stub(const struct mount_table *table, const struct step *step, int upper)
{
    struct arena *arena = table->folders->arena;
    AUTO_SEEKER struct seeker seeker = seeker_at(upper);
    for (const char *path = step->dest; path_below(step->stub, path);
         path = path_parent(arena, path)) {
        struct stat status;
        const int folder = seek_parent(&seeker, path_below(step->cover->dest, path));
        /* A space may hold a real file there, from an earlier run. */
        if (folder < 0 || fstatat(folder, path_name(path), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            (!S_ISDIR(status.st_mode) && status.st_size) ||
            unlinkat(folder, path_name(path), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) < 0)
            return;
    }
}

void remove_stubs(const struct mount_table *table, int scratch)
{
    for (size_t i = table->count; i-- > 1;) {
        const struct step *step = table->items[i];
        AUTO_CLOSE const int upper = step->stub && step->cover == table->workspace
                                         ? open_upper(table, step->cover, scratch)
                                         : -1;
        if (upper >= 0)
            remove_stub(table, step, upper);
    }
}

static int count(const struct mount_table *table, int scratch, struct change_counts *counts)
{
    AUTO_CLOSE const int upper = open_upper(table, table->workspace, scratch);
    AUTO_CLOSE const int host = upper < 0 ? -1 : open_folder(AT_FDCWD, table->workspace->source);
    if (host < 0)
        return -1;
    remove_stubs(table, scratch);
    *counts = (struct change_counts){0};
    return walk_changes(upper, host, count_change, counts);
}

int count_throwaway_changes(const struct mount_table *table, int scratch,
                            struct change_counts *counts)
{
    struct error unused;
    if (!table->workspace || table->workspace->kind != STEP_OVERLAY)
        return -1;
    if (count(table, scratch, counts) == 0)
        return 0;
    return errno == EACCES && override_own_file_modes(&unused) == 0 ? count(table, scratch, counts)
                                                                    : -1;
}
