/* The decode cache. A set is picked by address and a slot by its bytes, so code that changes is decoded anew. */
#include "model/vmm/vcpu.h"

#define FETCH_SIZE  16U
#define WAYS        4U
#define HASH_FACTOR 0x9e3779b97f4a7c15

/* Returns how many bytes the guest could fetch. */
static uint32_t fetch_bytes(struct vcpu *vcpu, uint64_t linear, uint64_t bytes[2])
{
    uint64_t physical;
    if (!memory_plain_access(vcpu, linear, 1, MAY_FETCH, &physical))
        return 0;
    uint32_t in_page = PAGE_SIZE - linear % PAGE_SIZE;
    if (in_page >= FETCH_SIZE) {
        __builtin_memcpy(bytes, (const void *)physical, FETCH_SIZE);
        return FETCH_SIZE;
    }
    uint32_t size = memory_plain_access(vcpu, linear + in_page, 1, MAY_FETCH, &physical) ? FETCH_SIZE : in_page;
    return guest_read(vcpu, linear, bytes, size) ? size : 0;
}

/* As fetch_bytes, for a page that the guest has yet to mark as accessed. */
static uint32_t peek_bytes(struct vcpu *vcpu, uint64_t linear, uint64_t bytes[2])
{
    uint32_t size = 0;
    while (size < FETCH_SIZE && guest_read(vcpu, linear + size, (uint8_t *)bytes + size, 1))
        size++;
    return size;
}

static bool matches(const struct instruction *slot, const uint64_t bytes[2], uint32_t size, uint8_t bits)
{
    return (bytes[0] & slot->byte_masks[0]) == slot->bytes[0] && (bytes[1] & slot->byte_masks[1]) == slot->bytes[1] &&
           slot->code_bits == bits && slot->length && slot->length <= size;
}

static const struct instruction *look_up(struct decode_cache *cache, uint64_t linear, const uint64_t bytes[2],
                                         uint32_t size, uint8_t bits)
{
    uint32_t first = linear * HASH_FACTOR >> 32 & (cache->slot_count - 1);
    for (uint32_t way = 0; way < WAYS; way++)
        if (matches(&cache->slots[first ^ way], bytes, size, bits))
            return &cache->slots[first ^ way];
    uint32_t way = 0;
    while (way < WAYS && cache->slots[first ^ way].length)
        way++;
    uint32_t number = first ^ (way < WAYS ? way : cache->misses % WAYS);
    cache->misses++;
    decode(&cache->slots[number], bytes, size, bits, cache->copies[number]);
    return &cache->slots[number];
}

const struct instruction *fetch_instruction(struct vcpu *vcpu, bool *plain)
{
    uint8_t bits = code_bits(vcpu);
    uint64_t linear = vcpu->vmcb.rip + (bits == 64 ? 0 : vcpu->vmcb.cs.base), bytes[2] = {0};
    uint32_t size = fetch_bytes(vcpu, linear, bytes);
    uint32_t known = size == FETCH_SIZE ? size : peek_bytes(vcpu, linear, bytes);
    const struct instruction *instruction = look_up(&vcpu->decoded, linear, bytes, known, bits);
    *plain = instruction->length <= size;
    return instruction;
}
