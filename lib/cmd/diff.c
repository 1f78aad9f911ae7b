#include "lib/base/text.h"
#include "lib/cmd/commands.h"
#include "lib/out/say.h"
#include "lib/space/patch.h"

struct differ {
    bool on_terminal;
    bool in_colour;
    bool failed;
};

static const char *colour_of(const char *line, bool *in_hunk)
{
    if (starts_with(line, "@@ ") || starts_with(line, "diff "))
        *in_hunk = line[0] == '@';
    if (!*in_hunk)
        return "\033[1m";
    return line[0] == '@'   ? "\033[36m"
           : line[0] == '+' ? "\033[32m"
           : line[0] == '-' ? "\033[31m"
                            : NULL;
}

/* A file's content could otherwise move the cursor, and hide a part of the patch. */
static void dress_for_terminal(struct buffer *out, char *patch, bool in_colour)
{
    bool in_hunk = false;
    for (char *line; (line = strsep(&patch, "\n")) && patch;) {
        const char *colour = in_colour ? colour_of(line, &in_hunk) : NULL;
        buffer_add_text(out, colour ? colour : "");
        for (const char *piece; (piece = strsep(&line, "\t"));) {
            buffer_add_escaped(out, piece, "");
            buffer_add_text(out, line ? "\t" : "");
        }
        buffer_add_text(out, colour ? "\033[m\n" : "\n");
    }
}

static int show_change(void *context, const struct change *change)
{
    struct differ *differ = context;
    AUTO_BUFFER struct buffer patch = {0};
    AUTO_BUFFER struct buffer dressed = {0};
    struct error error;
    differ->failed = print_patch(&patch, change, &error) < 0;
    if (differ->failed) {
        say("%s", error.text);
        return -1;
    }
    if (differ->on_terminal)
        dress_for_terminal(&dressed, patch.data, differ->in_colour);
    differ->failed = print_buffer(differ->on_terminal ? &dressed : &patch) < 0;
    return differ->failed ? -1 : 0;
}

int command_diff(struct arena *arena, const struct options *options)
{
    const char *no_colour = getenv("NO_COLOR");
    struct differ differ = {.on_terminal = isatty(STDOUT_FILENO),
                            .in_colour = !no_colour || !no_colour[0]};
    struct space space;
    struct error error;
    if (open_space_to_read(arena, options->given[OPTION_SPACE], &space, &error) < 0 ||
        walk_space(&space, show_change, &differ, &error) < 0)
        return differ.failed ? EXIT_FAILURE : refuse(&error);
    return EXIT_SUCCESS;
}
