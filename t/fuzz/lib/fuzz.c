#include "t/fuzz/lib/fuzz.h"

void broken(const char *file, int line, const char *claim)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, claim);
    abort();
}

char *exact_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        out_of_memory();
    return text;
}

void free_text(char **text)
{
    free(*text);
}

struct strings split_words(struct arena *arena, const uint8_t *data, size_t size)
{
    struct strings words = {0};
    const char *text = arena_copy(arena, (const char *)data, size);
    for (const char *word = text; word <= text + size; word += strlen(word) + 1)
        LIST_ADD(arena, &words, word);
    return words;
}

void refill_file(int fd, const uint8_t *data, size_t size)
{
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size);
    REQUIRE(ftruncate(fd, (off_t)size) == 0);
}

void use_fixed_environment(void)
{
    static char *variables[] = {"HOME=/home/ann", "ODD=a \"b\" #c:/d", NULL};
    environ = variables;
}
