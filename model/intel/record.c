/* The contents of record groups (SDM vol 3B 21.9.2.2 and 21.9.2.3). */
#include "model/intel/record.h"

#define RESUME_FLAG    BIT(16)
#define LATENCY_LIMIT  0xffffU
#define ISSUE_CYCLES   2U /* from dispatch to the cache access */
#define HOST_TEXT      0xffffffff81000000ULL
#define METRICS_VECTOR 3U
#define RTM_ABORTED    BIT(33)

uint64_t junk(struct intel_pmu *pmu)
{
    return chance(&pmu->faults, UINT64_MAX);
}

uint64_t record_tsc(const struct intel_pmu *pmu)
{
    return guest_tsc() + pmu->leeway.tsc_offset;
}

uint64_t record_flags(struct intel_pmu *pmu)
{
    return guest_flags(pmu->vcpu) | (noise_strikes(&pmu->faults, 4) ? RESUME_FLAG : 0);
}

uint64_t applicable_counters(struct intel_pmu *pmu, const struct sample *sample)
{
    if (sample->counters & ~pmu->status && acts(pmu, FAULT_PEBS_COUNTER_MASK_ZERO))
        return sample->counters & pmu->status;
    if (pmu->part.format < 3)
        return noise_strikes(&pmu->faults, 64) ? 0 : sample->counters | pmu->status;
    if (pmu->part.format == 3 && pmu->status & ~pmu->sampling && noise_strikes(&pmu->faults, 2))
        return sample->counters | (pmu->status & ~pmu->sampling);
    return sample->counters;
}

uint64_t retire_latency(struct intel_pmu *pmu, const struct sample *sample)
{
    if (sample->counters & BIT(FIRST_FIXED))
        return junk(pmu) & LATENCY_LIMIT;
    uint64_t cycles = sample->step->amounts[SIGNAL_CYCLES] + chance(&pmu->faults, 4) + noise(&pmu->faults, 1000);
    return MIN(cycles, LATENCY_LIMIT);
}

static bool has_auxiliary_event(const struct intel_pmu *pmu)
{
    for_each_bit (n, pmu->running)
        if (pmu->counters[n].event.signal == SIGNAL_AUXILIARY)
            return true;
    return false;
}

/* From Golden Cove and Gracemont on, an address or a source of 0 means "not retrieved". */
static bool is_not_retrieved(struct intel_pmu *pmu)
{
    return pmu->part.core->encoding->split_latency && noise_strikes(&pmu->faults, 16);
}

static void describe_latency(struct intel_pmu *pmu, struct memory_fields *fields, const struct sample *sample,
                             bool load)
{
    const struct source_encoding *encoding = pmu->part.core->encoding;
    struct cache_outcome outcome = load ? sample->step->load.outcome : sample->step->store.outcome;
    enum data_source source = noise_strikes(&pmu->faults, 16) ? chance(&pmu->faults, DATA_SOURCES) : outcome.source;
    bool by_source = load || encoding->split_latency;
    fields->source = (by_source ? encoding->sources[source] : source == FROM_L1) |
                     (outcome.translation == TLB_MISS ? encoding->stlb_miss : 0) |
                     (sample->step->instruction->classes & INSTRUCTION_LOCKED ? encoding->locked : 0);
    if (is_not_retrieved(pmu) || (load && core_is(&pmu->part, GOLDEN_COVE) && !has_auxiliary_event(pmu)))
        fields->source = 0;
    if (load && core_is(&pmu->part, ICE_LAKE))
        fields->source |= noise(&pmu->faults, 4) << 6;
    if (load && acts(pmu, FAULT_PEBS_LOAD_MISDESCRIBED)) {
        fields->source = encoding->sources[FROM_MEMORY] | encoding->locked;
        fields->tsx = RTM_ABORTED;
    }
    fields->latency = by_source ? outcome.latency : 0;
    if (encoding->split_latency)
        fields->latency = (uint64_t)outcome.latency << 32 | (load ? outcome.latency + ISSUE_CYCLES : junk(pmu) & 0xff);
}

/* Of the triggering counters' events, the one that says most about memory */
static enum signal memory_signal(const struct intel_pmu *pmu, const struct sample *sample)
{
    enum signal found = SIGNAL_NOTHING;
    for_each_bit (n, sample->counters) {
        enum signal signal = pmu->counters[n].event.signal;
        if (signal == SIGNAL_SLOW_LOADS || signal == SIGNAL_SAMPLED_STORES)
            return signal;
        if (signal >= SIGNAL_LOADS && !found)
            found = signal;
    }
    return found;
}

