#include "tests/witness/witness.h"

#define WORDS_PER_LINE 8U
#define PAGES          96U /* more than a first-level TLB has */

static _Alignas(PAGE_SIZE) uint64_t pages[PAGES][PAGE_SIZE / sizeof(uint64_t)];

void stir_memory(uint64_t rounds)
{
    for (uint64_t i = 0; i < rounds * PAGES; i++) {
        /* The first words of all pages crowd a few sets of the L1. */
        volatile uint64_t *word = pages[i % PAGES], *flushed = word + WORDS_PER_LINE;
        (void)*word;
        *word = *word + 1;
        __builtin_ia32_clflush((const void *)flushed);
        (void)*flushed;
        if (i % 4 == 0)
            __atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
    }
}
