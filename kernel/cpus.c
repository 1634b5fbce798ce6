/* The table of CPUs, and handing them work. A CPU with nothing to do halts. */
#include "kernel/cpus.h"

#include "kernel/apic.h"
#include "kernel/gate.h"
#include "kernel/handover.h"
#include "kernel/trap.h"
#include "lib/platform/memory_budget.h"
#include "lib/platform/topology.h"

static_assert(sizeof(struct processor) + sizeof(void *) <= MEMORY_PER_LISTED_CPU, "the pointer is in msr.c");

static struct processor *boot_processor, *others;

uint32_t cpu_count(void)
{
    return handover.madt.cpu_count;
}

bool cpu_is_used(uint32_t index)
{
    return index == 0 || options_select_cpu(&handover.options, index);
}

uint32_t cpu_count_used(void)
{
    uint32_t count = 0;
    for (uint32_t index = 0; index < cpu_count(); index++)
        count += cpu_is_used(index);
    return count;
}

struct cpu *cpu_at(uint32_t index)
{
    return index ? &others[index - 1].cpu : &boot_processor->cpu;
}

void cpus_list(struct processor *boot)
{
    boot_processor = boot;
    others = memory_take((cpu_count() - 1) * sizeof(*others), _Alignof(struct processor));
    for (uint32_t index = 0; index < cpu_count(); index++) {
        cpu_at(index)->index = index;
        cpu_at(index)->apic_id = handover.madt.apic_ids[index];
        cpu_at(index)->core_id = handover.madt.apic_ids[index];
    }
}

void cpu_settle(void)
{
    apic_start();
    /* The id of the core's first thread, which is unique even if core types differ in their number of threads. */
    this_cpu()->core_id = this_cpu()->apic_id & ~(uint32_t)low_bits(topology_thread_bits(cpuid));
}

void cpu_post(struct cpu *cpu, void (*work)(void *), void *argument)
{
    struct processor *processor = (struct processor *)cpu;
    processor->argument = argument;
    processor->poster = this_cpu();
    __atomic_store_n(&processor->work, work, __ATOMIC_RELEASE);
    gate_send(cpu, VECTOR_WAKE);
}

bool cpu_busy(const struct cpu *cpu)
{
    return __atomic_load_n(&((const struct processor *)cpu)->work, __ATOMIC_ACQUIRE);
}

/* Returns whether there was work that had not begun. */
static bool run_posted_work(void)
{
    struct processor *self = this_processor();
    if (!cpu_busy(&self->cpu) || self->working)
        return false;
    const struct cpu *poster = self->poster;
    self->working = true;
    self->work(self->argument);
    self->working = false;
    __atomic_store_n(&self->work, NULL, __ATOMIC_RELEASE);
    gate_send(poster, VECTOR_WAKE);
    return true;
}

void cpu_idle(void)
{
    for (;;)
        if (!run_posted_work())
            halt_until_woken();
}

void cpu_doze(void)
{
    if (!run_posted_work())
        apic_nap();
}

void cpu_sleep(uint64_t microseconds)
{
    for (uint64_t start = time_us(); time_us() - start < microseconds;)
        apic_nap();
}
