/* One connection in the front: the sockets around a dialogue. */
#pragma once

#include "lib/net/dialogue.h"
#include "lib/net/flow.h"

struct connection {
    int client; /* -1 in a free slot */
    int server; /* -1 until it is dialled */
    struct dialogue dialogue;
    struct flow up; /* from the client */
    struct flow down;
    bool was_reset; /* by one end, which the other must not take for a clean finish */
};

enum connection_state {
    CONNECTION_OVER,
    CONNECTION_WAITING,
    CONNECTION_HAS_MORE,
};

/* Does all that can be done without blocking. */
enum connection_state connection_advance(struct connection *connection, struct pipe_pool *pool);
void connection_close(struct connection *connection);
