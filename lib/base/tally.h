/* Counts by name, in bounded memory. */
#pragma once

#include "lib/base/arena.h"

enum {
    MOST_TALLIES = 256
};

struct tally {
    const char *kind;
    const char *name;
    uint64_t count;
    uint64_t rank;
    uint64_t sent;
    uint64_t received;
};

struct tallies {
    struct tally *items;
    size_t count;
};

#define TALLY_OTHERS "(others)"

/* Counts one more, and returns its entry. Past the limit, new names share one. */
struct tally *tally_add(struct arena *arena, struct tallies *tallies, const char *kind,
                        const char *name);
