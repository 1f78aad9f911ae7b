#include "lib/base/tally.h"

struct tally *tally_add(struct arena *arena, struct tallies *tallies, const char *kind,
                        const char *name)
{
    size_t i = 0;
    while (i < tallies->count && i < MOST_TALLIES &&
           !(same(tallies->items[i].name, name) && same(tallies->items[i].kind, kind)))
        i++;
    if (i == tallies->count)
        LIST_ADD(arena, tallies,
                 (struct tally){.kind = kind,
                                .name = i < MOST_TALLIES ? arena_text(arena, name) : TALLY_OTHERS});
    tallies->items[i].count++;
    return &tallies->items[i];
}
