/* From SDM vol 4 table 2-2, and for architectural PEBS from Linux's msr-index.h. */
#include "model/intel/registers.h"

#define ARCH_LBR_MSRS 0x1200U
#define ALIAS_MSRS    0x1900U

/* Of two rows for one register, the first gives its canonical address. */
static const struct msr_range {
    uint32_t first;
    enum register_kind kind;
    uint8_t count, stride, first_index;
} ranges[] = {
    {0x38f, REG_GLOBAL_CONTROL, 1, 1, 0},
    {0x38e, REG_STATUS, 1, 1, 0},
    {0x390, REG_STATUS_RESET, 1, 1, 0},
    {0xc1, REG_NARROW_COUNTER, 12, 1, 0},
    {0x4c1, REG_COUNTER, 12, 1, 0},
    {0x309, REG_COUNTER, 16, 1, FIRST_FIXED},
    {0x186, REG_SELECT, 12, 1, 0},
    {0x38d, REG_FIXED_CONTROL, 1, 1, 0},
    {0x3f1, REG_PEBS_ENABLE, 1, 1, 0},
    {0x3f2, REG_DATA_CONFIG, 1, 1, 0},
    {0x1900, REG_COUNTER, 32, 4, 0},
    {0x1901, REG_SELECT, 32, 4, 0},
    {0x1902, REG_RELOAD_CAUSES, 32, 4, 0},
    {0x1903, REG_RELOAD, 32, 4, 0},
    {0x1980, REG_COUNTER, 16, 4, FIRST_FIXED},
    {0x1982, REG_RELOAD_CAUSES, 16, 4, FIRST_FIXED},
    {0x1983, REG_RELOAD, 16, 4, FIRST_FIXED},
    {0x3f4, REG_PEBS_BASE, 1, 1, 0},
    {0x3f5, REG_PEBS_INDEX, 1, 1, 0},
    {0x1d9, REG_DEBUG_CONTROL, 1, 1, 0},
    {0x34, REG_SMI_COUNT, 1, 1, 0},
    {0x10f, REG_FORCE_ABORT, 1, 1, 0},
    {0x1a6, REG_OFFCORE_0, 1, 1, 0},
    {0x1a7, REG_OFFCORE_1, 1, 1, 0},
    {0x1c8, REG_LBR_SELECT, 1, 1, 0},
    {0x1c9, REG_LBR_TOP, 1, 1, 0},
    {0x329, REG_METRICS, 1, 1, 0},
    {0x345, REG_CAPABILITIES, 1, 1, 0},
    {0x391, REG_STATUS_SET, 1, 1, 0},
    {0x392, REG_IN_USE, 1, 1, 0},
    {0x3f6, REG_LATENCY_THRESHOLD, 1, 1, 0},
    {0x3f7, REG_FRONTEND, 1, 1, 0},
    {0x600, REG_DS_AREA, 1, 1, 0},
    {0x14ce, REG_LBR_CONTROL, 1, 1, 0},
    {0x14cf, REG_LBR_DEPTH, 1, 1, 0},
    {0x40, REG_LBR_FROM, 8, 1, 0},
    {0x60, REG_LBR_TO, 8, 1, 0},
    {0x680, REG_LBR_FROM, 32, 1, 0},
    {0x6c0, REG_LBR_TO, 32, 1, 0},
    {0xdc0, REG_LBR_INFO, 32, 1, 0},
    {0x1200, REG_LBR_INFO, LBR_LIMIT, 1, 0},
    {0x1500, REG_LBR_FROM, LBR_LIMIT, 1, 0},
    {0x1600, REG_LBR_TO, LBR_LIMIT, 1, 0},
};

static const struct msr_range *range_of(uint32_t msr)
{
    for (const struct msr_range *range = ranges; range < ranges + COUNT_OF(ranges); range++)
        if (msr - range->first < (uint32_t)range->count * range->stride && (msr - range->first) % range->stride == 0)
            return range;
    return NULL;
}

bool intel_knows_msr(uint32_t msr)
{
    return range_of(msr) || (msr >= ALIAS_MSRS && msr < ALIAS_MSRS + 4 * ALL_COUNTERS);
}

static uint32_t first_address(enum register_kind kind, uint32_t index)
{
    const struct msr_range *range = ranges;
    while ((range->kind == REG_NARROW_COUNTER ? REG_COUNTER : range->kind) != kind ||
           index - range->first_index >= range->count)
        range++;
    return range->first + (index - range->first_index) * range->stride;
}

uint32_t intel_counter_msr(uint32_t counter)
{
    return first_address(REG_COUNTER, counter);
}

static bool has_lbr_entry(const struct intel_part *part, uint32_t msr, struct intel_register reg)
{
    if (msr >= ARCH_LBR_MSRS)
        return part->arch_lbr_depths >> reg.index / 8;
    if (reg.kind == REG_LBR_INFO && part->lbr_format != 5 && part->lbr_format != 7)
        return false;
    bool short_stack = part->legacy_lbr_depth <= 8;
    return reg.index < part->legacy_lbr_depth && short_stack == (msr < 0x100);
}

