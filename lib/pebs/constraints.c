/*
 * From the constraint and extra-register tables of Linux's arch/x86/events/intel/core.c and ds.c, and from
 * Intel's event lists. Where one row of
 * cores.c stands for several of Linux's tables, or where its versions differ, the narrowest limit holds.
 */
#include "lib/pebs/constraints.h"

#define MSR_OFFCORE_RESPONSE(n) (0x1a6U + (n))
#define MSR_PEBS_FRONTEND       0x3f7

#define ANY_DEMAND_READ  0x10001  /* demand data reads, with any response */
#define NEHALEM_READ     0xff01   /* the same before Sandy Bridge */
#define FRONTEND_STARVED 0x400106 /* no micro-op was delivered for a cycle */

#define FIRST_MEMORY_EVENT 0xd0
#define LAST_MEMORY_EVENT  0xd3

#define ALL       0xffffU
#define LOW4      0xfU
#define ANY_UMASK 0x100U

/* The first limit that matches an event holds. A list ends with no counters. */
struct limit {
    uint8_t first, last; /* event selects */
    uint16_t umask;
    uint16_t counters;
    bool pebs_only; /* the event counts on more, by a later limit or on all */
};

/* clang-format off */
#define RANGE(first, last, counters) {first, last, ANY_UMASK, counters, false}
#define SELECT(select, counters)     RANGE(select, select, counters)
#define CODE(code, counters)         {(code) & 0xff, (code) & 0xff, (code) >> 8, counters, false}
#define PEBS(code, counters)         {(code) & 0xff, (code) & 0xff, (code) >> 8, counters, true}
#define LIMITS(...)                  ((const struct limit[]){__VA_ARGS__, {0}})

#define BEFORE_ICE_LAKE CODE(0x01c0, 0x2), RANGE(FIRST_MEMORY_EVENT, LAST_MEMORY_EVENT, LOW4)
#define SANDY_BRIDGE LIMITS(BEFORE_ICE_LAKE, SELECT(0x48, 0x4), CODE(0x02a3, 0x4), CODE(0x06a3, 0x4), \
    CODE(0x08a3, 0x4), CODE(0x0ca3, 0x4), SELECT(0xa3, LOW4), CODE(0x0279, LOW4), CODE(0x019c, LOW4), SELECT(0xcd, 0x8))
#define HASWELL LIMITS(BEFORE_ICE_LAKE, CODE(0x0148, 0x4), CODE(0x08a3, 0x4), CODE(0x0ca3, 0x4), CODE(0x04a3, LOW4), \
    SELECT(0xcd, 0x8))
#define ICE_LAKE LIMITS(PEBS(0x01b7, 0x1), PEBS(0x01bb, 0x1), PEBS(0x40cc, 0x1), \
    RANGE(0x03, 0x0a, LOW4), RANGE(0x1f, 0x28, LOW4), SELECT(0x32, LOW4), RANGE(0x48, 0x56, LOW4), \
    RANGE(0x60, 0x8b, LOW4), CODE(0x04a3, ALL), CODE(0x10a3, ALL), CODE(0x14a3, ALL), SELECT(0xa3, LOW4), \
    RANGE(0xa8, 0xb0, LOW4), RANGE(0xb7, 0xbd, LOW4), RANGE(0xd0, 0xe6, LOW4), RANGE(0xef, 0xf4, LOW4))
#define GOLDEN_COVE LIMITS(PEBS(0x012a, 0x1), PEBS(0x012b, 0x1), \
    SELECT(0x2e, ALL), SELECT(0x3c, ALL), RANGE(0x01, 0x8f, LOW4), CODE(0x01a3, LOW4), \
    CODE(0x02a3, LOW4), CODE(0x05a3, LOW4), CODE(0x06a3, LOW4), CODE(0x08a3, LOW4), CODE(0x0ca3, LOW4), \
    CODE(0x04a4, 0x1), CODE(0x08a4, 0x1), {0xc0, 0xc0, ANY_UMASK, 0xfe, true}, CODE(0x01cd, 0xfe), CODE(0x02cd, 0x1), \
    SELECT(0xce, 0x1), RANGE(0xd0, 0xdf, LOW4))
