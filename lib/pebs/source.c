#include "lib/pebs/source.h"

/* Values of perf's word that only PEBS gives */
#define LVL_MISS      0x4U
#define LVLNUM_L4     0x4U
#define LVLNUM_L2_MHB 0x5U
#define LVLNUM_MSC    0x6U
#define LVLNUM_L0     0x7U
#define SNOOP_NONE    0x2U
#define SNOOP_HIT     0x4U
#define SNOOP_MISS    0x8U
#define TLB_FOUND     (PERF_TLB_HIT | PERF_TLB_L1 | PERF_TLB_L2)
#define FORWARDED     BIT(38)
#define BLOCKED_NA    BIT(40)
#define BLOCKED_DATA  BIT(41)
#define BLOCKED_ADDR  BIT(42)
#define REGION_SHIFT  46

#define CODES         18
#define L2_MISSED     BIT(8)
#define TSX_RTM_ABORT BIT(33)

enum place_flag {
    NEAR = 1 << 0,
    REMOTE = 1 << 1,
    FORWARD = 1 << 2,
};

/* What a source code stands for */
struct place {
    const char *name;
    uint32_t level, level_number, snoop, flags;
};

/* clang-format off */
#define HIT(level) (PERF_LVL_HIT | (level))
static const struct place
    reserved = {"reserved", 0, PERF_LVLNUM_NA, PERF_SNOOP_NA, 0},
    unknown = {"unknown", LVL_MISS, PERF_LVLNUM_L3, PERF_SNOOP_NA, 0},
    no_access = {"unknown", PERF_LVL_NA, PERF_LVLNUM_NA, PERF_SNOOP_NA, 0},
    l0 = {"L0", HIT(0), LVLNUM_L0, SNOOP_NONE, NEAR},
    l1 = {"L1", HIT(PERF_LVL_L1), PERF_LVLNUM_L1, SNOOP_NONE, NEAR},
    fill_buffer = {"LFB", HIT(PERF_LVL_LFB), PERF_LVLNUM_LFB, SNOOP_NONE, NEAR},
    l2 = {"L2", HIT(PERF_LVL_L2), PERF_LVLNUM_L2, SNOOP_NONE, NEAR},
    l2_hit = {"L2-snoop-hit", HIT(PERF_LVL_L2), PERF_LVLNUM_L2, SNOOP_HIT, NEAR},
    l2_hitm = {"L2-hitm", HIT(PERF_LVL_L2), PERF_LVLNUM_L2, PERF_SNOOP_HITM, NEAR},
    l2_buffer = {"L2-miss-buffer", HIT(0), LVLNUM_L2_MHB, SNOOP_NONE, 0},
    l3 = {"L3", HIT(PERF_LVL_L3), PERF_LVLNUM_L3, SNOOP_NONE, 0},
    l3_miss = {"L3-snoop-miss", HIT(PERF_LVL_L3), PERF_LVLNUM_L3, SNOOP_MISS, 0},
    l3_hit = {"L3-snoop-hit", HIT(PERF_LVL_L3), PERF_LVLNUM_L3, SNOOP_HIT, 0},
    l3_hitm = {"L3-hitm", HIT(PERF_LVL_L3), PERF_LVLNUM_L3, PERF_SNOOP_HITM, 0},
    l3_forward = {"L3-forward", HIT(PERF_LVL_L3), PERF_LVLNUM_L3, 0, FORWARD},
    past_l3_hitm = {"past-L3-hitm", LVL_MISS | PERF_LVL_L3, PERF_LVLNUM_L3, PERF_SNOOP_HITM, 0},
    remote_l3 = {"remote-L3", HIT(PERF_LVL_REM_CCE1), PERF_LVLNUM_L3, SNOOP_HIT, REMOTE},
    remote_l3_hitm = {"remote-hitm", HIT(PERF_LVL_REM_CCE1), PERF_LVLNUM_L3, PERF_SNOOP_HITM, REMOTE},
    remote_forward = {"remote-forward", HIT(0), PERF_LVLNUM_ANY_CACHE, 0, REMOTE | FORWARD},
    remote_hitm = {"remote-hitm", HIT(0), PERF_LVLNUM_ANY_CACHE, PERF_SNOOP_HITM, REMOTE},
    far = {"far-memory", HIT(0), LVLNUM_L4, SNOOP_HIT, 0},
    remote_far = {"remote-far-memory", HIT(0), LVLNUM_L4, SNOOP_HIT, REMOTE},
    side_cache = {"memory-side-cache", HIT(0), LVLNUM_MSC, SNOOP_NONE, 0},
    ram = {"RAM", HIT(PERF_LVL_LOC_RAM), PERF_LVLNUM_RAM, SNOOP_NONE, 0},
    ram_shared = {"RAM", HIT(PERF_LVL_LOC_RAM), PERF_LVLNUM_RAM, SNOOP_HIT, 0},
    ram_exclusive = {"RAM", HIT(PERF_LVL_LOC_RAM), PERF_LVLNUM_RAM, SNOOP_NONE | SNOOP_MISS, 0},
    remote_ram = {"remote-RAM", HIT(0), PERF_LVLNUM_RAM, SNOOP_NONE, REMOTE},
    remote_shared = {"remote-RAM", HIT(PERF_LVL_REM_RAM1), PERF_LVLNUM_L3, SNOOP_HIT, REMOTE},
    remote_exclusive = {"remote-RAM", HIT(PERF_LVL_REM_RAM1), PERF_LVLNUM_RAM, SNOOP_NONE | SNOOP_MISS, REMOTE},
    remote_ram_forward = {"remote-forward", HIT(0), PERF_LVLNUM_RAM, 0, REMOTE | FORWARD},
    remote_ram_hitm = {"remote-hitm", HIT(0), PERF_LVLNUM_RAM, PERF_SNOOP_HITM, REMOTE},
    io = {"IO", HIT(PERF_LVL_IO), PERF_LVLNUM_NA, SNOOP_NONE, 0},
    uncached = {"uncached", HIT(PERF_LVL_UNC), PERF_LVLNUM_NA, SNOOP_NONE, 0};

