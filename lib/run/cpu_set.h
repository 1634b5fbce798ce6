/* Sets of CPUs, by index. */
#pragma once

#include "lib/text.h"

#define CPU_SET_LIMIT 4096U

struct cpu_set {
    uint64_t words[CPU_SET_LIMIT / 64];
};

void cpu_set_add(struct cpu_set *set, uint32_t index);
void cpu_set_merge(struct cpu_set *set, const struct cpu_set *other);
uint32_t cpu_set_count(const struct cpu_set *set);
/* As in 0-3,8. A very long list ends in ",...". */
void cpu_set_spell(const struct cpu_set *set, struct text *text);
