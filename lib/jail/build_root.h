/* Carrying out a finished mount table, in a new mount namespace. */
#pragma once

#include "lib/jail/mount_table.h"
#include "lib/jail/side_namespaces.h"

/* The folder of the scratch tmpfs that holds upper layers, unless the table names one on disk. */
#define SCRATCH_LAYERS "layers"

/* What the supervisor watches the jail through. */
struct root_handles {
    int scratch;
    int proc;
};

/* Root's jail seals some fifty entries of /proc. That is worth leaving to another core. */
bool can_seal_proc_aside(const struct mount_table *table);
int seal_proc_aside(const void *context); /* the table */

/* Builds the tree, joins the side's namespaces, and makes the tree this process's root. */
int build_root(const struct mount_table *table, struct side_namespaces *side,
               struct root_handles *handles, struct error *error);
/* A copy of the mount at `path`, attached nowhere, with MOUNT_ATTR_ flags added throughout. */
int clone_mount(int folder, const char *path, uint64_t attributes);
