/*
 * The front: the process that reads the command's network bytes. It is a fresh exec, so it holds
 * none of the caller's secrets, and it can open no file and make no connection.
 */
#pragma once

#define FRONT_FLAG "--internal-proxy"

/* Its standard input is the channel to the supervisor. Returns the exit status. */
int front_main(void);
