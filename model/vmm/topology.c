#include "model/vmm/topology.h"
#include "model/cache.h"
#include "model/vmm/vcpu.h"

#define LEVEL_THREAD (1U << 8)
#define LEVEL_CORE   (2U << 8)

#define WAYS              8U
#define SELF_INITIALIZING BIT(8)
#define CORE_ID_LIMIT     64U

/* Of leaves 0x80000005 and 0x80000006 */
#define LINE_AND_TAG      (1U << 8 | CACHE_LINE)
#define OUTER_EIGHT_WAYS  (6U << 12)
#define FULLY_ASSOCIATIVE 0xff00U
#define FOR_CODE_AND_DATA 0x10001U
#define KIB(lines)        ((lines) * CACHE_LINE / 1024)
#define L3_UNIT_KIB       512U

enum cache_type {
    CACHE_DATA = 1,
    CACHE_CODE,
    CACHE_UNIFIED,
};

/* This many bits of an APIC id tell the CPUs apart. */
static uint32_t package_bits(void)
{
    uint32_t bits = 0;
    while (BIT(bits) < machine.config->cpu_count)
        bits++;
    return bits;
}

uint32_t brief_topology(uint32_t id)
{
    uint32_t ids = MIN(BIT(package_bits()), UINT8_MAX), line_words = CACHE_LINE / sizeof(uint64_t);
    return id << 24 | ids << 16 | line_words << 8;
}

struct cpuid topology_leaf(uint32_t id, uint32_t subleaf)
{
    const struct model_config *config = machine.config;
    if (subleaf == 0)
        return (struct cpuid){config->threads - 1, config->threads, LEVEL_THREAD, id};
    if (subleaf == 1)
        return (struct cpuid){package_bits(), config->cpu_count, LEVEL_CORE | subleaf, id};
    return (struct cpuid){.ecx = (uint8_t)subleaf, .edx = id};
}

uint32_t amd_package_size(void)
{
    return package_bits() << 12 | (machine.config->cpu_count - 1);
}

struct cpuid amd_core_leaf(uint32_t id)
{
    uint32_t threads = machine.config->threads;
    return (struct cpuid){.eax = id, .ebx = (threads - 1) << 8 | id / threads};
}

struct cpuid cache_leaf(uint32_t subleaf, bool with_cores)
{
    static const struct cache {
        enum cache_type type;
        uint32_t level, lines;
    } caches[] = {
        {CACHE_DATA, 1, CACHE_L1_LINES},
        {CACHE_CODE, 1, CACHE_L1_LINES},
        {CACHE_UNIFIED, 2, CACHE_L2_LINES},
        {CACHE_UNIFIED, 3, CACHE_L3_LINES},
    };
    if (subleaf >= COUNT_OF(caches))
        return (struct cpuid){0};
    const struct cache *cache = &caches[subleaf];
    uint32_t threads = machine.config->threads, ids = BIT(package_bits());
    uint32_t sharers = cache->level == 3 ? ids : threads;
    uint32_t cores = with_cores ? MIN(ids / threads, CORE_ID_LIMIT) : 1;
    return (struct cpuid){
        .eax = cache->type | cache->level << 5 | SELF_INITIALIZING | (sharers - 1) << 14 | (cores - 1) << 26,
        .ebx = (CACHE_LINE - 1) | (WAYS - 1) << 22,
        .ecx = cache->lines / WAYS - 1,
    };
}

struct cpuid amd_l1_leaf(void)
{
    uint32_t cache = KIB(CACHE_L1_LINES) << 24 | WAYS << 16 | LINE_AND_TAG;
    return (struct cpuid){.ebx = (FULLY_ASSOCIATIVE | TLB_L1_PAGES) * FOR_CODE_AND_DATA, .ecx = cache, .edx = cache};
}

struct cpuid outer_caches_leaf(void)
{
    return (struct cpuid){
        .ebx = (OUTER_EIGHT_WAYS | TLB_L2_PAGES) * FOR_CODE_AND_DATA,
        .ecx = KIB(CACHE_L2_LINES) << 16 | OUTER_EIGHT_WAYS | LINE_AND_TAG,
        .edx = KIB(CACHE_L3_LINES) / L3_UNIT_KIB << 18 | OUTER_EIGHT_WAYS | LINE_AND_TAG,
    };
}
