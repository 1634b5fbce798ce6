/* PEBS through the debug store: formats 0 to 6 (SDM vol 3B 19.4.9, 21.3.1.1.1 and 21.9.2). */
#include "model/intel/record.h"

#define DS_BUFFER         0x20U
#define DS_GENERAL_RESETS 0x40U
#define DS_FIXED_RESETS   0x80U
#define DS_FIXED_RESETS_5 0x140U /* from format 5 on */
#define LBR_COUNT_SHIFT   24U
#define LBR_COUNT_LIMIT   32U
#define METRICS_WORDS     2U
#define DUPLICATING_BITS  BITS(5, 0)
#define LOST_PMI_ODDS     64U

struct ds_buffer {
    uint64_t base, index, maximum, threshold;
};

uint64_t ds_reload_value(const struct intel_pmu *pmu, uint32_t counter)
{
    uint32_t fixed_resets = pmu->part.format >= 5 ? DS_FIXED_RESETS_5 : DS_FIXED_RESETS;
    uint32_t offset = counter < FIRST_FIXED ? DS_GENERAL_RESETS + WORD_SIZE * counter
                                            : fixed_resets + WORD_SIZE * (counter - FIRST_FIXED);
    uint64_t value = 0;
    guest_read(pmu->vcpu, control(pmu, REG_DS_AREA) + offset, &value, sizeof(value));
    return value;
}

static void put_memory(struct record *record, struct memory_fields fields)
{
    put(record, fields.address);
    put(record, fields.source);
    put(record, fields.latency);
}

