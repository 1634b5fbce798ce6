/* From SDM vol 3B 21.3 to 21.9, and the masks of Linux's arch/x86/events/intel/core.c. */
#include "model/intel/cores.h"

#define GP0    BIT(0)
#define GP1    BIT(1)
#define FIXED0 BIT(32)

#define FAMILY_NOVA_LAKE      0x12U
#define FAMILY_DIAMOND_RAPIDS 0x13U
#define HYBRID_COYOTE_COVE    0x40000005U

/* The sources are L1, L2, L3, another core's modified line, memory and uncached. */
static const struct source_encoding nehalem = {{1, 3, 4, 6, 0xa, 0xf}, 0, 0, false};
static const struct source_encoding sandy_bridge = {{1, 3, 4, 6, 0xa, 0xf}, BIT(4), BIT(5), false};
static const struct source_encoding skylake = {{1, 3, 4, 7, 0xa, 0xf}, BIT(4), BIT(5), false};
static const struct source_encoding golden_cove = {{1, 3, 4, 7, 0xa, 0xf}, BIT(4), BIT(5), true};
static const struct source_encoding lion_cove = {{1, 5, 8, 0xd, 0x11, 0x11}, BIT(10), BIT(11), true};
static const struct source_encoding panther_cove = {{2, 4, 0x102, 0x123, 0x108, 0xf}, BIT(11), BIT(12), true};
static const struct source_encoding gracemont = {{1, 3, 4, 6, 0xa, 0xf}, BIT(5), BIT(4), true};
static const struct source_encoding crestmont = {{1, 3, 4, 8, 0xa, 0xf}, BIT(6), BIT(5), true};
static const struct source_encoding arctic_wolf = {{1, 3, 0x102, 0x123, 0x108, 6}, BIT(11), BIT(12), true};

