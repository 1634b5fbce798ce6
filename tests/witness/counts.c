/* Exact counts in user mode: twice the iterations of a loop add exactly its instructions and branches. */
#include "tests/witness/witness.h"

#define ATTEMPTS 30

static void spin(uint64_t iterations)
{
    __asm__ volatile("1: dec %0; nop; jnz 1b" : "+r"(iterations));
}

static uint64_t count(const struct event *event, uint64_t iterations)
{
    uint64_t before = event_count(event);
    event_run(event, spin, iterations);
    return event_count(event) - before;
}

/* AMD counts an interrupt as an instruction and as a branch, so a run that had one is repeated. */
static bool counts_exactly(const char *name, uint64_t config, uint64_t iterations, uint64_t each)
{
    struct event event =
        event_open((struct perf_event_attr){.type = PERF_TYPE_HARDWARE, .config = config, .exclude_kernel = 1}, NULL);
    uint64_t least[2] = {UINT64_MAX, UINT64_MAX}, attempt = 0;
    do {
        for (uint32_t i = 0; i < 2; i++) {
            uint64_t counted = count(&event, iterations << i);
            least[i] = MIN(least[i], counted);
        }
    } while (least[1] - least[0] != iterations * each && ++attempt < ATTEMPTS);
    event_close(&event);
    return expect_equal(name, iterations * each, least[1] - least[0]);
}

bool check_counts(uint64_t iterations)
{
    return counts_exactly("instructions", PERF_COUNT_HW_INSTRUCTIONS, iterations, 3) &&
           counts_exactly("branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, iterations, 1);
}
