/* One change, as part of a patch that git apply accepts. */
#pragma once

#include "lib/base/error.h"
#include "lib/space/changes.h"

/* What a patch can't hold becomes a line of prose, which git passes over. */
int print_patch(struct buffer *out, const struct change *change, struct error *error);
/* Adds `prefix` and `path`, in C's quotes if they need them, as git does. */
void print_path(struct buffer *out, const char *prefix, const char *path);
