/* --explain: sifting what the jail refused, and saying what would allow it. */
#pragma once

#include "lib/jail/channel.h"
#include "lib/jail/plan.h"
#include "lib/watch/outcome.h"

/* Keeps it if it is more than ordinary probing. */
void explain_note(const struct plan *plan, struct outcome *outcome, enum finding_kind kind,
                  const char *text);
void say_explanation(const struct plan *plan, const struct outcome *outcome);
