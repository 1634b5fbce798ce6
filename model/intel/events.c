/* From SDM vol 3B tables 21-1 and 21-3, and Intel's event lists (github.com/intel/perfmon). */
#include "model/intel/events.h"

#define ANY          0xffffffffU
#define NOT_LISTED   32U
#define FIRST_EVENTS 7U /* as old as leaf 0xA */

#define OLD_CORES    CORES(SANDY_BRIDGE, SKYLAKE)
#define NEW_CORES    CORES(ICE_LAKE, PANTHER_COVE)
#define GOLDEN_COVES (GOLDEN_COVE | REDWOOD_COVE)
#define LION_COVES   CORES(LION_COVE, PANTHER_COVE)
#define NEW_ATOMS    CORES(GOLDMONT, ARCTIC_WOLF)

/* In the order of their bits in CPUID */
static const struct {
    uint16_t code;
    enum signal signal;
} architectural[] = {
    {0x003c, SIGNAL_CYCLES},          {0x00c0, SIGNAL_INSTRUCTIONS},   {0x013c, SIGNAL_REFERENCE_CYCLES},
    {0x4f2e, SIGNAL_LLC_REFERENCES},  {0x412e, SIGNAL_LLC_MISSES},     {0x00c4, SIGNAL_BRANCHES},
    {0x00c5, SIGNAL_MISPREDICTS},     {0x01a4, SIGNAL_SLOTS},          {0x02a4, SIGNAL_BACKEND_BOUND},
    {0x0073, SIGNAL_BAD_SPECULATION}, {0x019c, SIGNAL_FRONTEND_BOUND}, {0x02c2, SIGNAL_RETIRING},
    {0x01e4, SIGNAL_LBR_INSERTS},
};

