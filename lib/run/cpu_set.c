#include "lib/run/cpu_set.h"

#define RANGES_SHOWN 24

void cpu_set_add(struct cpu_set *set, uint32_t index)
{
    if (index < CPU_SET_LIMIT)
        set->words[index / 64] |= BIT(index % 64);
}

static bool cpu_set_has(const struct cpu_set *set, uint32_t index)
{
    return index < CPU_SET_LIMIT && set->words[index / 64] & BIT(index % 64);
}

void cpu_set_merge(struct cpu_set *set, const struct cpu_set *other)
{
    for (uint32_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
}

uint32_t cpu_set_count(const struct cpu_set *set)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < COUNT_OF(set->words); i++)
        count += count_bits(set->words[i]);
    return count;
}

void cpu_set_spell(const struct cpu_set *set, struct text *text)
{
    uint32_t ranges = 0;
    for (uint32_t index = 0; index < CPU_SET_LIMIT; index++) {
        if (!cpu_set_has(set, index))
            continue;
        if (ranges == RANGES_SHOWN) {
            text_add(text, ",...");
            return;
        }
        uint32_t first = index;
        while (cpu_set_has(set, index + 1))
            index++;
        text_add(text, "%s%u", ranges++ ? "," : "", first);
        if (index > first)
            text_add(text, "-%u", index);
    }
}
