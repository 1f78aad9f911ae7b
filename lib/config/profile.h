/* Finding profiles, and applying each after what it extends. */
#pragma once

#include "policy.h"

/* Applies the embedded default profile, then each of `names`. */
int apply_profiles(struct policy *policy, const struct strings *names, struct error *error);
