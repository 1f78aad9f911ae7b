/* NUL-separated arguments: the command's words are untouched, and the policy survives --check. */
#include "lib/config/options.h"
#include "t/fuzz/lib/fuzz.h"
#include "t/fuzz/lib/round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    const struct strings arguments = split_words(&arena, data, size);
    struct options options;
    struct policy policy;
    struct error error = {0};
    use_fixed_environment();
    if (parse_options(&arena, (char *const *)arguments.items, &options, &error) < 0) {
        REQUIRE(error.text[0]);
        return 0;
    }
    const struct strings *words = &options.words;
    REQUIRE(words->count <= arguments.count);
    for (size_t i = 0; i < words->count && options.action == ACTION_RUN; i++)
        REQUIRE(words->items[i] == arguments.items[arguments.count - words->count + i]);
    REQUIRE(options.action >= OPTION_LIST || options.given[OPTION_SPACE]);

    options.profiles = (struct strings){0}; /* they would be read from this machine's files */
    if (load_policy(&arena, &options, &policy, &error) == 0)
        require_round_trip(&policy);
    return 0;
}
