/* The promise of --check: what it prints loads back to the same policy. */
#pragma once

#include "policy.h"

/* The default profile, then this one. Its `extends` lines are left out, since they read files. */
int load_profile_text(struct arena *arena, const char *bytes, size_t length, struct policy *policy,
                      struct error *error);
void require_round_trip(const struct policy *policy);
