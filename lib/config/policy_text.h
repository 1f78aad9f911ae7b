/* A policy, written out as a profile that loads back to the same policy. */
#pragma once

#include "policy.h"

void print_policy(struct buffer *out, const struct policy *policy);
