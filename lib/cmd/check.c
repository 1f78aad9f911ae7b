#include "lib/cmd/commands.h"
#include "lib/config/policy_text.h"

int command_check(struct arena *arena, const struct options *options)
{
    struct policy policy;
    struct error error;
    AUTO_BUFFER struct buffer out = {0};
    if (load_policy(arena, options, &policy, &error) < 0)
        return refuse_usage(&error);
    print_policy(&out, &policy);
    return finish_printing(&out);
}