/* The first row that matches holds. A code has UMASK2 in bits 23:16. */
static const struct event_row {
    uint32_t code, cores;
    enum signal signal;
    uint32_t counts_on, precise_on;
} rows[] = {
    {0x00c0, GOLDEN_COVES, SIGNAL_INSTRUCTIONS, ANY, 0xfe},
    {0x00c0, CORE2 | NEHALEM | BONNELL | NEW_CORES | NEW_ATOMS | UNLISTED, SIGNAL_INSTRUCTIONS, ANY, ANY},
    {0x01c0, NEHALEM, SIGNAL_INSTRUCTIONS, ANY, ANY},
    {0x01c0, OLD_CORES, SIGNAL_INSTRUCTIONS, 0x2, 0x2},
    {0x01c2, CORES(NEHALEM, HASWELL), SIGNAL_MICRO_OPS, ANY, ANY},
    {0x02c2, CORES(NEHALEM, GOLDEN_COVE), SIGNAL_MICRO_OPS, ANY, ANY},
    {0x00c2, NEW_ATOMS, SIGNAL_MICRO_OPS, ANY, ANY},
    {0x010e, CORES(NEHALEM, ICE_LAKE), SIGNAL_MICRO_OPS, ANY, 0},
    {0x01ae, GOLDEN_COVES | LION_COVES, SIGNAL_MICRO_OPS, ANY, 0},
    {0x0082, ZHAOXIN, SIGNAL_CYCLES, ANY, 0},

    {0x00c4, NEW_CORES | ATOMS | UNLISTED, SIGNAL_BRANCHES, ANY, ANY},
    {0x04c4, NEHALEM | OLD_CORES, SIGNAL_BRANCHES, ANY, ANY},
    {0x0028, ZHAOXIN, SIGNAL_BRANCHES, ANY, 0},
    {0x20c4, CORES(SANDY_BRIDGE, LION_COVE), SIGNAL_TAKEN, ANY, ANY},
    {0x80c4, GOLDMONT | GOLDMONT_PLUS, SIGNAL_TAKEN, ANY, ANY},
    {0xc0c4, CORES(GRACEMONT, SKYMONT), SIGNAL_TAKEN, ANY, ANY},
    {0xfbc4, COUGAR_COVE | PANTHER_COVE | DARKMONT | ARCTIC_WOLF, SIGNAL_TAKEN, ANY, ANY},
    {0x01c4, NEHALEM | OLD_CORES, SIGNAL_CONDITIONAL, ANY, ANY},
    {0x01c4, ICE_LAKE | GOLDEN_COVES, SIGNAL_TAKEN_CONDITIONAL, ANY, ANY},
    {0x101c4, LION_COVE, SIGNAL_TAKEN_CONDITIONAL, ANY, ANY},
    {0xfec4, CORES(SILVERMONT, SKYMONT), SIGNAL_TAKEN_CONDITIONAL, ANY, ANY},
    {0x03c4, COUGAR_COVE | PANTHER_COVE | DARKMONT | ARCTIC_WOLF, SIGNAL_TAKEN_CONDITIONAL, ANY, ANY},
    {0x00c5, CORE2 | NEW_CORES | ATOMS, SIGNAL_MISPREDICTS, ANY, ANY},
    {0x04c5, OLD_CORES, SIGNAL_MISPREDICTS, ANY, ANY},
    {0x7f89, NEHALEM, SIGNAL_MISPREDICTS, ANY, 0},
    {0x0029, ZHAOXIN, SIGNAL_MISPREDICTS, ANY, 0},

    {0x010b, NEHALEM, SIGNAL_LOADS, ANY, ANY},
    {0x020b, NEHALEM, SIGNAL_STORES, ANY, ANY},
    {0x81d0, OLD_CORES | NEW_CORES | UNLISTED, SIGNAL_LOADS, 0xf, ANY},
    {0x82d0, OLD_CORES | NEW_CORES | UNLISTED, SIGNAL_STORES, 0xf, ANY},
    {0x81d0, NEW_ATOMS, SIGNAL_LOADS, ANY, ANY},
    {0x82d0, NEW_ATOMS, SIGNAL_STORES, ANY, ANY},
    {0x01d1, OLD_CORES | NEW_CORES, SIGNAL_L1_HITS, 0xf, ANY},
    {0x08d1, CORES(HASWELL, PANTHER_COVE), SIGNAL_L1_MISSES, 0xf, ANY},

    {0x100b, NEHALEM, SIGNAL_SLOW_LOADS, 0xf, ANY},
    {0x01cd, SANDY_BRIDGE, SIGNAL_SLOW_LOADS, 0x8, ANY},
    {0x01cd, HASWELL | SKYLAKE, SIGNAL_SLOW_LOADS, 0xf, ANY},
    {0x01cd, ICE_LAKE, SIGNAL_SLOW_LOADS, 0xff, ANY},
    {0x01cd, GOLDEN_COVES, SIGNAL_SLOW_LOADS, 0xfe, ANY},
    {0x01cd, LION_COVES, SIGNAL_SLOW_LOADS, 0x3fc, ANY},
    {0x05d0, CORES(GRACEMONT, SKYMONT), SIGNAL_SLOW_LOADS, 0x3, ANY},
    {0x05d0, DARKMONT, SIGNAL_SLOW_LOADS, ANY, ANY},
    {0x8203, GOLDEN_COVES, SIGNAL_AUXILIARY, 0xf, 0},
    {0x02cd, SANDY_BRIDGE, SIGNAL_SAMPLED_STORES, 0x8, ANY},
    {0x02cd, GOLDEN_COVES, SIGNAL_SAMPLED_STORES, 0x1, ANY},
    {0x02cd, LION_COVES, SIGNAL_SAMPLED_STORES, 0x3, ANY},
    {0x06d0, CORES(GRACEMONT, DARKMONT), SIGNAL_SAMPLED_STORES, ANY, ANY},

    {0x01b7, CORES(NEHALEM, ICE_LAKE), SIGNAL_OFFCORE_0, 0xf, 0},
    {0x01bb, CORES(NEHALEM, ICE_LAKE), SIGNAL_OFFCORE_1, 0xf, 0},
    {0x012a, CORES(GOLDEN_COVE, COUGAR_COVE), SIGNAL_OFFCORE_0, 0xf, 0},
    {0x012b, CORES(GOLDEN_COVE, COUGAR_COVE), SIGNAL_OFFCORE_1, 0xf, 0},
    {0x01b7, ATOMS, SIGNAL_OFFCORE_0, ANY, 0},
    {0x02b7, ATOMS, SIGNAL_OFFCORE_1, ANY, 0},
    {0x01c6, CORES(SKYLAKE, GOLDEN_COVE), SIGNAL_FRONTEND, ANY, ANY},
    {0x03c6, CORES(REDWOOD_COVE, PANTHER_COVE), SIGNAL_FRONTEND, ANY, ANY},
};

static uint32_t architectural_index(uint32_t code)
{
    for (uint32_t i = 0; i < COUNT_OF(architectural); i++)
        if (architectural[i].code == code)
            return i;
    return NOT_LISTED;
}

struct event intel_general_event(const struct intel_part *part, uint32_t counter, uint64_t select)
{
    uint32_t code = bits_of(select, 15, 0) | bits_of(select, 47, 40) << 16, index = architectural_index(code);
    bool offered = part->events & BIT(index);
    /* The codes of later ones may have meant something before. */
    if (index < FIRST_EVENTS && !offered)
        return (struct event){SIGNAL_NOTHING, false};
    for (const struct event_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->code == code && core_is(part, row->cores))
            return (struct event){row->counts_on & BIT(counter) ? row->signal : SIGNAL_NOTHING,
                                  row->precise_on & BIT(counter)};
    return (struct event){offered ? architectural[index].signal : SIGNAL_NOTHING, false};
}

struct event intel_fixed_event(uint32_t counter)
{
    static const enum signal signals[] = {SIGNAL_INSTRUCTIONS,    SIGNAL_CYCLES,         SIGNAL_CYCLES,  SIGNAL_SLOTS,
                                          SIGNAL_BAD_SPECULATION, SIGNAL_FRONTEND_BOUND, SIGNAL_RETIRING};
    uint32_t fixed = counter - FIRST_FIXED;
    return (struct event){fixed < COUNT_OF(signals) ? signals[fixed] : SIGNAL_CYCLES, fixed == 0};
}
