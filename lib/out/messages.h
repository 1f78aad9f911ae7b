/* Lines for people, on stderr. */
#pragma once

#include "lib/jail/plan.h"
#include "lib/watch/outcome.h"

void say_plan(const struct plan *plan);
void say_outcome(const struct plan *plan, const struct outcome *outcome);