#define UP_TO_L3 &unknown, &l1, &fill_buffer, &l2, &l3
#define OLD_RAM  &ram_shared, &remote_shared, &ram_exclusive, &remote_exclusive, &io, &uncached
#define SKYLAKE  {UP_TO_L3, &l3_miss, &l3_hit, &l3_hitm, &far, &remote_far, &ram_shared, &remote_ram, \
                  &remote_forward, &remote_hitm, &io, &uncached}

/* The flags are masks, 0 where the core has none. A code without a place is reserved. */
static const struct encoding {
    uint16_t code, stlb_miss, locked, data_blocked, address_blocked, off_module;
    bool split_latency;
    const struct place *places[CODES];
} encodings[] = {
    [SOURCE_NEHALEM] = {0xf, 0, 0, 0, 0, 0, false,
        {UP_TO_L3, &l3_hit, &l3_hitm, &l3_hitm, &remote_l3, &remote_l3_hitm, OLD_RAM}},
    [SOURCE_SANDY_BRIDGE] = {0xf, BIT(4), BIT(5), 0, 0, 0, false,
        {UP_TO_L3, &l3_miss, &l3_hit, &l3_hitm, &remote_l3, &remote_l3_hitm, OLD_RAM}},
    [SOURCE_SKYLAKE] = {0xf, BIT(4), BIT(5), 0, 0, 0, false, SKYLAKE},
    [SOURCE_GOLDEN_COVE] = {0xf, BIT(4), BIT(5), BIT(6), BIT(7), 0, true, SKYLAKE},
    [SOURCE_GRACEMONT] = {0xf, BIT(5), BIT(4), BIT(6), 0, 0, true,
        {UP_TO_L3, &l3_hit, &l3_hitm, &l3_hitm, &l3_forward, &remote_l3_hitm, OLD_RAM}},
    [SOURCE_CRESTMONT] = {0xf, BIT(6), BIT(5), BIT(7), 0, 0, true,
        {UP_TO_L3, &l3_miss, &l3_hit, &l3_forward, &l3_hitm, &remote_l3_hitm, &ram, &remote_ram, &remote_ram_forward,
         &remote_ram_hitm, &io, &uncached}},
    [SOURCE_LION_COVE] = {0xff, BIT(10), BIT(11), BIT(12), BIT(13), 0, true,
        {&unknown, &l1, &l1, &fill_buffer, [0x5] = &l2, &l2_buffer, [0x8] = &l3, [0xc] = &l3_forward, &l3_hitm,
         [0xf] = &past_l3_hitm, &side_cache, &ram}},
    [SOURCE_PANTHER_COVE] = {0xf, BIT(11), BIT(12), BIT(13), BIT(14), L2_MISSED, true,
        {&no_access, &l0, &l1, &fill_buffer, &l2, [0x7] = &l2_hit, &l2_hitm, &l2, &l2, [0xf] = &uncached}},
    [SOURCE_ARCTIC_WOLF] = {0xf, BIT(11), BIT(12), BIT(13), BIT(14), L2_MISSED, true,
        {&no_access, &l1, &fill_buffer, &l2, &l2_hit, &l2_hitm, &uncached}},
    [SOURCE_UNLISTED] = {.split_latency = true, .places = {&unknown}},
};
/* clang-format on */

