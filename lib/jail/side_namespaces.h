/*
 * A network namespace takes as long to create as all the mounts do. So a short-lived child of
 * pid 1 makes it, and the IPC one, on another core meanwhile, and pid 1 then joins them.
 */
#pragma once

#include "lib/base/error.h"

#include <stdalign.h>

struct side_namespaces {
    bool with_network;
    pid_t maker;
    int proc; /* the host's, which outlasts the switch of root */
    int network;
    int ipc;
    const char *failed_step;
    int failure;
    alignas(16) char stack[32 * 1024];
};

int side_namespaces_start(struct side_namespaces *side, bool with_network, struct error *error);
int side_namespaces_join(struct side_namespaces *side, struct error *error);
