/* AMD's core counters: the pairs of event select and counter, PerfMonV2's global registers, overflow and freeze. */
#include "model/amd/state.h"

#define SELECT_USER       BIT(16)
#define SELECT_OS         BIT(17)
#define SELECT_EDGE       BIT(18)
#define SELECT_INT        BIT(20)
#define SELECT_ENABLE     BIT(22)
#define SELECT_INVERT     BIT(23)
#define SELECT_GUEST_ONLY BIT(40)
#define SELECT_HOST_ONLY  BIT(41)
#define SELECT_SVM        (SELECT_GUEST_ONLY | SELECT_HOST_ONLY)
#define SELECT_PRECISE    BIT(43)
#define SELECT_BITS       (BITS(18, 0) | SELECT_INT | BITS(35, 22) | SELECT_SVM)
#define PRECISE_PAIR      2U

#define COUNTER_BITS     BITS(47, 0)
#define STATUS_STRAY     BIT(7)
#define STATUS_LBR       BIT(58)
#define STATUS_FROZEN    BIT(59)
#define DEBUG_BITS       BITS(5, 0)
#define DEBUG_FREEZE_LBR BIT(11)
#define DEBUG_FREEZE     BIT(12)

#define FIRMWARE_SELECT (0x76 | SELECT_USER | SELECT_OS | SELECT_ENABLE)
#define LATE_NMI_LIMIT  400U

static void update_running(struct amd *amd)
{
    struct counters *counters = &amd->counters;
    uint64_t running = 0;
    for (uint32_t n = 0; n < amd->part.pairs; n++)
        if (counters->pairs[n].acting_select & SELECT_ENABLE ||
            (counters->pairs[n].acting_select && fault_acts(&amd->faults, FAULT_AMD_ENABLE_BIT_IGNORED)))
            running |= BIT(n);
    running &= counters->status & STATUS_FROZEN ? 0 : counters->acting_global & ~counters->inherited;
    for_each_bit (n, running)
        if ((counters->pairs[n].acting_select & SELECT_SVM) ==
            (counters->guest_mode ? SELECT_HOST_ONLY : SELECT_GUEST_ONLY))
            running &= ~BIT(n);

    uint64_t started = running & ~counters->running;
    counters->running = running;
    if (started && amd->part.guest &&
        (fault_acts(&amd->faults, FAULT_AMD_RETIRED_COUNT_JITTER) || noise_strikes(&amd->faults, 4)))
        amd_count(amd, &(struct burst){.events[AMD_INSTRUCTIONS] = chance(&amd->faults, 4)});
}

void amd_counters_set_guest_mode(struct amd *amd, bool guest_mode)
{
    amd->counters.guest_mode = guest_mode;
    update_running(amd);
}

static bool write_select(struct amd *amd, uint32_t n, uint64_t value)
{
    struct pair *pair = &amd->counters.pairs[n];
    uint64_t kept = SELECT_BITS & ~(amd->part.guest ? SELECT_SVM : 0);
    if (n == PRECISE_PAIR && (amd->part.precise_retire || amd_is_milan(amd)))
        kept |= SELECT_PRECISE;
    if (value & ~kept && fault_acts(&amd->faults, FAULT_AMD_EVTSEL_WRITE_FAULTS))
        return false;

    pair->select = value & kept;
    uint64_t select = pair->acting_select = mutate_drop(&amd->faults, AMD_SELECT(n), pair->select);
    uint32_t high = bits_of(select, 35, 32);
    if (high && fault_acts(&amd->faults, FAULT_AMD_EVENT_HIGH_BITS_DROPPED))
        high = 0;
    pair->event = amd_find_event(amd, n, high << 8 | bits_of(select, 7, 0), bits_of(select, 15, 8));
    pair->over_threshold = false;
    amd->counters.inherited &= ~BIT(n);
    return true;
}

void amd_counters_reset(struct amd *amd)
{
    struct counters *counters = &amd->counters;
    bool cleared = amd->part.global && fault_acts(&amd->faults, FAULT_GLOBAL_CTRL_RESET_ZERO);
    counters->global = counters->acting_global = cleared ? 0 : low_bits(amd->part.pairs);
    if (amd->part.pairs && !amd->part.guest &&
        (fault_acts(&amd->faults, FAULT_FIRMWARE_OWNED_COUNTER) || noise_strikes(&amd->faults, 4))) {
        uint32_t n = chance(&amd->faults, MIN(amd->part.pairs, 3));
        write_select(amd, n, FIRMWARE_SELECT);
        counters->inherited = BIT(n);
    }
}

uint64_t amd_counters_read(struct amd *amd, uint32_t msr)
{
    struct counters *counters = &amd->counters;
    switch (msr) {
    case AMD_DEBUG_CTL:
        return counters->debug;
    case AMD_GLOBAL_CTL:
        return counters->global;
    case AMD_GLOBAL_STATUS:
        return counters->status;
    case AMD_STATUS_CLEAR:
    case AMD_STATUS_SET:
        return 0;
    }
    uint32_t n = (msr - AMD_SELECT(0)) / 2;
    struct pair *pair = &counters->pairs[n];
    if (counters->inherited & counters->acting_global & BIT(n))
        pair->count = (pair->count + 1000 + chance(&amd->faults, 1000)) & COUNTER_BITS;
    return msr == AMD_SELECT(n) ? pair->select : pair->count;
}