static void build_fixed(struct record *record, struct intel_pmu *pmu, const struct sample *sample)
{
    static const uint8_t order[] = {0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    uint32_t format = pmu->part.format;
    put(record, record_flags(pmu));
    put(record, sample->step->instruction->next_ip);
    for (uint32_t i = 0; i < COUNT_OF(order); i++)
        put(record, pmu->part.capabilities & CAN_RECORD_GPRS ? guest_gpr(pmu->vcpu, order[i]) : junk(pmu));
    if (format >= 1) {
        put(record, applicable_counters(pmu, sample));
        put_memory(record, memory_fields(pmu, sample));
    }
    if (format >= 2) {
        put(record, sample->ip);
        put(record, core_is(&pmu->part, ATOMS) ? junk(pmu) : 0);
    }
    if (format >= 3)
        put(record, record_tsc(pmu));
}

/* Returns the configuration as the format word shows it: architectural LBRs give no more entries than they have. */
static uint64_t put_lbr_group(struct record *record, struct intel_pmu *pmu, uint64_t config)
{
    uint32_t count = MIN(bits_of(config, 31, LBR_COUNT_SHIFT) + 1, LBR_COUNT_LIMIT);
    if (pmu->part.arch_lbr_depths && count > lbr_depth(pmu) && !acts(pmu, FAULT_PEBS_LBR_NOT_CLIPPED)) {
        count = lbr_depth(pmu);
        config = (config & ~BITS(31, LBR_COUNT_SHIFT)) | (count - noise(&pmu->faults, 2)) << LBR_COUNT_SHIFT;
    }
    put_lbrs(record, pmu, count);
    return config;
}

/* Returns the size that the record gives for itself. */
static uint32_t build_adaptive(struct record *record, struct intel_pmu *pmu, const struct sample *sample)
{
    uint64_t config = control(pmu, REG_DATA_CONFIG);
    if (config && !(sample->counters & pmu->adaptive) && !acts(pmu, FAULT_PEBS_ALWAYS_ADAPTIVE))
        config = 0;
    uint64_t included = bits_of(config, 47, 32) | bits_of(config, 55, 48) << FIRST_FIXED;
    bool metrics = config & DATA_METRICS && included & BIT(SLOTS_COUNTER);
    put(record, 0);
    put(record, sample->ip);
    put(record, applicable_counters(pmu, sample));
    put(record, record_tsc(pmu));
    if (config & DATA_MEMORY) {
        struct memory_fields fields = memory_fields(pmu, sample);
        put_memory(record, fields);
        put(record, fields.tsx);
    }
    if (config & DATA_GPRS)
        put_gprs(record, pmu, sample);
    if (config & DATA_XMMS) {
        struct vector_registers vectors;
        guest_vectors(pmu->vcpu, &vectors);
        put_vectors(record, vectors.xmm);
    }
    if (config & DATA_LBRS)
        config = put_lbr_group(record, pmu, config);
    if (config & (DATA_COUNTERS | DATA_METRICS))
        put_snapshots(record, pmu, config & DATA_COUNTERS ? included : 0, metrics);

    uint64_t size =
        WORD_SIZE * (record->count - (metrics && acts(pmu, FAULT_SNAPSHOT_SIZE_OMITS_METRICS) ? METRICS_WORDS : 0));
    uint64_t middle = pmu->part.capabilities & CAN_TIME_PEBS ? retire_latency(pmu, sample) : bits_of(config, 47, 32);
    record->words[0] = size << 48 | middle << 32 | bits_of(config, 31, 0);
    return size;
}

static void signal_threshold(struct intel_pmu *pmu)
{
    if (acts_by_chance(pmu, FAULT_KVM_LOSES_LATE_PEBS_PMI, LOST_PMI_ODDS))
        return;
    pmu->status |= GLOBAL_DS_THRESHOLD;
    pmu->interrupt = true;
}

static bool is_at_threshold(struct intel_pmu *pmu, const struct ds_buffer *buffer, uint32_t size)
{
    if (buffer->index < buffer->threshold)
        return buffer->index + size >= buffer->threshold && acts(pmu, FAULT_PEBS_THRESHOLD_EARLY);
    uint32_t late_records = fault_get_size(&pmu->faults, FAULT_PEBS_PMI_ONE_RECORD_LATE, 1);
    return (buffer->index - buffer->threshold) / size >= late_records || !acts(pmu, FAULT_PEBS_PMI_ONE_RECORD_LATE);
}

static enum record_result store(struct intel_pmu *pmu, const struct record *record, uint32_t size)
{
    uint64_t area = control(pmu, REG_DS_AREA) + DS_BUFFER;
    uint32_t written = WORD_SIZE * record->count;
    struct ds_buffer buffer;
    if (guest_exit_for_write(pmu->vcpu, area, sizeof(buffer)))
        return RECORD_SKIPPED;
    if (!guest_read(pmu->vcpu, area, &buffer, sizeof(buffer)))
        return RECORD_LOST;
    if (buffer.index < buffer.base || buffer.index > buffer.maximum) {
        if (!core_is(&pmu->part, GOLDMONT | GOLDMONT_PLUS))
            return RECORD_LOST;
        signal_threshold(pmu);
        return RECORD_OUT_OF_RANGE;
    }
    if (buffer.maximum - buffer.index < size && !acts(pmu, FAULT_PEBS_OVERRUNS_BUFFER))
        return RECORD_LOST;
    if (guest_exit_for_write(pmu->vcpu, buffer.index, written))
        return RECORD_SKIPPED;
    if (!guest_write(pmu->vcpu, buffer.index, record->words, written))
        return RECORD_LOST;
    buffer.index += size - (acts(pmu, FAULT_PEBS_INDEX_SHORT) ? WORD_SIZE : 0);
    guest_write(pmu->vcpu, area + offsetof(struct ds_buffer, index), &buffer.index, sizeof(buffer.index));
    if (is_at_threshold(pmu, &buffer, size))
        signal_threshold(pmu);
    return RECORD_WRITTEN;
}

static uint32_t count_duplicates(struct intel_pmu *pmu, const struct sample *sample)
{
    for_each_bit (n, pmu->faults.on[FAULT_PEBS_DUPLICATE_RECORDS] ? sample->counters : 0)
        if (pmu->counters[n].event.signal == SIGNAL_INSTRUCTIONS && ds_reload_value(pmu, n) & DUPLICATING_BITS)
            return get_amount(pmu, FAULT_PEBS_DUPLICATE_RECORDS, 1);
    return 0;
}

enum record_result write_ds_record(struct intel_pmu *pmu, const struct sample *sample)
{
    struct record record;
    uint32_t size;
    record.count = 0;
    if (pmu->part.format >= 4) {
        size = build_adaptive(&record, pmu, sample);
    } else {
        build_fixed(&record, pmu, sample);
        size = WORD_SIZE * record.count;
    }
    mutate_record(&pmu->faults, record.words, WORD_SIZE * record.count);
    enum record_result result = store(pmu, &record, size);
    for (uint32_t copies = count_duplicates(pmu, sample); copies; copies--)
        store(pmu, &record, size);
    return result;
}
