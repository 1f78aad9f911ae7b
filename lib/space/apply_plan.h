/* Deciding what an --apply will write. */
#pragma once

#include "lib/space/base.h"

enum fate {
    FATE_LEFT, /* not asked for, or it depends on something held back */
    FATE_APPLY,
    FATE_HELD_BACK,
    FATE_SPECIAL, /* a fifo, socket or device */
    FATE_CONFLICT,
};

struct entry {
    const char *path;
    uint32_t old_mode;
    uint32_t new_mode;
    enum change_kind kind;
    enum fate fate;
    bool implied;
    bool replaces;
    bool in_opaque;
};

/* In the order of walk_changes, unchanged entries included. */
struct apply_plan {
    struct entry *items;
    size_t count;
    struct base base;
    bool force;
};

/* `paths` are relative to the current folder or to the space's. With none, all is chosen. */
int apply_plan_make(const struct space *space, const struct layers *layers,
                    const struct strings *paths, struct apply_plan *plan, struct error *error);
/* Looks at the host as it is now. Returns how many entries it marked as conflicts, or -1. */
int64_t apply_plan_find_conflicts(const struct layers *layers, struct apply_plan *plan,
                                  struct error *error);

static inline bool is_to_be_written(const struct entry *entry)
{
    return entry->fate == FATE_APPLY && entry->kind != CHANGE_NONE;
}