static bool write_register(struct amd *amd, uint32_t msr, uint64_t value)
{
    struct counters *counters = &amd->counters;
    uint64_t acting = mutate_drop(&amd->faults, msr, value), all = low_bits(amd->part.pairs);
    switch (msr) {
    case AMD_DEBUG_CTL:
        if (value & ~(DEBUG_BITS | (amd->part.freeze ? DEBUG_FREEZE | DEBUG_FREEZE_LBR : 0)))
            return false;
        counters->debug = value;
        counters->acting_debug = acting;
        return true;
    case AMD_GLOBAL_CTL:
        counters->global = value & all;
        counters->acting_global = acting & all;
        return true;
    case AMD_GLOBAL_STATUS:
        return true;
    case AMD_STATUS_CLEAR:
        counters->status &= ~acting;
        return true;
    case AMD_STATUS_SET:
        counters->status |= acting & (all | (amd->part.freeze ? STATUS_LBR | STATUS_FROZEN : 0));
        if (acting & all && fault_acts(&amd->faults, FAULT_AMD_STATUS_INTERRUPTS))
            guest_raise(amd->vcpu, GUEST_LVTPC, 0, 0);
        return true;
    }
    uint32_t n = (msr - AMD_SELECT(0)) / 2;
    if (msr == AMD_SELECT(n))
        return write_select(amd, n, value);
    counters->pairs[n].count = acting & COUNTER_BITS;
    return true;
}

bool amd_counters_write(struct amd *amd, uint32_t msr, uint64_t value)
{
    bool accepted = write_register(amd, msr, value);
    update_running(amd);
    return accepted;
}

static void interrupt(struct amd *amd, const struct burst *burst)
{
    struct faults *faults = &amd->faults;
    uint32_t delay = amd_latency(amd);
    if (fault_acts(faults, FAULT_AMD_LATE_NMI) || noise_strikes(faults, 16))
        delay += chance(faults, LATE_NMI_LIMIT);
    guest_raise(amd->vcpu, GUEST_LVTPC, delay, fault_acts(faults, FAULT_AMD_LVTPC_MASKED) ? RAISE_SETS_MASK : 0);
    if (burst->emulated && fault_acts(faults, FAULT_DOUBLE_PMI_ON_EMULATED_OVERFLOW))
        guest_raise(amd->vcpu, GUEST_LVTPC, delay, RAISE_IGNORES_MASK | RAISE_AFTER_IRET);

    if (amd->counters.acting_debug & DEBUG_FREEZE)
        amd->counters.status |= STATUS_FROZEN;
    if (amd->counters.acting_debug & DEBUG_FREEZE_LBR)
        amd->counters.status |= STATUS_LBR;
}

static void overflow(struct amd *amd, uint32_t n, const struct burst *burst)
{
    uint64_t select = amd->counters.pairs[n].acting_select;
    if (select & BIT(33) && fault_acts(&amd->faults, FAULT_AMD_EVENT_BIT33_NO_OVERFLOW))
        return;
    amd->counters.status |= BIT(n);
    if (fault_acts(&amd->faults, FAULT_AMD_STATUS_RESERVED_BITS))
        amd->counters.status |= STATUS_STRAY;
    if (select & SELECT_INT || fault_acts(&amd->faults, FAULT_AMD_STATUS_INTERRUPTS))
        interrupt(amd, burst);
}

/* The events of a burst fall in its first cycle. */
static uint32_t apply_threshold(struct pair *pair, uint32_t events, uint32_t cycles)
{
    uint64_t select = pair->acting_select;
    uint32_t threshold = bits_of(select, 31, 24);
    if (!cycles || !(threshold || select & SELECT_EDGE))
        return threshold ? 0 : events;

    bool steady = pair->event == AMD_CYCLES, invert = threshold && select & SELECT_INVERT;
    bool first = ((steady ? 1 : events) >= MAX(threshold, 1)) != invert;
    bool rest = steady || cycles == 1 ? first : invert;
    uint32_t edges = (first && !pair->over_threshold) + (rest && !first);
    pair->over_threshold = rest;
    return select & SELECT_EDGE ? edges : first + rest * (cycles - 1);
}

static bool counts_at(struct amd *amd, uint64_t select, uint32_t cpl)
{
    return select & (cpl ? SELECT_USER : SELECT_OS) ||
           (select & (SELECT_USER | SELECT_OS) && fault_acts(&amd->faults, FAULT_AMD_CPL_FILTER_IGNORED));
}

/* The entry that follows an emulated instruction was the one event left, and the host's event needed two. */
static bool host_misses_wrap(struct amd *amd, const struct pair *pair, const struct burst *burst)
{
    return burst->emulated && burst->events[pair->event] > 1 && pair->event == AMD_INSTRUCTIONS && !pair->count &&
           fault_acts(&amd->faults, FAULT_KVM_MISSES_WRAP_ON_ENTRY);
}

void amd_count(struct amd *amd, const struct burst *burst)
{
    struct counters *counters = &amd->counters;
    for_each_bit (n, counters->running) {
        struct pair *pair = &counters->pairs[n];
        if (!counts_at(amd, pair->acting_select, burst->cpl))
            continue;
        uint32_t events = burst->events[pair->event];
        bool precise = (pair->acting_select & (SELECT_PRECISE | SELECT_INT)) == SELECT_PRECISE;
        if (burst->speculative_lock && !precise && pair->event >= AMD_INSTRUCTIONS && pair->event <= AMD_TAKEN)
            events++;
        uint64_t sum = pair->count + apply_threshold(pair, events, burst->events[AMD_CYCLES]);
        pair->count = sum & COUNTER_BITS;
        if (sum > COUNTER_BITS && !host_misses_wrap(amd, pair, burst))
            overflow(amd, n, burst);
    }
    if (counters->status & STATUS_FROZEN)
        counters->running = 0;
}
