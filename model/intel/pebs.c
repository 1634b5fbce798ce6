/* Which instruction gets the record, and what a record leaves behind (SDM vol 3B 21.3.1.1.1, 21.9.4 and 21.9.6). */
#include "model/intel/record.h"

#define PDIST_PERIOD 256U
#define USUAL_ARMING 3U
#define LONG_ARMING  48U
#define LONG_SKID    71U
#define HOST_ODDS    64U /* that the host has another event on its lowest counter */
#define PLAIN_EVENT  (SELECT_THRESHOLD | SELECT_EDGE | SELECT_INVERT | SELECT_ANY_THREAD | SELECT_EQUAL)

static bool is_precise(const struct counter *counter)
{
    return counter->event.precise && !(counter->select.acting & (SELECT_THRESHOLD | SELECT_EDGE));
}

static bool gives_records(struct intel_pmu *pmu, const struct counter *counter)
{
    return counter->event.precise || !(core_is(&pmu->part, CORES(CORE2, SKYLAKE) | BONNELL | SILVERMONT) ||
                                       acts(pmu, FAULT_PEBS_PRECISE_EVENTS_ONLY));
}

/* How many events after the wrap the record comes on a counter that does better than arming, else -1. */
static int32_t exact_skid(struct intel_pmu *pmu, uint32_t n)
{
    const struct counter *counter = &pmu->counters[n];
    const struct intel_core *core = pmu->part.core;
    struct faults *faults = &pmu->faults;
    if (counter->select.acting & PLAIN_EVENT || counter->reload_causes.acting)
        return -1;
    if (core->reduced_skid & BIT(n))
        return 1 + acts(pmu, FAULT_PEBS_REDUCED_SKID_LATE);
    if (core->pdir & BIT(n) && counter->event.signal == SIGNAL_INSTRUCTIONS)
        return 1 + (int32_t)noise(faults, 8);
    if (counter->period < PDIST_PERIOD && !noise_strikes(faults, 2))
        return -1;
    if ((core->disputed | pmu->part.arch_pdist) & BIT(n))
        return (int32_t)noise(faults, 2);
    return core->pdist & BIT(n) ? acts(pmu, FAULT_PEBS_PDIST_LATE) : -1;
}

/* Linux never programs a shorter period, so nothing is known to hold below it. */
static uint64_t shortest_period(const struct intel_part *part)
{
    return core_is(part, NEHALEM | HASWELL) ? 32 : 2;
}

/* As Linux places events: the most constrained first, instructions on fixed counter 0, else on the lowest counter. */
uint64_t pebs_cross_mapped(struct intel_pmu *pmu)
{
    uint64_t general = pmu->running & GENERAL_BITS, constrained = 0, moved = 0;
    if (!(general & pmu->sampling) || !acts(pmu, FAULT_KVM_CROSS_MAPS_COUNTERS))
        return 0;
    bool fixed_is_free = !(pmu->running & BIT(FIRST_FIXED));
    for_each_bit (n, general) {
        enum signal signal = pmu->counters[n].event.signal;
        constrained |= signal >= SIGNAL_LOADS ? BIT(n) : 0;
        if (signal == SIGNAL_INSTRUCTIONS && fixed_is_free && !moved)
            moved = BIT(n);
    }
    uint64_t others = general & ~constrained & ~moved;
    uint32_t host_counter = noise_strikes(&pmu->faults, HOST_ODDS);
    for_each_bit (n, constrained)
        moved |= host_counter++ != n ? BIT(n) : 0;
    for_each_bit (n, others)
        moved |= host_counter++ != n ? BIT(n) : 0;
    return moved & pmu->sampling;
}

bool pebs_arm(struct intel_pmu *pmu, uint32_t n)
{
    struct counter *counter = &pmu->counters[n];
    struct faults *faults = &pmu->faults;
    if (!gives_records(pmu, counter))
        return false;
    if (counter->period < shortest_period(&pmu->part) && noise_strikes(faults, 8))
        return true;
    int32_t skid = is_precise(counter) ? exact_skid(pmu, n) : -1;
    if (skid < 0 && acts(pmu, FAULT_PEBS_SKID_TOO_SMALL))
        skid = 0;
    counter->arming = 0;
    counter->events_to_record = skid < 0 ? is_precise(counter) : (uint32_t)skid;
    if (skid < 0)
        counter->arming = noise_strikes(faults, 8) ? chance(faults, LONG_ARMING) : chance(faults, USUAL_ARMING);
    if (skid < 0 || pmu->part.core->pdir & BIT(n))
        counter->events_to_record += get_amount(pmu, FAULT_PEBS_LONG_SKID, LONG_SKID);
    /* In a guest, a record that meets an EPT fault slips by one event. */
    if (pmu->part.guest && is_precise(counter) && noise_strikes(faults, 16))
        counter->events_to_record++;
    pmu->armed |= BIT(n);
    if (skid >= 0 && !counter->events_to_record)
        pmu->due |= BIT(n);
    return true;
}