#define SINCE_LION_COVE SELECT(0x20, LOW4), CODE(0x04a4, 0x1), CODE(0x08a4, 0x1), CODE(0x01b1, 0x8), CODE(0x02cd, 0x3)
#define LION_COVE LIMITS(SINCE_LION_COVE, PEBS(0x012a, 0x1), PEBS(0x012b, 0x1), RANGE(0x2a, 0x2b, LOW4), \
    CODE(0x0148, 0x4), CODE(0x0175, 0x4), CODE(0x08a3, 0x4), CODE(0x0ca3, 0x4), CODE(0x10a4, 0x8), \
    CODE(0x01cd, 0x3fc), CODE(0x87d0, ALL), RANGE(0xd0, 0xdf, LOW4))
#define PANTHER_COVE LIMITS(SINCE_LION_COVE, CODE(0x0446, LOW4), CODE(0x0846, LOW4), CODE(0x0847, LOW4), \
    CODE(0x0148, LOW4), CODE(0x0275, LOW4), CODE(0x0176, LOW4), SELECT(0x79, LOW4), CODE(0x01b2, LOW4), \
    CODE(0x02b2, LOW4), CODE(0x01cd, 0xfc), SELECT(0xce, 0x1), RANGE(0xd0, 0xd4, LOW4), SELECT(0xd6, LOW4), \
    SELECT(0xdf, LOW4), CODE(0x08a3, 0x4), CODE(0x10a3, 0x8), CODE(0x10a4, 0x8), SELECT(0x4f, LOW4), \
    {0x2a, 0x2a, ANY_UMASK, 0x1, true})
#define ATOM_OFFCORE_PEBS PEBS(0x01b7, 0x1), PEBS(0x02b7, 0x1)
#define GRACEMONT LIMITS(ATOM_OFFCORE_PEBS, CODE(0x05d0, 0x3))
#define ARCTIC_WOLF LIMITS(CODE(0x01b7, 0x1), CODE(0x02b7, 0x2), CODE(0x04b7, 0x4), CODE(0x08b7, 0x8), \
    CODE(0x0175, 0x1), CODE(0x0275, 0x2), CODE(0x21d3, 0x1), CODE(0x22d3, 0x1))

#define OLD_OFFCORE(valid)          {0x01b7, valid}, {0x01bb, valid}
#define NEW_OFFCORE(valid)          {0x012a, valid}, {0x012b, valid}
#define ATOM_OFFCORE(first, second) {0x01b7, first}, {0x02b7, second}
#define CRESTMONT_OFFCORE           ATOM_OFFCORE(0x800ff3ffffffffff, 0xff3ffffffffff)

/* A core that is not here has no limits that are known. */
static const struct row {
    const char *core;
    const struct limit *limits;
    struct {
        uint16_t event;
        uint64_t valid;
    } extras[EXTRA_REGISTERS];
} rows[] = {
    {"core2", LIMITS(SELECT(0x10, 0x1), RANGE(0x11, 0x13, 0x2), SELECT(0x14, 0x1), SELECT(0x18, 0x1), SELECT(0x19, 0x2),
                     SELECT(0xa1, 0x1), SELECT(0xc9, 0x1), SELECT(0xcb, 0x1)), {{0}}},
    {"nehalem", LIMITS(RANGE(0x40, 0x43, 0x3), SELECT(0x48, 0x3), SELECT(0x4e, 0x3), SELECT(0x51, 0x3),
                       SELECT(0x60, 0x1), SELECT(0x63, 0x3), SELECT(0xb3, 0x1)), {{0x01b7, 0xffff}}},
    {"sandy-bridge", SANDY_BRIDGE, {OLD_OFFCORE(0x3f807f8fff)}},
    {"haswell", HASWELL, {OLD_OFFCORE(0x3fffff8fff)}},
    {"broadwell", HASWELL, {OLD_OFFCORE(0x3fffff8fff)}},
    {"skylake", LIMITS(BEFORE_ICE_LAKE, SELECT(0xc6, LOW4), SELECT(0xcd, LOW4)),
     {OLD_OFFCORE(0x3fffff8fff), {0x01c6, 0x7fff17}}},
    {"ice-lake", ICE_LAKE, {OLD_OFFCORE(0x3fffffbfff), {0x01c6, 0x7fff17}}},
    {"golden-cove", GOLDEN_COVE, {NEW_OFFCORE(0x3fffffffff), {0x01c6, 0x7fff1f}}},
    {"redwood-cove", GOLDEN_COVE, {NEW_OFFCORE(0x3fffffffff), {0x03c6, 0x7fff1f}}},
    {"lion-cove", LION_COVE, {NEW_OFFCORE(0xfffffffffff), {0x03c6, 0x7fff1f}}},
    {"cougar-cove", LION_COVE, {NEW_OFFCORE(0xfffffffffff), {0x03c6, 0x7fff1f}}},
    {"panther-cove", PANTHER_COVE, {{0}, {0}, {0x03c6, 0x7fff1f}}},
    {"coyote-cove", PANTHER_COVE, {{0}, {0}, {0x03c6, 0x7fff1f}}},
    {"silvermont", NULL, {ATOM_OFFCORE(0x768005ffff, 0x368005ffff)}},
    {"goldmont", NULL, {ATOM_OFFCORE(0x760005ffbf, 0x360005ffbf)}},
    {"goldmont-plus", NULL, {ATOM_OFFCORE(0x760005ffbf, 0x360005ffbf)}},
    {"tremont", LIMITS(ATOM_OFFCORE_PEBS), {ATOM_OFFCORE(0x800ff0ffffff9fff, 0xff0ffffff9fff)}},
    {"gracemont", GRACEMONT, {ATOM_OFFCORE(0x3fffffffff, 0x3fffffffff)}},
    {"crestmont", GRACEMONT, {CRESTMONT_OFFCORE}},
    {"skymont", GRACEMONT, {CRESTMONT_OFFCORE}},
    {"darkmont", LIMITS(ATOM_OFFCORE_PEBS), {CRESTMONT_OFFCORE}},
    {"arctic-wolf", ARCTIC_WOLF, {{0}}},
};
/* clang-format on */

