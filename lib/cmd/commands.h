/* What spacerun does in place of a run. Each returns the exit status, having said what is wrong. */
#pragma once

#include "lib/config/options.h"

typedef int command(struct arena *arena, const struct options *options);

command command_check;
command command_doctor;
command command_help;
command command_version;

/* Says the error, and returns the status for it. */
int refuse_usage(const struct error *error);
/* Prints `out`, and returns the status for that. */
int finish_printing(struct buffer *out);
