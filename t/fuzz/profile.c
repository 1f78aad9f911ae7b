/* A profile is refused with its line's number, or survives --check. */
#include "t/fuzz/lib/fuzz.h"
#include "t/fuzz/lib/round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct policy policy;
    struct error error;
    use_fixed_environment();
    if (load_profile_text(&arena, (const char *)data, size, &policy, &error) == 0) {
        require_round_trip(&policy);
        return 0;
    }
    REQUIRE(starts_with(error.text, "input:"));
    const uint64_t line = strtoull(error.text + strlen("input:"), NULL, 10);
    REQUIRE(line >= 1 && line <= size);
    return 0;
}