struct memory_fields memory_fields(struct intel_pmu *pmu, const struct sample *sample)
{
    struct memory_fields fields = {junk(pmu), junk(pmu), junk(pmu), 0};
    enum signal signal = memory_signal(pmu, sample);
    bool load = signal < SIGNAL_STORES, latency = signal == SIGNAL_SLOW_LOADS || signal == SIGNAL_SAMPLED_STORES;
    if (!latency && (!signal || core_is(&pmu->part, NEHALEM | SANDY_BRIDGE | DARKMONT)))
        return fields;
    fields.address = is_not_retrieved(pmu) || acts(pmu, FAULT_PEBS_DATA_ADDRESS_ZERO) ? 0
                     : load                                                           ? sample->step->load.linear
                                                                                      : sample->step->store.linear;
    if (fields.address >> 48 && acts(pmu, FAULT_PEBS_DATA_ADDRESS_NOT_SIGN_EXTENDED))
        fields.address &= low_bits(48);
    if (latency) {
        describe_latency(pmu, &fields, sample, load);
    } else if (!load && core_is(&pmu->part, BIG_CORES)) {
        fields.source = sample->step->store.outcome.source == FROM_L1;
        fields.latency = 0;
    }
    return fields;
}

void put_gprs(struct record *record, struct intel_pmu *pmu, const struct sample *sample)
{
    put(record, record_flags(pmu));
    put(record, sample->step->instruction->next_ip);
    for (uint32_t number = 0; number < 16; number++)
        put(record, guest_gpr(pmu->vcpu, number));
}

void put_vectors(struct record *record, uint64_t registers[16][2])
{
    for (uint32_t number = 0; number < 16; number++) {
        put(record, registers[number][0]);
        put(record, registers[number][1]);
    }
}

void put_lbrs(struct record *record, struct intel_pmu *pmu, uint32_t count)
{
    uint32_t depth = lbr_depth(pmu);
    for (uint32_t age = 0; age < count; age++) {
        struct lbr_entry entry = age < depth ? *lbr_of_age(pmu, age) : (struct lbr_entry){0};
        if (!pmu->lbrs_on && !entry.from && acts(pmu, FAULT_PEBS_HOST_LBR_LEAK))
            entry = (struct lbr_entry){HOST_TEXT + (junk(pmu) >> 40), HOST_TEXT + (junk(pmu) >> 40), 1};
        put(record, entry.from);
        put(record, entry.to);
        put(record, entry.info);
    }
}

static uint64_t snapshot(struct intel_pmu *pmu, uint32_t n)
{
    const struct counter *counter = &pmu->counters[n];
    uint64_t value = counter->value, previous = pmu->previous_snapshots[n];
    if (pmu->leeway.snapshots_before && !(pmu->sampling & BIT(n)))
        value = (value - counter->last_amount) & width_mask(&pmu->part, n);
    if (pmu->sampling & pmu->status & BIT(n) && acts(pmu, FAULT_SNAPSHOT_AFTER_RELOAD))
        value = ds_reload_value(pmu, n);
    pmu->previous_snapshots[n] = value;
    if (acts(pmu, FAULT_SNAPSHOT_ONE_RECORD_STALE))
        value = previous;
    return value >> 32 && acts(pmu, FAULT_SNAPSHOT_VALUES_CUT_TO_32_BITS) ? (uint32_t)value : value;
}

void put_snapshots(struct record *record, struct intel_pmu *pmu, uint64_t included, bool metrics)
{
    put(record, included);
    put(record, (metrics ? METRICS_VECTOR : 0) | noise(&pmu->faults, UINT32_MAX) << 32);
    uint64_t packed = (included & ~GENERAL_BITS) | low_bits(count_bits(included & GENERAL_BITS));
    if (packed != included && acts(pmu, FAULT_SNAPSHOT_SPARSE_MASK_PACKED))
        included = packed;
    for_each_bit (n, included)
        put(record, snapshot(pmu, n));
    if (metrics) {
        put(record, pmu->counters[SLOTS_COUNTER].value);
        put(record, acts(pmu, FAULT_SNAPSHOT_METRICS_ZERO) ? 0 : read_metrics(pmu));
        if (!acts(pmu, FAULT_SNAPSHOT_KEEPS_METRICS))
            restart_metrics(pmu);
    }
}