enum memory_event memory_event_of(const struct core *core, uint16_t code)
{
    const uint16_t codes[] = {0, core->events[EVENT_LOADS].code, core->events[EVENT_STORES].code,
                              core->load_latency.code, core->store_latency.code};
    for (uint32_t event = 0; event < COUNT_OF(codes); event++)
        if (codes[event] == code)
            return (enum memory_event)event;
    return MEMORY_OTHER;
}

/* Past L2, Panther Cove and Arctic Wolf give a region: 2 to 6 are caches and agents, 7 is MMIO, 8 and up are memory. */
static struct place off_module_place(uint64_t source)
{
    static const uint32_t shared_snoops[] = {PERF_SNOOP_NA, SNOOP_MISS, SNOOP_HIT, SNOOP_NONE};
    uint32_t region = bits_of(source, 3, 0), remote = source & BIT(4) ? REMOTE : 0;
    bool modified = source & BIT(5), forwarded = source & BIT(6);
    if (region < 2)
        return (struct place){region ? reserved.name : no_access.name, region ? 0 : PERF_LVL_NA,
                              region ? 0 : PERF_LVLNUM_NA, SNOOP_NONE | (region ? 0 : PERF_SNOOP_NA), remote};
    if (region == 7)
        return (struct place){io.name, HIT(0), PERF_LVLNUM_RAM, SNOOP_NONE, remote};
    if (region > 7)
        return (struct place){remote ? remote_ram.name : ram.name, HIT(remote ? PERF_LVL_REM_RAM1 : PERF_LVL_LOC_RAM),
                              PERF_LVLNUM_RAM, SNOOP_NONE, remote};
    struct place place = remote ? (modified ? remote_l3_hitm : remote_l3) : (modified ? l3_hitm : l3);
    place.level |= PERF_LVL_L3;
    if (!modified)
        place.snoop = region == 2 ? shared_snoops[bits_of(source, 7, 6)] : SNOOP_HIT;
    place.flags |= region > 2 && forwarded ? FORWARD : 0;
    return place;
}

/* Linux takes far memory for persistent memory on servers, and for an L4 cache elsewhere. */
static bool has_persistent_memory(const struct pmu *pmu)
{
    static const uint8_t servers[] = {0x55, 0x6a, 0x6c, 0x8f, 0xcf, 0xad, 0xae};
    return pmu->family == 6 && memchr(servers, (int)pmu->model, sizeof(servers));
}

static void decode_place(const struct pmu *pmu, struct pebs_source *decoded, uint64_t source, bool store)
{
    const struct encoding *encoding = &encodings[pmu->core->source];
    uint64_t code = source & encoding->code;
    bool off_module = source & encoding->off_module;
    const struct place *listed = code < CODES ? encoding->places[code] : NULL;
    struct place place = off_module ? off_module_place(source) : listed ? *listed : reserved;
    /* Golden Cove defines its two block bits for loads alone. */
    bool blocks = !store || pmu->core->source != SOURCE_GOLDEN_COVE;
    *decoded = (struct pebs_source){
        .name = place.name,
        .reserved = place.name == reserved.name,
        .retrieved = code != 0,
        .near = place.flags & NEAR,
        .tells_lock = encoding->locked,
        .locked = source & encoding->locked,
        .stlb_miss = source & encoding->stlb_miss,
        .data_blocked = blocks && source & encoding->data_blocked,
        .address_blocked = blocks && source & encoding->address_blocked,
    };
    struct perf_mem mem = {
        .op = store ? PERF_OP_STORE : PERF_OP_LOAD,
        .level = place.level,
        .snoop = place.snoop,
        .lock = !encoding->locked ? PERF_LOCK_NA
                : decoded->locked ? PERF_LOCK_LOCKED
                                  : 0,
        .tlb = !encoding->stlb_miss ? PERF_TLB_NA
               : decoded->stlb_miss ? PERF_TLB_MISS | PERF_TLB_L2
                                    : TLB_FOUND,
        .level_number =
            place.level_number == LVLNUM_L4 && has_persistent_memory(pmu) ? PERF_LVLNUM_PMEM : place.level_number,
        .remote = place.flags & REMOTE,
    };
    uint64_t blocked = (decoded->data_blocked ? BLOCKED_DATA : 0) | (decoded->address_blocked ? BLOCKED_ADDR : 0);
    if (!blocked && pmu->core->source != SOURCE_NEHALEM)
        blocked = BLOCKED_NA;
    decoded->data_src = perf_mem_word(&mem) | blocked | (place.flags & FORWARD ? FORWARDED : 0) |
                        (off_module && code > 1 ? code << REGION_SHIFT : 0);
}

