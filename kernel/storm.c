#include "kernel/storm.h"

#include "kernel/apic.h"
#include "kernel/processor.h"
#include "kernel/runner/runner.h"

/* An idle CPU never restarts its count, so interrupts that are this far apart on average are no storm. */
constexpr uint64_t MAX_STORM_INTERVAL_US = 100'000;
constexpr uint64_t RFLAGS_IF = BIT(9);

uint32_t storm_reset_count(void)
{
    struct processor *self = this_processor();
    const uint32_t count = __atomic_exchange_n(&self->interrupt_count, 0, __ATOMIC_RELAXED);
    return count >= STORM_INTERRUPT_COUNT ? count : 0;
}

bool storm_count_interrupt(struct trap_frame *frame)
{
    struct processor *self = this_processor();
    const uint32_t count = ++self->interrupt_count;
    /* Not at the first interrupt: handlers that measure skid must be reached in few instructions. */
    if (count == STORM_INTERRUPT_COUNT / 2)
        self->storm_midpoint_us = time_us();
    if (count < STORM_INTERRUPT_COUNT)
        return false;
    if (count == STORM_INTERRUPT_COUNT && time_us() - self->storm_midpoint_us > count / 2 * MAX_STORM_INTERVAL_US) {
        self->interrupt_count = 0;
        return false;
    }
    /* NMIs stay blocked in this handler until the next IRET, which leaves time to close the log. */
    if (count >= 2 * STORM_INTERRUPT_COUNT)
        panic(frame, "interrupt storm: %u interrupts, half of them with the PMU's LVT entries masked", count);
    apic_mask_pmu_interrupts();
    frame->rflags &= ~RFLAGS_IF;
    return true;
}
