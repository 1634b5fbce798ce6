#include "lib/platform/topology.h"

#define LEAF_CACHES       4
#define LEAF_TOPOLOGY     0xb
#define LEAF_EXTENDED     0x80000000
#define LEAF_AMD_FEATURES 0x80000001
#define HAS_AMD_TOPOLOGY  BIT(22)
#define LEAF_AMD_TOPOLOGY 0x8000001e
#define HAS_THREAD_COUNT  BIT(28)

static uint32_t bits_for(uint64_t count)
{
    uint32_t bits = 0;
    while (BIT(bits) < count)
        bits++;
    return bits;
}

uint32_t topology_thread_bits(struct cpuid (*read)(uint32_t leaf, uint32_t subleaf))
{
    uint32_t highest = read(0, 0).eax;
    if (highest >= LEAF_TOPOLOGY && read(LEAF_TOPOLOGY, 0).ebx)
        return (uint32_t)bits_of(read(LEAF_TOPOLOGY, 0).eax, 4, 0);
    if (read(LEAF_EXTENDED, 0).eax >= LEAF_AMD_TOPOLOGY && read(LEAF_AMD_FEATURES, 0).ecx & HAS_AMD_TOPOLOGY)
        return bits_for(bits_of(read(LEAF_AMD_TOPOLOGY, 0).ebx, 15, 8) + 1);
    /* AMD has no leaf 4, and its parts without the leaf above have no threads. */
    if (highest < LEAF_CACHES || !read(LEAF_CACHES, 0).eax || !(read(1, 0).edx & HAS_THREAD_COUNT))
        return 0;
    return bits_for(bits_of(read(1, 0).ebx, 23, 16) / (bits_of(read(LEAF_CACHES, 0).eax, 31, 26) + 1));
}
