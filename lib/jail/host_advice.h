/* Why a host refuses namespaces, and what to do about it. */
#pragma once

#include "lib/base/arena.h"

/* The fix for a clone that failed with `number`. */
const char *namespace_advice(struct arena *arena, int number);
/* The fix, if AppArmor is what takes the rights out of new user namespaces. Else NULL. */
const char *apparmor_advice(void);
