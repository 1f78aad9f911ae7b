/* The limits of one run, and what enforces each. */
#pragma once

#include "lib/base/units.h"
#include "policy.h"

enum enforcer {
    NOT_ENFORCED,
    BY_RLIMIT,
    BY_SUPERVISOR,
};

struct limit {
    uint64_t value;
    enum enforcer by;
};

/* Indexed by key. */
struct limits {
    struct limit of[KEY_COUNT];
};

int limits_plan(struct limits *limits, const struct policy *policy, struct error *error);
/* In the command's process. Returns -1 and sets errno on failure. */
int limits_set_rlimits(const struct limits *limits);

const char *enforcer_name(enum enforcer enforcer);
/* Its value is in billionths: of a second, say. */
bool limit_is_fractional(enum key_id key);
struct unit_text limit_text(const struct limits *limits, enum key_id key);
