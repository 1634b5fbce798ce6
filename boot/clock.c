/* Times the TSC. CPUID gives its rate on some Intel parts only, and recent chipsets have no PIT. */
#include "boot/boot.h"

#include "kernel/port.h"
#include "kernel/x86.h"

#define WAIT_MS         4
#define TRIES           3
#define SLOWEST_PER_MS  100000ULL
#define FASTEST_PER_MS  20000000ULL
#define GUESS_PER_MS    3000000
#define PM_TIMER_PER_MS 3580
#define PM_TIMER_BITS   0xffffffU

static void wait_by_firmware(void)
{
    firmware->BootServices->Stall(WAIT_MS * 1000);
}

static void wait_by_pm_timer(void)
{
    uint16_t port = handover.fadt.timer_port;
    uint64_t give_up = rdtsc() + 2 * WAIT_MS * FASTEST_PER_MS;
    uint32_t start = port_read32(port);
    while (((port_read32(port) - start) & PM_TIMER_BITS) < WAIT_MS * PM_TIMER_PER_MS && rdtsc() < give_up)
        continue;
}

/* Interrupts and SMIs only lengthen a wait, so the shortest counts. Gives 0 for a rate that cannot be true. */
static uint64_t ticks_per_ms(void (*wait)(void))
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t start = rdtsc();
        wait();
        uint64_t rate = (rdtsc() - start) / WAIT_MS;
        least = MIN(least, rate);
    }
    return least >= SLOWEST_PER_MS && least <= FASTEST_PER_MS ? least : 0;
}

void boot_time_tsc(void)
{
    handover.tsc_per_ms = ticks_per_ms(wait_by_firmware);
    if (!handover.tsc_per_ms && handover.fadt.timer_port)
        handover.tsc_per_ms = ticks_per_ms(wait_by_pm_timer);
    if (!handover.tsc_per_ms) {
        handover.tsc_per_ms = GUESS_PER_MS;
        notice("the TSC could not be timed, so times assume %u MHz", GUESS_PER_MS / 1000);
    }
}
