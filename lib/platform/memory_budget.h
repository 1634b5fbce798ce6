/* How much memory the boot code reserves for the kernel. */
#pragma once

#include "lib/base.h"

/* The most that the kernel allocates for a CPU that the MADT lists and `cpus=` does not select */
constexpr uint64_t MEMORY_PER_LISTED_CPU = 1024;

struct memory_budget {
    uint64_t preferred_size, minimum_size; /* in bytes, and whole pages */
};

/* `selected_cpus` are those of the `listed_cpus` that are started, the boot CPU included. */
static inline struct memory_budget get_memory_budget(uint32_t listed_cpus, uint32_t selected_cpus)
{
    const uint64_t table_size = round_up(listed_cpus * MEMORY_PER_LISTED_CPU, PAGE_SIZE);
    return (struct memory_budget){.preferred_size = table_size + (16ULL << 20) + selected_cpus * (3ULL << 20),
                                  .minimum_size = table_size + (4ULL << 20) + selected_cpus * (512ULL << 10)};
}
