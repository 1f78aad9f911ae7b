/* Starting the command, from pid 1. */
#pragma once

#include "lib/jail/channel.h"
#include "lib/jail/plan.h"

/* Returns the command's pid, and its filter's listener or -1. On failure it returns -1 and fills in
 * `failure`. */
pid_t spawn_command(const struct plan *plan, int *listener, struct event *failure);
