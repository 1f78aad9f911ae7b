/* What --doctor tries on this host. */
#pragma once

#include "policy.h"

struct probe {
    const char *name;
    /* Sets `detail` either way. A failure reads "what is so; what to do". */
    int (*run)(struct arena *arena, enum key_id key, struct error *detail);
    enum key_id key;
    bool required;
};

/* It ends with a NULL name. */
extern const struct probe probes[];
