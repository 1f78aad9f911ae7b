/* From a profile's bytes to its settings, as typed. */
#pragma once

#include "policy.h"

enum {
    PROFILE_SIZE_LIMIT = 1024 * 1024,
    PROFILE_LINE_LIMIT = 4096
};

struct setting {
    enum key_id key;
    const char *text;
    struct origin origin;
};

struct settings {
    struct setting *items;
    size_t count;
};

/* `file` names the profile in messages, and must outlive the settings. */
int read_settings(struct arena *arena, const char *file, const char *bytes, size_t length,
                  struct settings *settings, struct error *error);
