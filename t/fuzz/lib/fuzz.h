/* What every fuzz target needs. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void broken(const char *file, int line, const char *claim);
#define REQUIRE(claim) ((claim) ? (void)0 : broken(__FILE__, __LINE__, #claim))

/* The input up to its first NUL, in a block of just that size, so that ASan sees an overrun. */
char *exact_text(const uint8_t *data, size_t size) __attribute__((returns_nonnull));
void free_text(char **text);
#define AUTO_TEXT __attribute__((cleanup(free_text)))

/* The NUL-separated words of the input. An empty word counts. */
struct strings split_words(struct arena *arena, const uint8_t *data, size_t size);
/* Makes `fd`, a regular file, hold just the input, ready to be read. */
void refill_file(int fd, const uint8_t *data, size_t size);
/* So that a result depends on the input alone. */
void use_fixed_environment(void);
