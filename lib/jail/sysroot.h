/* What every jail has: system folders, a part of /etc, /proc, /dev and /tmp. */
#pragma once

#include "lib/jail/identity.h"
#include "lib/jail/mount_table.h"

int sysroot_add(struct mount_table *table, const struct policy *policy,
                const struct identity *identity, struct error *error);
