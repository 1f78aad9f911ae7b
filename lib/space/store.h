/* Where spaces are kept, and who may use one now. docs/store-format.md describes the files. */
#pragma once

#include "lib/base/copy.h"
#include "lib/base/error.h"

#define WORKSPACE_LAYER "workspace"
#define HOME_LAYER "home"

struct space {
    struct arena *arena;
    const char *name;
    const char *store_path; /* of all spaces */
    const char *folder;
    int store;
    int fd;       /* locked while the space's records are in use */
    int run_lock; /* locked for as long as a run lasts */
    bool busy;    /* with a run of someone else's */
};

int check_space_name(const char *name, struct error *error);
/* The sorted names of all spaces. */
int list_spaces(struct arena *arena, struct strings *names, struct error *error);

/* Opens and locks it, waiting for brief users. With a `new_folder`, a missing space is created. */
int space_open(struct arena *arena, const char *name, const char *new_folder, struct space *space,
               struct error *error);
/* The space's folder, with no lock and no check; or -1. */
int space_peek(struct arena *arena, const char *name);
/* Whether a run or a keeper has the space in that folder. */
bool space_has_run(int space);
/* Removes the files that tell of a keeper. */
void space_forget_life(int space);
int space_lock(const struct space *space);
void space_unlock(const struct space *space);
void space_close(struct space *space);
/* Fails if it is busy. Else it waits until the last run's overlay is unmounted. */
int space_require_idle(const struct space *space, struct error *error);
/* Notes the pid 1 that is about to mount it. */
int space_note_holder(const struct space *space, pid_t pid);

/* The two sides of the working folder's overlay. */
struct layers {
    int upper;
    int host;
};
int space_open_layers(const struct space *space, struct layers *layers, struct error *error);
void layers_close(struct layers *layers);
#define AUTO_LAYERS __attribute__((cleanup(layers_close)))

/* A note is a short text that is written whole or not at all. */
const char *space_note(const struct space *space, const char *name);
int space_set_note(const struct space *space, const char *name, const char *text);
int space_drop_note(const struct space *space, const char *name);

int space_discard(const struct space *space, struct error *error);
int space_fork(const struct space *space, const char *new_name, struct progress *progress,
               struct error *error);
