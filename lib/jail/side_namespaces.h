/*
 * A network namespace takes as long to create as all the mounts do. So a short-lived child of
 * pid 1 makes it, and the IPC one, on another core meanwhile, and pid 1 then joins them.
 */
#pragma once

#include "lib/base/error.h"

#include <stdalign.h>

struct side_namespaces {
    bool with_network;
    int go_ahead; /* an eventfd, for the errand; -1 if there is none */
    int (*errand)(const void *context);
    const void *context;
    pid_t maker;
    int proc; /* the host's, which outlasts the switch of root */
    int network;
    int ipc;
    const char *failed_step;
    int failure;
    alignas(16) char stack[32 * 1024];
};

/* `errand` may be NULL. It may only make system calls, and runs after side_namespaces_go_ahead. */
int side_namespaces_start(struct side_namespaces *side, bool with_network,
                          int (*errand)(const void *context), const void *context,
                          struct error *error);
int side_namespaces_go_ahead(const struct side_namespaces *side);
int side_namespaces_join(struct side_namespaces *side, struct error *error);
