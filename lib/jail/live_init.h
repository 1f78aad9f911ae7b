/*
 * pid 1 of a live jail. For each command it forks an usher, which is to that command what pid 1 is
 * to a fresh one. So nothing ever enters the jail from outside with more rights than those in it.
 */
#pragma once

#include "lib/jail/plan.h"

/* Returns when the keeper has gone, or when all has ended after its order to terminate. */
void live_init_run(const struct plan *plan, int channel, int proc);
