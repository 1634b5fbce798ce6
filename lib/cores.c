/* Sources: SDM vol 3B chapter 21, Intel's event lists (github.com/intel/perfmon), Linux's intel-family.h and core.c. */
#include "lib/cores.h"

#define ANY  UINT32_MAX
#define GP0  0x1U
#define GP1  0x2U
#define LOW4 0xfU
#define F0   BIT(32)

/* In CPUID 0x1A EAX[31:24] */
constexpr uint32_t TYPE_E_CORE = 0x20;
constexpr uint32_t TYPE_P_CORE = 0x40;

/* A model is written as family << 8 | model. `hybrid_id` must match too on the models that have several cores. */
#define MODELS(...) ((const uint16_t[]){__VA_ARGS__, 0})

struct row {
    const uint16_t *models, *hybrid_models;
    uint32_t hybrid_id;
    struct core core;
};

#define CORE(core_name) .name = (core_name), .known = true

/* clang-format off */
#define SANDY_BRIDGE_EVENTS {{0x01c0, GP1}, {0x04c4, LOW4}, {0x20c4, LOW4}, {0x81d0, LOW4}, {0x82d0, LOW4}}
#define COVE_EVENTS(instruction_counters, taken) \
    {{0x00c0, instruction_counters}, {0x00c4, ANY}, {taken, (taken) ? ANY : 0}, {0x81d0, LOW4}, {0x82d0, LOW4}}
#define MONT_EVENTS(taken) {{0x00c0, ANY}, {0x00c4, ANY}, {taken, (taken) ? ANY : 0}, {0x81d0, ANY}, {0x82d0, ANY}}
#define RECENT (CORE_DATA_ADDRESS | CORE_ADDRESS_OPTIONAL)
/* What an unlisted core inherits from the newest of its type. The taken-branch and source encodings change too often. */
#define NEWEST_P_CORE .traits = RECENT, .ack = ACK_LATE, .period_floor = 2, \
    .load_latency = {0x01cd, 0xfc}, .store_latency = {0x02cd, GP0 | GP1}
#define NEWEST_E_CORE .traits = CORE_ATOM | CORE_ADDRESS_OPTIONAL, .ack = ACK_MID, .period_floor = 2