static bool has_register(const struct intel_part *part, uint32_t msr, struct intel_register reg)
{
    bool has_counter = part->counters & BIT(reg.index) && (msr < ALIAS_MSRS || part->aliases);
    switch (reg.kind) {
    case REG_COUNTER:
        return has_counter && (reg.index >= FIRST_FIXED || msr >= ALIAS_MSRS || part->capabilities & CAN_WRITE_WIDE);
    case REG_NARROW_COUNTER:
    case REG_SELECT:
        return has_counter;
    case REG_RELOAD_CAUSES:
        return part->reloadable & BIT(reg.index);
    case REG_RELOAD:
        return (part->reloadable | (part->arch_pebs ? part->pebs_counters : 0)) & BIT(reg.index);
    case REG_FIXED_CONTROL:
    case REG_GLOBAL_CONTROL:
    case REG_STATUS:
    case REG_STATUS_RESET:
        return part->version >= 2;
    case REG_STATUS_SET:
    case REG_IN_USE:
        return part->version >= 4;
    case REG_DS_AREA:
        return part->debug_store;
    case REG_PEBS_ENABLE:
        return part->ds_pebs;
    case REG_DATA_CONFIG:
        return part->adaptive;
    case REG_PEBS_BASE:
    case REG_PEBS_INDEX:
        return part->arch_pebs;
    case REG_LATENCY_THRESHOLD:
        return part->pebs_counters && !core_is(part, CORE2 | CORES(BONNELL, TREMONT)) &&
               !(part->guest && part->version <= 2);
    case REG_FRONTEND:
        return part->core->frontend_bits && part->version > 2;
    case REG_OFFCORE_0:
    case REG_OFFCORE_1:
        return part->core->offcore_bits && part->version > 2;
    case REG_FORCE_ABORT:
        return part->force_abort;
    case REG_METRICS:
        return part->metrics;
    case REG_LBR_SELECT:
        return part->legacy_lbr_depth > 4;
    case REG_LBR_TOP:
        return part->legacy_lbr_depth;
    case REG_LBR_CONTROL:
    case REG_LBR_DEPTH:
        return part->arch_lbr_depths;
    case REG_LBR_FROM:
    case REG_LBR_TO:
    case REG_LBR_INFO:
        return has_lbr_entry(part, msr, reg);
    case REG_CAPABILITIES:
        return part->has_capabilities;
    case REG_SMI_COUNT:
        return counts_smis(part);
    default:
        return true;
    }
}

struct intel_register intel_register_at(const struct intel_part *part, uint32_t msr)
{
    const struct msr_range *range = range_of(msr);
    if (!range)
        return (struct intel_register){0};
    struct intel_register reg = {range->kind, range->first_index + (msr - range->first) / range->stride, msr};
    if (reg.kind <= REG_SELECT)
        reg.canonical = first_address(MAX(reg.kind, REG_COUNTER), reg.index);
    return has_register(part, msr, reg) ? reg : (struct intel_register){0};
}

static uint64_t only_if(bool condition, uint64_t bits)
{
    return condition ? bits : 0;
}

static uint64_t select_bits(const struct intel_part *part, uint32_t counter)
{
    return (BITS(31, 0) & ~(SELECT_PIN | SELECT_ANY_THREAD)) |
           only_if(core_is(part, CORE2 | NEHALEM | ATOMS | ZHAOXIN), SELECT_PIN) |
           only_if(part->any_thread, SELECT_ANY_THREAD) | only_if(part->tsx, SELECT_IN_TX) |
           only_if(part->tsx && counter == 2, SELECT_IN_TXCP) | only_if(part->adaptive, SELECT_ADAPTIVE) |
           only_if(part->lbr_loggers & BIT(counter), SELECT_LOG) | only_if(part->extensions & BIT(0), SELECT_UMASK2) |
           only_if(part->extensions & BIT(1), SELECT_EQUAL) | only_if(part->extensions & BIT(2), SELECT_NO_RDPMC);
}

static uint64_t fixed_control_bits(const struct intel_part *part)
{
    /* Linux sets these with architectural PEBS too, where they do nothing. */
    bool adaptive_bits = part->adaptive || (part->arch_pebs && part->capabilities & CAN_BASELINE);
    uint64_t bits = only_if(part->capabilities & CAN_CLEAR_METRICS, FIXED_CLEAR_METRICS);
    for_each_bit (fixed, part->counters >> FIRST_FIXED & 0xff)
        bits |=
            (FIXED_KERNEL | FIXED_USER | FIXED_INTERRUPT | only_if(part->any_thread && fixed < 3, FIXED_ANY_THREAD) |
             only_if(adaptive_bits, FIXED_ADAPTIVE) | only_if(part->extensions & BIT(2), FIXED_NO_RDPMC))
            << 4 * fixed;
    return bits;
}

