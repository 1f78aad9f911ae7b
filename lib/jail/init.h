/* pid 1 of a jail that is set up: it starts the command, passes signals on, and reaps. */
#pragma once

#include "lib/jail/channel.h"
#include "lib/jail/plan.h"

/* Returns when no other process is left in the jail. SIGCHLD must be blocked. */
void init_run(const struct plan *plan, int channel, int proc, struct event *ending);
