#include "lib/base/error.h"

#include <stdarg.h>

/* Text that is too long loses its middle: the end holds the cause and the fix. */
static void store(struct error *error, const char *before, const char *format, va_list arguments,
                  const char *after) __attribute__((format(printf, 3, 0)));

static void store(struct error *error, const char *before, const char *format, va_list arguments,
                  const char *after)
{
    char *middle = NULL;
    char *whole = NULL;
    if (vasprintf(&middle, format, arguments) < 0)
        middle = NULL;
    if (!middle || asprintf(&whole, "%s%s%s", before, middle, after) < 0)
        whole = NULL;

    const char *text = whole ? whole : "out of memory";
    const size_t length = strlen(text);
    const size_t half = sizeof error->text / 2 - 4;
    if (length < sizeof error->text)
        memcpy(error->text, text, length + 1);
    else
        snprintf(error->text, sizeof error->text, "%.*s...%.*s", (int)half, text, (int)half,
                 text + length - half);
    free(middle);
    free(whole);
}

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->number = 0;
    store(error, "", format, arguments, "");
    va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    char cause[128];
    error->number = errno;
    snprintf(cause, sizeof cause, ": %s", strerror(error->number));

    va_list arguments;
    va_start(arguments, format);
    store(error, "", format, arguments, cause);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(error, "", format, arguments, error->text);
    va_end(arguments);
}

void error_append(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(error, error->text, format, arguments, "");
    va_end(arguments);
}

void out_of_memory(void)
{
    fputs("spacerun: out of memory\n", stderr);
    _exit(EXIT_SETUP_FAILED);
}

void *must_realloc(void *memory, size_t size)
{
    void *resized = realloc(memory, size ? size : 1);
    if (!resized)
        out_of_memory();
    return resized;
}