/* A store of Sandy Bridge to Redwood Cove says whether it hit L1, and a precise store also has the two flags. */
static void decode_l1_hit(struct pebs_source *decoded, struct perf_mem *mem, uint64_t source, bool precise_store)
{
    const struct encoding *encoding = &encodings[SOURCE_SANDY_BRIDGE];
    decoded->retrieved = true;
    decoded->near = source & 1;
    decoded->name = decoded->near ? l1.name : "past-L1";
    mem->op = PERF_OP_STORE;
    mem->level = PERF_LVL_L1 | (decoded->near ? PERF_LVL_HIT : LVL_MISS);
    if (!precise_store)
        return;
    decoded->tells_lock = true;
    decoded->locked = source & encoding->locked;
    decoded->stlb_miss = source & encoding->stlb_miss;
    mem->lock = decoded->locked ? PERF_LOCK_LOCKED : 0;
    mem->tlb = PERF_TLB_L2 | (decoded->stlb_miss ? PERF_TLB_MISS : PERF_TLB_HIT);
    mem->level_number = 0;
}

static void decode_without_place(const struct core *core, struct pebs_source *decoded, enum memory_event event,
                                 uint64_t source)
{
    struct perf_mem mem = {PERF_OP_NA, PERF_LVL_NA, PERF_SNOOP_NA, PERF_LOCK_NA, PERF_TLB_NA, PERF_LVLNUM_NA, false, 0};
    bool tells_direction =
        core->traits & CORE_DATA_ADDRESS && core->source >= SOURCE_SANDY_BRIDGE && core->source <= SOURCE_GOLDEN_COVE;
    *decoded = (struct pebs_source){.name = unknown.name};
    if (event == MEMORY_LOADS && tells_direction)
        mem.op = PERF_OP_LOAD;
    if (event == MEMORY_STORES && tells_direction)
        decode_l1_hit(decoded, &mem, source, false);
    if (event == MEMORY_STORE_LATENCY && core->traits & CORE_PRECISE_STORE)
        decode_l1_hit(decoded, &mem, source, true);
    decoded->data_src = perf_mem_word(&mem);
}

struct pebs_source pebs_source_decode(const struct pmu *pmu, enum memory_event event, uint64_t source, uint64_t latency,
                                      uint64_t tsx)
{
    const struct core *core = pmu->core;
    struct pebs_source decoded;
    bool store = event == MEMORY_STORE_LATENCY, split = encodings[core->source].split_latency;
    if (core->source != SOURCE_NONE && (event == MEMORY_LOAD_LATENCY || (store && split)))
        decode_place(pmu, &decoded, source, store);
    else
        decode_without_place(core, &decoded, event, source);

    decoded.cache_latency = split ? bits_of(latency, 47, 32) : (uint32_t)latency;
    decoded.instruction_latency = split ? bits_of(latency, 15, 0) : 0;
    decoded.compared_latency = split ? decoded.instruction_latency : decoded.cache_latency;
    decoded.tsx_cycles = (uint32_t)tsx;
    decoded.tsx_flags = bits_of(tsx, 39, 32);
    /* Before format 4 the event chooses the weight. From then on the latency is taken unless it is 0. */
    bool by_latency = pmu->pebs_format < 4 ? event == MEMORY_LOAD_LATENCY : decoded.cache_latency != 0;
    decoded.weight = by_latency ? decoded.cache_latency : decoded.tsx_cycles;
    decoded.instruction_weight = decoded.instruction_latency;
    return decoded;
}

uint64_t pebs_transaction(uint64_t tsx, uint64_t rax)
{
    bool explicit_abort = tsx & TSX_RTM_ABORT && rax & 1;
    return bits_of(tsx, 39, 32) | (explicit_abort ? bits_of(rax, 31, 24) << 32 : 0);
}
