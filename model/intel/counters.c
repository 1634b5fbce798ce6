/* Counting: from an instruction's events to the values of the counters. */
#include "model/intel/pmu.h"

#define EARLY_EVENTS 3U

void load_counter(struct intel_pmu *pmu, uint32_t n, uint64_t value)
{
    struct counter *counter = &pmu->counters[n];
    uint64_t mask = width_mask(&pmu->part, n);
    counter->value = value & mask;
    counter->period = mask - counter->value + 1;
    counter->overflow_lead = counter->last_amount = 0;
    pmu->armed &= ~BIT(n);
    pmu->armed_at_exit &= ~BIT(n);
    pmu->deferred &= ~BIT(n);
}

/* Returns whether the counter overflows. */
static bool add(struct intel_pmu *pmu, uint32_t n, uint64_t amount)
{
    struct counter *counter = &pmu->counters[n];
    uint64_t early = fault_get_size(&pmu->faults, FAULT_PEBS_RECORD_EARLY, EARLY_EVENTS);
    if (pmu->sampling & BIT(n) && !(pmu->armed & BIT(n)) && counter->period > 2 * early &&
        acts(pmu, FAULT_PEBS_RECORD_EARLY))
        counter->overflow_lead = early;
    uint64_t mask = width_mask(&pmu->part, n), room = ~(counter->value + counter->overflow_lead) & mask;
    counter->value = (counter->value + amount) & mask;
    counter->counted_since_start += amount;
    if (amount > room)
        counter->overflow_lead = 0;
    return amount > room;
}

void advance(struct intel_pmu *pmu, uint32_t n, uint64_t amount)
{
    if (add(pmu, n, amount))
        overflow(pmu, n);
}

static bool meets_threshold(uint64_t select, uint32_t events)
{
    uint32_t threshold = bits_of(select, 31, 24);
    if (!threshold)
        return events;
    if (select & SELECT_EQUAL)
        return select & SELECT_INVERT ? events && events < threshold : events == threshold;
    return select & SELECT_INVERT ? events < threshold : events >= threshold;
}

/* CMASK, INV and edge. Cycles and slots come in every cycle, and other events in an instruction's last one. */
static uint32_t filter(struct counter *counter, const struct step *step)
{
    uint64_t select = counter->select.acting;
    enum signal signal = counter->event.signal;
    uint32_t cycles = step->amounts[SIGNAL_CYCLES], events = step->amounts[signal];
    bool steady = signal == SIGNAL_CYCLES || signal == SIGNAL_REFERENCE_CYCLES || signal == SIGNAL_SLOTS;
    bool last = meets_threshold(select, steady ? events / cycles : events);
    bool idle = cycles > 1 ? meets_threshold(select, 0) : counter->condition_held;
    bool earlier = steady ? last : idle;
    uint32_t edges = (earlier && !counter->condition_held) + (last && !earlier);
    counter->condition_held = last;
    return select & SELECT_EDGE ? edges : earlier * (cycles - 1) + last;
}

/* Latency events count only with their core's extra enable bits (SDM vol 3B 21.3.4.4.2 and 21.3.4.4.3). */
static bool is_unlocked(const struct intel_pmu *pmu, uint32_t n, enum signal signal)
{
    uint64_t enable = control(pmu, REG_PEBS_ENABLE);
    if (signal == SIGNAL_SAMPLED_STORES)
        return !core_is(&pmu->part, SANDY_BRIDGE) || enable & PEBS_PRECISE_STORE;
    if (signal != SIGNAL_SLOW_LOADS)
        return true;
    if (core_is(&pmu->part, CORES(NEHALEM, SKYLAKE)))
        return enable & BIT(32 + n);
    return !core_is(&pmu->part, GRACEMONT | CRESTMONT) || pmu->sampling & BIT(n);
}

static void count_emulated(struct intel_pmu *pmu, uint32_t n, uint32_t amount)
{
    struct counter *counter = &pmu->counters[n];
    bool wraps = add(pmu, n, amount);
    if (counter->written_negative && counter->event.signal == SIGNAL_INSTRUCTIONS) {
        counter->written_negative = false;
        wraps |= acts(pmu, FAULT_NEGATIVE_WRITE_FALSE_OVERFLOW);
    }
    /* KVM adds these two events in software (kvm_pmu_trigger_event). All others overflow in the hardware. */
    bool in_software = counter->event.signal == SIGNAL_INSTRUCTIONS || counter->event.signal == SIGNAL_BRANCHES;
    if (wraps && !(in_software && pmu->sampling & BIT(n) && acts(pmu, FAULT_KVM_NO_RECORD_ON_EMULATED_INSN)))
        overflow(pmu, n);
}

/* With all general counters on, the host has none left for the last. KVM still adds what it emulates. */
static bool is_starved(struct intel_pmu *pmu, uint32_t n)
{
    uint64_t general = pmu->part.counters & GENERAL_BITS;
    return general >> n == 1 && (pmu->running & general) == general && acts(pmu, FAULT_HOST_TAKES_A_COUNTER);
}

static uint32_t miscounted(struct intel_pmu *pmu, const struct counter *counter, const struct step *step)
{
    const struct retired *instruction = step->instruction;
    uint32_t amount = step->amounts[counter->event.signal];
    if (counter->event.signal != SIGNAL_INSTRUCTIONS)
        return amount;
    if (counter->levels == AT_USER && instruction->branch == BRANCH_CALL && acts(pmu, FAULT_USER_FILTER_DROPS_CALLS))
        return 0;
    if (instruction->classes & INSTRUCTION_IRET)
        return amount + get_amount(pmu, FAULT_IRET_COUNTS_TWICE, 1);
    bool stores_bytes = step->amounts[SIGNAL_STORES] && instruction->accesses[0].size == 1;
    return amount + (stores_bytes ? get_amount(pmu, FAULT_BYTE_STORE_COUNTS_TWICE, 1) : 0);
}

static void count(struct intel_pmu *pmu, uint32_t n, const struct step *step)
{
    struct counter *counter = &pmu->counters[n];
    enum signal signal = counter->event.signal;
    bool filtered = counter->select.acting & (SELECT_THRESHOLD | SELECT_EDGE);
    uint32_t amount = filtered ? filter(counter, step) : miscounted(pmu, counter, step);
    /* No transaction ever runs. */
    if (counter->select.acting & SELECT_IN_TX || !is_unlocked(pmu, n, signal))
        amount = 0;
    counter->last_amount = amount;
    if (counter->select.acting & SELECT_LOG)
        pmu->lbr_counts[n] += amount;
    if (pmu->armed & BIT(n))
        pebs_watch(pmu, n, amount);
    if (counter->stale_records && amount && pmu->sampling & BIT(n)) {
        counter->stale_records--;
        pmu->due |= BIT(n);
    }
    if (step->instruction->classes & INSTRUCTION_EMULATED)
        count_emulated(pmu, n, amount);
    else if (!is_starved(pmu, n))
        advance(pmu, n, amount);
}

void count_step(struct intel_pmu *pmu, const struct step *step)
{
    uint32_t level = level_of(step->instruction->cpl);
    for_each_bit (n, pmu->running) {
        if (pmu->counters[n].levels & level)
            count(pmu, n, step);
        else
            pmu->counters[n].last_amount = 0;
    }
    if (control(pmu, REG_GLOBAL_CONTROL) & GLOBAL_METRICS && pmu->counters[SLOTS_COUNTER].last_amount)
        count_metrics(pmu, step);
}