static const struct row *row_of(const struct core *core)
{
    static const struct row none;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strcmp(row->core, core->name) == 0)
            return row;
    return &none;
}

static uint64_t allowed(const struct pmu *pmu, uint16_t code, bool for_pebs)
{
    uint8_t select = (uint8_t)code, umask = code >> 8;
    /* On Ice Lake 0x01C0 is an older name of fixed counter 0, and no event of a general one. */
    if (code == 0x01c0 && strcmp(pmu->core->name, "ice-lake") == 0)
        return BIT(FIXED(0));
    if (select == 0)
        return umask >= 1 && FIXED(umask - 1U) < COUNTER_SLOTS ? BIT(FIXED(umask - 1U)) : 0;
    for (const struct limit *limit = row_of(pmu->core)->limits; limit && limit->counters; limit++)
        if (select >= limit->first && select <= limit->last && (limit->umask == ANY_UMASK || limit->umask == umask) &&
            (for_pebs || !limit->pebs_only))
            return limit->counters;
    /* Whatever is limited on a known core can run on the lowest four counters, or on some of them. */
    bool architectural = code == 0x003c || code == 0x00c0 || code == 0x00c4;
    return pmu->core->known || architectural ? GP_COUNTERS : LOW4;
}

uint64_t allowed_counters(const struct pmu *pmu, uint16_t code)
{
    return allowed(pmu, code, false) & pmu->counters;
}

uint64_t allowed_pebs_counters(const struct pmu *pmu, uint16_t code)
{
    return allowed(pmu, code, true) & pmu->pebs_counters;
}

bool leaks_to_sibling(const struct core *core, uint16_t code)
{
    uint8_t select = (uint8_t)code;
    return select >= FIRST_MEMORY_EVENT && select <= LAST_MEMORY_EVENT &&
           (!strcmp(core->name, "sandy-bridge") || !strcmp(core->name, "haswell"));
}

enum event_kind event_kind_of(const struct core *core, uint16_t code)
{
    enum event_kind kind = 0;
    while (kind < EVENT_KINDS && (!code || core->events[kind].code != code))
        kind++;
    return kind;
}

struct extra_register extra_register_at(const struct pmu *pmu, uint32_t index)
{
    static const struct extra_register registers[EXTRA_REGISTERS] = {
        {"offcore0", MSR_OFFCORE_RESPONSE(0), .usual = ANY_DEMAND_READ},
        {"offcore1", MSR_OFFCORE_RESPONSE(1), .usual = ANY_DEMAND_READ},
        {"frontend", MSR_PEBS_FRONTEND, .usual = FRONTEND_STARVED},
    };
    struct extra_register extra = registers[index];
    extra.event = row_of(pmu->core)->extras[index].event;
    extra.valid = row_of(pmu->core)->extras[index].valid;
    if (extra.usual & ~extra.valid)
        extra.usual = NEHALEM_READ;
    return extra;
}
