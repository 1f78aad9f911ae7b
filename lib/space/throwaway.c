#include "lib/space/throwaway.h"

#include "lib/base/path.h"
#include "lib/jail/build_root.h"
#include "lib/jail/identity.h"

/* The mount points that we made in the overlay are no change of the command's. */
static void remove_stubs(const struct mount_table *table, const struct step *overlay, int upper)
{
    struct arena *arena = table->folders->arena;
    for (size_t i = table->count; i-- > 1;) {
        const struct step *step = table->items[i];
        if (step->cover != overlay || !step->stub)
            continue;
        bool is_file = step->is_file;
        for (const char *path = step->dest; path_below(step->stub, path);
             path = path_parent(arena, path), is_file = false) {
            const char *above = path_below(overlay->dest, path_parent(arena, path));
            AUTO_CLOSE const int folder = open_folder(upper, above[0] ? above : ".");
            if (folder < 0 || unlinkat(folder, path_name(path), is_file ? 0 : AT_REMOVEDIR) < 0)
                break;
        }
    }
}

static int count(const struct mount_table *table, int scratch, struct change_counts *counts)
{
    const struct step *overlay = table->workspace;
    const char *path = arena_printf(table->folders->arena, "%s/%s/upper",
                                    table->layers ? table->layers : SCRATCH_LAYERS, overlay->layer);
    AUTO_CLOSE const int upper = open_folder(scratch, path);
    AUTO_CLOSE const int host = upper < 0 ? -1 : open_folder(AT_FDCWD, overlay->source);
    if (host < 0)
        return -1;
    remove_stubs(table, overlay, upper);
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
