/* Writing a space's changes to the host. */
#pragma once

#include "lib/space/apply_plan.h"

/* Returns the number of conflicts, with which nothing is written; or -1. */
int64_t apply_changes(const struct space *space, const struct layers *layers,
                      struct apply_plan *plan, struct progress *progress, struct error *error);