static const struct row rows[] = {
    {MODELS(0x60f, 0x616, 0x617, 0x61d), NULL, 0,
     {CORE("core2"), .traits = CORE_PEBS_GP0_ONLY, .ack = ACK_EARLY, .period_floor = 2, .events = {{0x00c0, GP0}}}},
    {MODELS(0x61a, 0x61e, 0x61f, 0x62e, 0x625, 0x62c, 0x62f), NULL, 0,
     {CORE("nehalem"), .traits = CORE_NEEDS_FLUSH | CORE_LATENCY_ENABLE, .ack = ACK_EARLY, .period_floor = 32,
      .events = {{0x01c0, LOW4}, {0x04c4, LOW4}, {0}, {0x010b, LOW4}, {0x020b, LOW4}},
      .source = SOURCE_NEHALEM, .load_latency = {0x100b, 0x8}}},
    {MODELS(0x62a, 0x62d, 0x63a, 0x63e), NULL, 0,
     {CORE("sandy-bridge"), .traits = CORE_LATENCY_ENABLE | CORE_PRECISE_STORE, .ack = ACK_EARLY, .period_floor = 100,
      .events = SANDY_BRIDGE_EVENTS, .low_skid = GP1,
      .source = SOURCE_SANDY_BRIDGE, .load_latency = {0x01cd, 0x8}, .store_latency = {0x02cd, 0x8}}},
    {MODELS(0x63c, 0x63f, 0x645, 0x646), NULL, 0,
     {CORE("haswell"), .traits = CORE_DATA_ADDRESS | CORE_LATENCY_ENABLE, .ack = ACK_LATE, .period_floor = 128,
      .events = SANDY_BRIDGE_EVENTS, .low_skid = GP1, .source = SOURCE_SANDY_BRIDGE, .load_latency = {0x01cd, 0x8}}},
    {MODELS(0x63d, 0x647, 0x64f, 0x656), NULL, 0,
     {CORE("broadwell"), .traits = CORE_DATA_ADDRESS | CORE_LATENCY_ENABLE, .ack = ACK_LATE, .period_floor = 128,
      .events = SANDY_BRIDGE_EVENTS, .low_skid = GP1, .source = SOURCE_SANDY_BRIDGE, .load_latency = {0x01cd, 0x8}}},
    {MODELS(0x64e, 0x65e, 0x655, 0x68e, 0x69e, 0x6a5, 0x6a6), NULL, 0,
     {CORE("skylake"), .traits = CORE_DATA_ADDRESS | CORE_LATENCY_ENABLE, .ack = ACK_LATE, .period_floor = 2,
      .events = SANDY_BRIDGE_EVENTS, .low_skid = GP1, .source = SOURCE_SKYLAKE, .load_latency = {0x01cd, LOW4}}},
    {MODELS(0x67d, 0x67e, 0x68c, 0x68d, 0x6a7, 0x66a, 0x66c), MODELS(0x68a), 0x40000000,
     {CORE("ice-lake"), .traits = CORE_DATA_ADDRESS, .ack = ACK_LATE, .period_floor = 2,
      .events = COVE_EVENTS(ANY, 0x20c4), .low_skid = F0, .source = SOURCE_SKYLAKE, .load_latency = {0x01cd, 0xff}}},
    {MODELS(0x68f, 0x6cf, 0x6d7), MODELS(0x697, 0x69a, 0x6b7, 0x6ba, 0x6bf), 0x40000001,
     {CORE("golden-cove"), .traits = RECENT | CORE_LATENCY_AUX | CORE_MAY_HIDE_TYPE | CORE_METRICS | CORE_PDIST_NOT_INSNS, .ack = ACK_LATE,
      .period_floor = 2, .events = COVE_EVENTS(0xfe, 0x20c4), .pdist = GP0, .low_skid = F0,
      .source = SOURCE_GOLDEN_COVE, .load_latency = {0x01cd, 0xfe}, .store_latency = {0x02cd, GP0}}},
    {MODELS(0x6ad, 0x6ae), MODELS(0x6aa, 0x6ac, 0x6b5), 0x40000002,
     {CORE("redwood-cove"), .traits = RECENT | CORE_METRICS | CORE_PDIST_NOT_INSNS, .ack = ACK_LATE,
      .period_floor = 2, .events = COVE_EVENTS(0xfe, 0x20c4), .pdist = GP0, .low_skid = F0,
      .source = SOURCE_GOLDEN_COVE, .load_latency = {0x01cd, 0xfe}, .store_latency = {0x02cd, GP0}}},
    {NULL, MODELS(0x6bd, 0x6c5, 0x6c6), 0x40000003,
     {CORE("lion-cove"), .traits = RECENT, .ack = ACK_LATE, .period_floor = 2, .events = COVE_EVENTS(ANY, 0x20c4),
      .pdist = GP0 | GP1, .low_skid = F0,
      .source = SOURCE_LION_COVE, .load_latency = {0x01cd, 0x3fc}, .store_latency = {0x02cd, GP0 | GP1}}},
    {NULL, MODELS(0x6cc, 0x6d5, 0x6e5), 0x40000004,
     {CORE("cougar-cove"), .traits = RECENT, .ack = ACK_LATE, .period_floor = 2, .events = COVE_EVENTS(ANY, 0xfbc4),
      .source = SOURCE_LION_COVE, .load_latency = {0x01cd, 0x3fc}, .store_latency = {0x02cd, GP0 | GP1}}},
    {MODELS(0x1301), NULL, 0,
     {CORE("panther-cove"), .traits = RECENT, .ack = ACK_LATE, .period_floor = 2, .events = COVE_EVENTS(ANY, 0xfbc4),
      .source = SOURCE_PANTHER_COVE, .load_latency = {0x01cd, 0xfc}, .store_latency = {0x02cd, GP0 | GP1}}},
    {NULL, MODELS(0x1201, 0x1203), 0x40000005,
     {CORE("coyote-cove"), NEWEST_P_CORE, .events = COVE_EVENTS(ANY, 0xfbc4), .source = SOURCE_PANTHER_COVE}},

    {MODELS(0x61c, 0x626, 0x627, 0x635, 0x636), NULL, 0,
     {CORE("bonnell"), .traits = CORE_ATOM | CORE_PEBS_GP0_ONLY, .ack = ACK_EARLY, .period_floor = 2,
      .events = {{0x00c0, GP0}}}},
    {MODELS(0x637, 0x64a, 0x64d, 0x65a, 0x64c, 0x675), NULL, 0,
     {CORE("silvermont"), .traits = CORE_ATOM | CORE_PEBS_GP0_ONLY | CORE_TAKEN_CONDITIONAL, .ack = ACK_EARLY,
      .period_floor = 2, .events = {{0}, {0x00c4, GP0}, {0xfec4, GP0}}}},
    {MODELS(0x657, 0x685), NULL, 0,
     {CORE("knights-landing"), .traits = CORE_ATOM | CORE_PEBS_GP0_ONLY | CORE_TAKEN_CONDITIONAL, .ack = ACK_EARLY,
      .period_floor = 2, .events = {{0}, {0x00c4, GP0}, {0xfec4, GP0}}}},
    {MODELS(0x65c, 0x65f), NULL, 0,
     {CORE("goldmont"), .traits = CORE_ATOM | CORE_PEBS_GP0_ONLY | CORE_NON_PRECISE | CORE_DATA_ADDRESS,
      .ack = ACK_EARLY, .period_floor = 2, .events = MONT_EVENTS(0x80c4), .reduced_skid = GP0}},
    {MODELS(0x67a), NULL, 0,
     {CORE("goldmont-plus"), .traits = CORE_ATOM | CORE_PEBS_EXTENDED | CORE_NON_PRECISE | CORE_DATA_ADDRESS,
      .ack = ACK_EARLY, .period_floor = 2, .events = MONT_EVENTS(0x80c4), .reduced_skid = GP0}},
    {MODELS(0x686, 0x696, 0x69c), MODELS(0x68a), 0x20000000,
     {CORE("tremont"), .traits = CORE_ATOM | CORE_TAKEN_CONDITIONAL | CORE_DATA_ADDRESS, .ack = ACK_LATE,
      .period_floor = 2, .events = MONT_EVENTS(0xfec4), .low_skid = GP0 | F0}},
    {MODELS(0x6be), MODELS(0x697, 0x69a, 0x6b7, 0x6ba, 0x6bf), 0x20000001,
     {CORE("gracemont"), .traits = CORE_ATOM | RECENT, .ack = ACK_MID, .period_floor = 2,
      .events = MONT_EVENTS(0xc0c4), .low_skid = GP0 | F0,
      .source = SOURCE_GRACEMONT, .load_latency = {0x05d0, GP0 | GP1}, .store_latency = {0x06d0, ANY}}},
    {MODELS(0x6af, 0x6b6), MODELS(0x6aa, 0x6ac, 0x6b5, 0x6c5), 0x20000002,
     {CORE("crestmont"), .traits = CORE_ATOM | RECENT, .ack = ACK_MID, .period_floor = 2,
      .events = MONT_EVENTS(0xc0c4), .low_skid = GP0 | GP1 | F0,
      .source = SOURCE_CRESTMONT, .load_latency = {0x05d0, GP0 | GP1}, .store_latency = {0x06d0, ANY}}},
    {NULL, MODELS(0x6bd, 0x6c5, 0x6c6), 0x20000003,
     {CORE("skymont"), .traits = CORE_ATOM | RECENT, .ack = ACK_MID, .period_floor = 2,
      .events = MONT_EVENTS(0xc0c4), .low_skid = GP0 | GP1 | F0,
      .source = SOURCE_CRESTMONT, .load_latency = {0x05d0, GP0 | GP1}, .store_latency = {0x06d0, ANY}}},
    {MODELS(0x6dd), MODELS(0x6cc, 0x6d5, 0x6e5), 0x20000004,
     {CORE("darkmont"), .traits = CORE_ATOM | CORE_ADDRESS_OPTIONAL, .ack = ACK_MID, .period_floor = 2,
      .events = MONT_EVENTS(0xfbc4),
      .source = SOURCE_CRESTMONT, .load_latency = {0x05d0, ANY}, .store_latency = {0x06d0, ANY}}},
    {NULL, MODELS(0x1201, 0x1203), 0x20000005,
     {CORE("arctic-wolf"), NEWEST_E_CORE, .events = MONT_EVENTS(0xfbc4),
      /* Linux decodes these two events. Intel's list lacks them, so no suite programs them. */
      .source = SOURCE_ARCTIC_WOLF, .load_latency = {0x05d0, 0}, .store_latency = {0x06d0, 0}}},
};

