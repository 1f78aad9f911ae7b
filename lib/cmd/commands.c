#include "lib/cmd/commands.h"

#include "lib/out/say.h"

int refuse_usage(const struct error *error)
{
    say("%s", error->text);
    return EXIT_SETUP_FAILED;
}

int finish_printing(struct buffer *out)
{
    return print_buffer(out) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