void pebs_arm_by_status(struct intel_pmu *pmu, uint64_t counters)
{
    bool uncaused = pmu->running & pmu->sampling && acts(pmu, FAULT_PEBS_ARMED_AT_START);
    for_each_bit (n, (uncaused ? pmu->running : counters) & pmu->sampling & ~pmu->armed) {
        struct counter *counter = &pmu->counters[n];
        if (!gives_records(pmu, counter) || (is_precise(counter) && !uncaused && !noise_strikes(&pmu->faults, 2)))
            continue;
        counter->arming = 0;
        counter->events_to_record = is_precise(counter);
        pmu->armed |= BIT(n);
    }
}

void pebs_watch(struct intel_pmu *pmu, uint32_t n, bool event)
{
    struct counter *counter = &pmu->counters[n];
    if (pmu->status & BIT(n) && acts(pmu, FAULT_KVM_HIDES_PEBS_OVERFLOW))
        pmu->status &= ~BIT(n);
    if (counter->arming) {
        counter->arming--;
        return;
    }
    counter->events_to_record -= event && counter->events_to_record;
    if (!counter->events_to_record)
        pmu->due |= BIT(n);
}

static bool is_conditional_branch_at(const struct intel_pmu *pmu, uint64_t ip)
{
    uint8_t opcode[2];
    return guest_read(pmu->vcpu, ip, opcode, sizeof(opcode)) &&
           (opcode[0] >> 4 == 0x7 || (opcode[0] == 0x0f && opcode[1] >> 4 == 0x8));
}

static bool is_deferred(struct intel_pmu *pmu, const struct retired *instruction)
{
    if (instruction->classes & (INSTRUCTION_STI | INSTRUCTION_MOV_SS))
        return acts(pmu, FAULT_PEBS_LATE_AFTER_INTERRUPT_SHADOW);
    return pmu->faults.noisy && instruction->classes & INSTRUCTION_FUSIBLE && !instruction->access_count &&
           is_conditional_branch_at(pmu, instruction->next_ip) && noise_strikes(&pmu->faults, 2);
}

static uint64_t eventing_ip(struct intel_pmu *pmu, const struct retired *instruction, uint64_t counters)
{
    const struct retired *previous = &pmu->previous;
    struct faults *faults = &pmu->faults;
    if (acts(pmu, FAULT_PEBS_IP_OF_LAST_STOP))
        return pmu->stop_ip;
    bool conditional = instruction->branch == BRANCH_CONDITIONAL, precise = false;
    for_each_bit (n, counters)
        precise |= is_precise(&pmu->counters[n]);
    bool fused = conditional && previous->classes & INSTRUCTION_FUSIBLE && previous->next_ip == instruction->ip;
    bool earlier = (conditional && !instruction->taken && acts(pmu, FAULT_PEBS_IP_BEFORE_UNTAKEN_JCC)) ||
                   ((fused || !precise) && noise_strikes(faults, 2)) ||
                   (core_is(&pmu->part, HASWELL | SKYLAKE) && noise_strikes(faults, 256)); /* HSD167, SKL120 */
    return earlier ? previous->ip : instruction->ip;
}

static void take_record(struct intel_pmu *pmu, const struct step *step, uint64_t counters)
{
    struct sample sample = {step, eventing_ip(pmu, step->instruction, counters), counters};
    /* Formats 1 and 2 serve every counter that has overflowed by then. */
    if (pmu->part.format < 3)
        counters |= pmu->armed;
    pmu->armed &= ~counters;
    enum record_result result = pmu->part.arch_pebs ? write_arch_record(pmu, &sample) : write_ds_record(pmu, &sample);
    if (result == RECORD_SKIPPED) {
        pmu->armed |= counters;
        for_each_bit (n, counters)
            pmu->counters[n].events_to_record = 1;
        return;
    }
    if (result == RECORD_LOST && noise_strikes(&pmu->faults, 2))
        result = RECORD_WRITTEN;
    if (result != RECORD_LOST && !acts(pmu, FAULT_PEBS_OVERFLOW_BIT_STAYS))
        pmu->status &= ~counters;
    for_each_bit (n, result == RECORD_WRITTEN ? counters : 0)
        load_counter(pmu, n,
                     pmu->part.arch_pebs ? arch_reload_value(pmu, n)
                                         : ds_reload_value(pmu, n ^ acts(pmu, FAULT_PEBS_RELOAD_FROM_NEIGHBOUR)));
    pmu->interrupt |= counters & pmu->interrupting && !acts(pmu, FAULT_PEBS_INTERRUPT_BIT_IGNORED);
    pmu->reload_causes |= counters & pmu->part.reload_causes;
}

void pebs_take_due(struct intel_pmu *pmu, const struct step *step)
{
    uint64_t due = pmu->due | pmu->deferred;
    bool waits = !pmu->deferred && is_deferred(pmu, step->instruction);
    pmu->due = 0;
    pmu->deferred = waits ? due : 0;
    if (waits)
        return;
    if (pmu->part.format < 3 || !(due & (due - 1)) || !noise_strikes(&pmu->faults, 2))
        take_record(pmu, step, due);
    else
        for_each_bit (n, due)
            take_record(pmu, step, BIT(n));
}
