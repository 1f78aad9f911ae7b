/*
 * Overlayfs does not remember what a change was made on top of. The base does: for each path in the
 * upper layer, how the host's file stood when the space first had that path.
 */
#pragma once

#include "lib/space/changes.h"
#include "lib/space/store.h"

/* Of a folder that --apply has made and not yet filled. It is one that nobody would choose. */
#define UNFINISHED_FOLDER_MODE (S_ISVTX | S_IRWXU)

struct base_record {
    const char *path;
    uint32_t flags;
    uint32_t mode; /* 0 if the host had nothing there */
    uint64_t inode;
    uint64_t size;
    uint64_t changed_at;
};

/* In order of path. */
struct base {
    struct base_record *items;
    size_t count;
};

int base_load(const struct space *space, struct base *base, struct error *error);
/* Whether writing `path` would overwrite something that the command may not have seen. */
bool base_conflicts(const struct base *base, const char *path, const struct stat *host,
                    mode_t new_mode);

/* Before a mount. Returns the time that it noted, or 0 on failure. */
uint64_t base_note_mount(const struct space *space);
/* After a run or an apply: brings the base in line with the upper layer. `counts` may be NULL. */
int base_update(const struct space *space, struct change_counts *counts, struct error *error);
/*
 * Before any use of an idle space: finishes what a killed run or apply left undone, and lets host
 * edits show through copies that the command never changed.
 */
int base_settle(const struct space *space, struct error *error);

/* Walks the space's changes, with an error that names the space. */
int walk_space(const struct space *space, change_visitor *visit, void *context,
               struct error *error);