static uint64_t status_bits(const struct intel_part *part)
{
    return part->counters | GLOBAL_DS_THRESHOLD | only_if(part->metrics, GLOBAL_METRICS) |
           only_if(part->arch_pebs, GLOBAL_ARCH_THRESHOLD) | only_if(part->version >= 3, GLOBAL_UNCORE) |
           only_if(part->version >= 4, GLOBAL_TRACE | GLOBAL_LBRS_FROZEN | GLOBAL_COUNTERS_FROZEN | GLOBAL_ENCLAVE);
}

static uint64_t debug_control_bits(const struct intel_part *part)
{
    /* Single-stepping on branches, branch tracing, bus-lock detection and RTM debugging are held but do nothing. */
    uint64_t inert = BITS(2, 1) | BITS(10, 6) | BIT(13) | BIT(15);
    if (part->guest && part->version <= 2)
        return DEBUG_LBR | BITS(2, 1) | only_if(part->legacy_lbr_depth, DEBUG_FREEZE_LBRS);
    return DEBUG_LBR | inert | only_if(part->version >= 2, DEBUG_FREEZE_LBRS | DEBUG_FREEZE_COUNTERS) |
           only_if(part->capabilities & CAN_FREEZE_IN_SMM, DEBUG_FREEZE_IN_SMM);
}

static uint64_t pebs_enable_bits(const struct intel_part *part)
{
    bool latency_bits = part->format < 4 && core_is(part, CORES(NEHALEM, SKYLAKE));
    return part->pebs_counters | only_if(latency_bits, part->pebs_counters << 32) |
           only_if(core_is(part, SANDY_BRIDGE), PEBS_PRECISE_STORE) |
           only_if(part->capabilities & CAN_OUTPUT_TO_PT, BITS(62, 60));
}

static uint64_t data_config_bits(const struct intel_part *part)
{
    uint64_t included = bits_of(part->counters, 15, 0) << 32 | bits_of(part->counters, 39, 32) << 48;
    uint64_t snapshots = DATA_COUNTERS | included | only_if(part->capabilities & CAN_METRICS, DATA_METRICS);
    return DATA_MEMORY | DATA_GPRS | DATA_XMMS | DATA_LBRS | BITS(31, 24) | only_if(part->counters_group, snapshots);
}

uint64_t intel_writable(const struct intel_part *part, struct intel_register reg)
{
    switch (reg.kind) {
    case REG_COUNTER:
        return width_mask(part, reg.index);
    case REG_SELECT:
        return select_bits(part, reg.index);
    case REG_RELOAD_CAUSES:
        return part->reload_causes;
    case REG_RELOAD:
        return RELOAD_VALUE |
               only_if(part->arch_pebs && part->pebs_counters & BIT(reg.index), RELOAD_PEBS | part->arch_groups);
    case REG_FIXED_CONTROL:
        return fixed_control_bits(part);
    case REG_GLOBAL_CONTROL:
        return part->counters | only_if(part->metrics, GLOBAL_METRICS);
    case REG_STATUS_RESET:
        return status_bits(part) | GLOBAL_CHANGED;
    case REG_STATUS_SET:
        return status_bits(part);
    case REG_DEBUG_CONTROL:
        return debug_control_bits(part);
    case REG_PEBS_ENABLE:
        return pebs_enable_bits(part);
    case REG_DATA_CONFIG:
        return data_config_bits(part);
    case REG_LATENCY_THRESHOLD:
        return BITS(15, 0);
    case REG_FRONTEND:
        return part->core->frontend_bits;
    case REG_OFFCORE_0:
    case REG_OFFCORE_1:
        return part->core->offcore_bits;
    case REG_PEBS_BASE:
        return BITS(51, 12) | BITS(3, 0);
    case REG_PEBS_INDEX:
        return INDEX_OFFSET | INDEX_FULL | INDEX_ENABLE | INDEX_THRESHOLD;
    case REG_FORCE_ABORT:
        return BITS(2, 0);
    case REG_LBR_SELECT:
        return BITS(8, 0) | only_if(!core_is(part, NEHALEM | SANDY_BRIDGE | SILVERMONT), BIT(9));
    case REG_LBR_CONTROL:
        return BIT(0) | only_if(part->lbr_controls & BIT(0), BITS(2, 1)) |
               only_if(part->lbr_controls & BIT(1), BITS(22, 16)) | only_if(part->lbr_controls & BIT(2), BIT(3));
    case REG_LBR_DEPTH:
        return BITS(6, 3);
    case REG_LBR_TOP:
        return part->legacy_lbr_depth - 1;
    default:
        return reg.kind < REG_STATUS ? ~0ULL : 0;
    }
}
