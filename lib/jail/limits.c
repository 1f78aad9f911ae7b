#include "lib/jail/limits.h"

#include <sys/resource.h>

static const struct {
    enum key_id key;
    int resource;
} rlimits[] = {{KEY_FILE_SIZE, RLIMIT_FSIZE}, {KEY_OPEN_FILES, RLIMIT_NOFILE}};

static void plan_limit(struct limits *limits, const struct policy *policy, enum key_id key,
                       enum enforcer by)
{
    const uint64_t value = policy_number(policy, key);
    limits->of[key] = (struct limit){value, value == UNLIMITED ? NOT_ENFORCED : by};
}

int limits_plan(struct limits *limits, const struct policy *policy, struct error *error)
{
    plan_limit(limits, policy, KEY_TIMEOUT, BY_SUPERVISOR);
    for (size_t i = 0; i < COUNT_OF(rlimits); i++) {
        struct limit *limit = &limits->of[rlimits[i].key];
        struct rlimit callers;
        plan_limit(limits, policy, rlimits[i].key, BY_RLIMIT);
        if (limit->by == NOT_ENFORCED)
            continue;
        if (getrlimit(rlimits[i].resource, &callers) < 0)
            return fail_errno(error, "can't read the current %s limit", keys[rlimits[i].key].name);
        /* The caller's own hard limit is tighter, and can't be raised. */
        limit->value = smaller(limit->value, callers.rlim_max);
    }
    return 0;
}

int limits_set_rlimits(const struct limits *limits)
{
    for (size_t i = 0; i < COUNT_OF(rlimits); i++) {
        const struct limit *limit = &limits->of[rlimits[i].key];
        if (limit->by == BY_RLIMIT &&
            setrlimit(rlimits[i].resource, &(struct rlimit){limit->value, limit->value}) < 0)
            return -1;
    }
    return 0;
}

const char *enforcer_name(enum enforcer enforcer)
{
    static const char *const names[] = {[BY_RLIMIT] = "rlimit", [BY_SUPERVISOR] = "supervisor"};
    return names[enforcer];
}

bool limit_is_fractional(enum key_id key)
{
    return keys[key].parse == value_duration;
}

struct unit_text limit_text(const struct limits *limits, enum key_id key)
{
    const uint64_t value = limits->of[key].value;
    if (keys[key].parse == value_duration)
        return duration_text(value);
    if (keys[key].parse == value_size)
        return size_text(value);
    return decimal_text(limit_is_fractional(key) ? value : value * SECOND);
}