static const struct core unlisted_p_core = {
    .name = "unlisted", NEWEST_P_CORE, .events = COVE_EVENTS(ANY, 0), .source = SOURCE_UNLISTED,
};
static const struct core unlisted_e_core = {
    .name = "unlisted", NEWEST_E_CORE, .events = MONT_EVENTS(0), .source = SOURCE_UNLISTED,
};
/* Without CPUID leaf 0x1A */
static const struct core unlisted = {
    .name = "unlisted", .ack = ACK_LATE, .period_floor = 128, .events = {{0x00c0, ANY}, {0x00c4, ANY}},
};

/* Other vendors' counters differ by nothing that a row would hold. */
static const struct {
    const char *vendor;
    struct core core;
} vendors[] = {
    {"AuthenticAMD", {CORE("amd"), .ack = ACK_EARLY, .period_floor = 2}},
    {"HygonGenuine", {CORE("hygon"), .ack = ACK_EARLY, .period_floor = 2}},
    {"CentaurHauls", {CORE("zhaoxin"), .ack = ACK_EARLY, .period_floor = 2}},
    {"Shanghai", {CORE("zhaoxin"), .ack = ACK_EARLY, .period_floor = 2}},
};
/* clang-format on */

static bool lists(const uint16_t *models, uint32_t family, uint32_t model)
{
    for (; models && *models; models++)
        if (*models == (family << 8 | model))
            return true;
    return false;
}

const struct core *core_find(const char *vendor, uint32_t family, uint32_t model, uint32_t hybrid_id)
{
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (!strcmp(vendor, vendors[i].vendor))
            return &vendors[i].core;
    if (strcmp(vendor, "GenuineIntel") != 0)
        return &unlisted;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        bool is_type = row->hybrid_id == hybrid_id || (!hybrid_id && row->core.traits & CORE_MAY_HIDE_TYPE);
        if (lists(row->models, family, model) || (is_type && lists(row->hybrid_models, family, model)))
            return &row->core;
    }
    uint32_t type = hybrid_id >> 24;
    return type == TYPE_P_CORE ? &unlisted_p_core : type == TYPE_E_CORE ? &unlisted_e_core : &unlisted;
}

const struct core *core_at(uint32_t index)
{
    return index < COUNT_OF(rows) ? &rows[index].core : NULL;
}

const struct core *core_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!strcmp(name, rows[i].core.name))
            return &rows[i].core;
    return NULL;
}
