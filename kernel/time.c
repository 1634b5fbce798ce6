/* Time, from the TSC. Readings of one CPU can be compared. */
#include "kernel/handover.h"
#include "kernel/machine.h"

uint64_t time_us(void)
{
    uint64_t ticks = rdtsc();
    return ticks / handover.tsc_per_ms * 1000 + ticks % handover.tsc_per_ms * 1000 / handover.tsc_per_ms;
}

void delay_us(uint64_t microseconds)
{
    for (uint64_t start = time_us(); time_us() - start < microseconds;)
        __builtin_ia32_pause();
}
