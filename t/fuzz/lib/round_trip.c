#include "t/fuzz/lib/round_trip.h"

#include "lib/config/ini_reader.h"
#include "lib/config/policy_text.h"
#include "lib/config/profile.h"
#include "t/fuzz/lib/fuzz.h"

int load_profile_text(struct arena *arena, const char *bytes, size_t length, struct policy *policy,
                      struct error *error)
{
    struct settings settings;
    if (read_settings(arena, "input", bytes, length, &settings, error) < 0)
        return -1;
    policy_init(policy, arena);
    REQUIRE(apply_profiles(policy, &(struct strings){0}, error) == 0);
    for (size_t i = 0; i < settings.count; i++) {
        const struct setting *setting = &settings.items[i];
        if (setting->key != KEY_EXTENDS &&
            policy_set(policy, setting->key, setting->text, setting->origin, error) < 0)
            return -1;
    }
    return 0;
}

static bool same_value(const struct value *left, const struct value *right)
{
    return same(left->text, right->text) && left->number == right->number &&
           left->second == right->second && left->optional == right->optional &&
           same(left->dest ? left->dest : "", right->dest ? right->dest : "");
}

static bool same_rules(const struct rule *left, const struct rule *right)
{
    for (; left && right; left = left->next, right = right->next)
        if (!same_value(&left->value, &right->value))
            return false;
    return !left && !right;
}

static bool has_overlong_line(const char *text)
{
    for (; *text; text += strcspn(text, "\n") + 1)
        if (strcspn(text, "\n") > PROFILE_LINE_LIMIT)
            return true;
    return false;
}

void require_round_trip(const struct policy *policy)
{
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    struct policy loaded;
    struct error error;
    print_policy(&first, policy);
    if (load_profile_text(policy->arena, first.data, first.length, &loaded, &error) < 0) {
        /* Refused on purpose: a line that escapes made too long, and a missing path with ":/". */
        if (has_overlong_line(first.data) || strstr(error.text, "quote each side"))
            return;
        broken(__FILE__, __LINE__, error.text);
    }
    for (enum key_id key = 0; key < KEY_COUNT; key++)
        if (!same_rules(policy->first[key], loaded.first[key]))
            broken(__FILE__, __LINE__, arena_printf(policy->arena, "%s is kept", keys[key].name));
    print_policy(&second, &loaded);
    REQUIRE(same(first.data, second.data));
}
