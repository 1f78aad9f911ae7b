/* Finding profiles, and applying each after what it extends. */
#pragma once

#include "policy.h"

int apply_default_profile(struct policy *policy, struct error *error);
int apply_profiles(struct policy *policy, const struct strings *names, struct error *error);

/* A read-only folder in every jail, which tells a nested spacerun about it. */
#define JAIL_RECORDS "/.spacerun"
bool is_inside_jail(void);
/* Where a jail keeps its copy of a profile that came from a file. */
const char *profile_copy_path(struct arena *arena, const char *name);