static const struct intel_core cores[] = {
    {CORE2, "\x0f\x16\x17\x1d", 0, 0x10c2, 4, 4, .encoding = &nehalem},
    {NEHALEM, "\x1a\x1e\x1f\x2e\x25\x2c\x2f", 0, 0x11c3, 16, 4, .offcore_bits = 0xffff, .encoding = &nehalem},
    {SANDY_BRIDGE, "\x2a\x2d\x3a\x3e", 0, 0x31c3, 16, 4, .pdir = GP1, .offcore_bits = 0x3fffff8fff,
     .encoding = &sandy_bridge},
    {HASWELL, "\x3c\x3f\x45\x46\x3d\x47\x4f\x56", 0, 0x32c4, 16, 4, .pdir = GP1, .offcore_bits = 0x3fffff8fff,
     .encoding = &sandy_bridge},
    {SKYLAKE, "\x4e\x5e\x55\x8e\x9e\xa5\xa6", 0, 0x33c5, 32, 4, .pdir = GP1, .offcore_bits = 0x3fffff8fff,
     .frontend_bits = 0x7fff17, .encoding = &skylake},
    {ICE_LAKE, "\x7d\x7e\x8c\x8d\xa7\x6a\x6c", 0x40000000, 0xf4c5, 32, 5, .pdir = FIXED0, .offcore_bits = 0x3fffffbfff,
     .frontend_bits = 0x7fff17, .encoding = &skylake},
    {GOLDEN_COVE, "\x8f\xcf\xd7\x97\x9a\xb7\xba\xbf", 0x40000001, 0xf4ff, 0, 6, .pdist = GP0, .disputed = FIXED0,
     .offcore_bits = 0x3fffffffff, .frontend_bits = 0x7fff1f, .encoding = &golden_cove},
    {REDWOOD_COVE, "\xad\xae\xaa\xac\xb5", 0x40000002, 0x2f4ff, 0, 6, .pdist = GP0, .disputed = FIXED0,
     .offcore_bits = 0x3fffffffff, .frontend_bits = 0x7fff1f, .encoding = &golden_cove},
    {LION_COVE, "\xbd\xc5\xc6", 0x40000003, 0x2f6ff, 0, 8, .pdist = GP0 | GP1, .disputed = FIXED0,
     .offcore_bits = 0xfffffffffff, .frontend_bits = 0x7fff1f, .encoding = &lion_cove},
    {COUGAR_COVE, "\xcc\xd5\xe5", 0x40000004, 0x2ffff, 0, 8, .offcore_bits = 0xfffffffffff, .frontend_bits = 0x7fff1f,
     .encoding = &lion_cove},
    {PANTHER_COVE, "", HYBRID_COYOTE_COVE, 0x2ffff, 0, 8, .frontend_bits = 0xffffff, .encoding = &panther_cove},
    {BONNELL, "\x1c\x26\x27\x35\x36", 0, 0xc1, 8, 2, .encoding = &nehalem},
    {SILVERMONT, "\x37\x4a\x4d\x5a\x4c\x75\x57\x85", 0, 0x32c1, 8, 2, .offcore_bits = 0x768005ffff,
     .encoding = &nehalem},
    {GOLDMONT, "\x5c\x5f", 0, 0x33c6, 32, 3, .reduced_skid = GP0, .offcore_bits = 0x760005ffbf, .encoding = &nehalem},
    {GOLDMONT_PLUS, "\x7a", 0, 0x33c7, 32, 4, .reduced_skid = GP0, .offcore_bits = 0x760005ffbf, .encoding = &nehalem},
    {TREMONT, "\x86\x96\x9c", 0x20000000, 0x174c7, 32, 4, .disputed = GP0 | FIXED0, .offcore_bits = 0x800ff0ffffff9fff,
     .encoding = &nehalem},
    {GRACEMONT, "\xbe", 0x20000001, 0x174ff, 0, 5, .disputed = GP0 | FIXED0, .offcore_bits = 0x3fffffffff,
     .encoding = &gracemont},
    {CRESTMONT, "\xaf\xb6", 0x20000002, 0x375ff, 0, 6, .disputed = GP0 | GP1 | FIXED0,
     .offcore_bits = 0x800ff3ffffffffff, .encoding = &crestmont},
    {SKYMONT, "", 0x20000003, 0x276ff, 0, 8, .disputed = GP0 | GP1 | FIXED0, .offcore_bits = 0x800ff3ffffffffff,
     .encoding = &crestmont},
    {DARKMONT, "\xdd", 0x20000004, 0x27fff, 0, 8, .offcore_bits = 0x800ff3ffffffffff, .encoding = &crestmont},
    {ARCTIC_WOLF, "", 0x20000005, 0x27fff, 0, 8, .encoding = &arctic_wolf},
};
static const struct intel_core zhaoxin = {ZHAOXIN, "", 0, 0x2000, 0, 4, .encoding = &nehalem};
static const struct intel_core unlisted = {UNLISTED, "", 0, 0x2000, 32, 4, .encoding = &golden_cove};

static bool has_model(const struct intel_core *core, uint32_t model)
{
    for (const char *listed = core->models; *listed; listed++)
        if ((uint8_t)*listed == model)
            return true;
    return false;
}

/* A hybrid part's model is listed under its big core. Its other cores go by their ids. */
const struct intel_core *intel_core_of(bool intel, uint32_t family, uint32_t model, uint32_t hybrid_id)
{
    if (!intel)
        return &zhaoxin;
    if (family == FAMILY_DIAMOND_RAPIDS || (family == FAMILY_NOVA_LAKE && !hybrid_id))
        hybrid_id = HYBRID_COYOTE_COVE;
    for (uint32_t i = 0; hybrid_id && i < COUNT_OF(cores); i++)
        if (cores[i].hybrid_id == hybrid_id)
            return &cores[i];
    for (uint32_t i = 0; family == 6 && i < COUNT_OF(cores); i++)
        if (has_model(&cores[i], model))
            return &cores[i];
    return &unlisted;
}
