/*
 * Walks the guest's page tables, and in L2 those of L1 as a second stage.
 * An x86-64 EFI payload has four levels, or no paging while it starts a CPU.
 */
#include "model/vmm/vcpu.h"

#define TOP_SHIFT         39U
#define PAT_UC_MINUS      7U
#define EVERY_RIGHT       (MAY_READ | MAY_WRITE | MAY_FETCH | MAY_USER)
#define OFFSET_IN_PAGE(a) ((a) & (PAGE_SIZE - 1))

static enum memory_type type_of(uint64_t entry, uint32_t shift)
{
    uint32_t pat_bit = shift == PAGE_SHIFT ? 7 : 12;
    uint32_t slot = bits_of(entry, 4, 3) | bits_of(entry, pat_bit, pat_bit) << 2;
    uint32_t type = bits_of(host_read_msr(MSR_PAT), 8 * slot + 2, 8 * slot);
    return type == PAT_UC_MINUS ? MEMORY_UC : type;
}

/* `common` has the bits that the entries of all levels have, and `any` those of any. */
static uint32_t rights_of(uint64_t common, uint64_t any, uint64_t last)
{
    if (!(common & PTE_ACCESSED))
        return 0;
    return MAY_READ | (common & PTE_WRITABLE && last & PTE_DIRTY ? MAY_WRITE : 0) |
           (any & PTE_NO_FETCH ? 0 : MAY_FETCH) | (common & PTE_USER ? MAY_USER : 0);
}

/* Replaces `address` by the host's, which differs in L2 only. */
static bool translate_table_address(struct vcpu *vcpu, uint64_t *address)
{
    struct stage2_mapping mapping;
    if (!vcpu->nested.stage2.format)
        return true;
    if (!stage2_translate(vcpu, *address, MAY_READ, &mapping))
        return false;
    *address = mapping.physical;
    return true;
}

static bool walk_first_stage(struct vcpu *vcpu, uint64_t page, struct translation_slot *slot)
{
    if (!(vcpu->vmcb.cr0 & CR0_PG)) {
        slot->mapping = (struct mapping){(uint32_t)page, PAGE_SHIFT, MEMORY_WB, true, true};
        slot->rights = EVERY_RIGHT;
        return true;
    }
    if (!in_long_mode(vcpu) || !is_canonical(page))
        return false;
    uint64_t entry = vcpu->vmcb.cr3, common = ~0ULL, any = 0;
    uint32_t shift = TOP_SHIFT + LEVEL_BITS;
    do {
        shift -= LEVEL_BITS;
        uint64_t table = entry & PTE_ADDRESS;
        if (!translate_table_address(vcpu, &table))
            return false;
        entry = ((const volatile uint64_t *)table)[page >> shift & low_bits(LEVEL_BITS)];
        if (!(entry & PTE_PRESENT) || (entry & PTE_ADDRESS) >= ADDRESS_SPACE)
            return false;
        common &= entry;
        any |= entry;
    } while (shift > PAGE_SHIFT && !(entry & PTE_LARGE));
    uint64_t physical = (entry & PTE_ADDRESS & ~low_bits(shift)) | (page & low_bits(shift));
    slot->mapping = (struct mapping){physical, shift, type_of(entry, shift), common & PTE_WRITABLE, common & PTE_USER};
    slot->rights = rights_of(common, any, entry);
    if (page & BIT(63) && any & PTE_NO_FETCH && fault_acts(&vcpu->faults, FAULT_UPPER_HALF_MISMAPPED))
        slot->mapping.physical = (uintptr_t)vcpu->stray_page;
    return true;
}

static APART bool walk(struct vcpu *vcpu, uint64_t page, struct translation_slot *slot)
{
    struct stage2_mapping mapping;
    slot->generation = 0;
    if (!walk_first_stage(vcpu, page, slot))
        return false;
    if (!vcpu->nested.stage2.format)
        return true;
    slot->guest_physical = slot->mapping.physical;
    if (!stage2_translate(vcpu, slot->guest_physical, MAY_READ, &mapping))
        return false;
    slot->mapping.physical = mapping.physical;
    slot->mapping.type = mapping.ignores_pat ? mapping.type : slot->mapping.type;
    slot->rights &= mapping.plain_rights | MAY_USER;
    return true;
}

static inline const struct translation_slot *look_up(const struct vcpu *vcpu, uint64_t linear)
{
    struct translations *translations = &machine.vcpus[vcpu->index].translations;
    uint64_t page = linear - OFFSET_IN_PAGE(linear);
    struct translation_slot *slot = &translations->slots[page / PAGE_SIZE % TRANSLATION_SLOTS];
    if (slot->page == page && slot->generation == translations->generation)
        return slot;
    if (!walk(&machine.vcpus[vcpu->index], page, slot))
        return NULL;
    slot->page = page;
    slot->generation = translations->generation;
    return slot;
}

bool guest_translate(const struct vcpu *vcpu, uint64_t linear, struct mapping *mapping)
{
    const struct translation_slot *slot = look_up(vcpu, linear);
    if (!slot)
        return false;
    *mapping = slot->mapping;
    mapping->physical += OFFSET_IN_PAGE(linear);
    return true;
}

bool memory_plain_access(struct vcpu *vcpu, uint64_t linear, uint32_t size, uint32_t rights, uint64_t *physical)
{
    const struct translation_slot *slot = look_up(vcpu, linear);
    rights |= vcpu->vmcb.cpl == 3 ? MAY_USER : 0;
    if (!slot || rights & ~slot->rights || OFFSET_IN_PAGE(linear) + size > PAGE_SIZE)
        return false;
    *physical = slot->mapping.physical + OFFSET_IN_PAGE(linear);
    return true;
}

static bool copy_physical(uint64_t physical, void *bytes, size_t size, bool write)
{
    if (physical >= ADDRESS_SPACE || size > ADDRESS_SPACE - physical)
        return false;
    memcpy(write ? (void *)physical : bytes, write ? bytes : (void *)physical, size);
    return true;
}

APART bool memory_prepare_write(const struct vcpu *vcpu, uint64_t linear, size_t size)
{
    for (uint64_t offset = 0; offset < OFFSET_IN_PAGE(linear) + size; offset += PAGE_SIZE) {
        const struct translation_slot *slot = look_up(vcpu, linear + offset);
        struct stage2_mapping mapping;
        if (!slot || (vcpu->nested.stage2.format &&
                      !stage2_translate(&machine.vcpus[vcpu->index], slot->guest_physical, MAY_WRITE, &mapping)))
            return false;
    }
    return true;
}

static bool copy_linear(const struct vcpu *vcpu, uint64_t linear, uint8_t *bytes, size_t size, bool write)
{
    for (size_t done = 0, part; done < size; done += part) {
        struct mapping mapping;
        part = MIN(size - done, PAGE_SIZE - OFFSET_IN_PAGE(linear + done));
        if (!guest_translate(vcpu, linear + done, &mapping) ||
            !copy_physical(mapping.physical, bytes + done, part, write))
            return false;
    }
    return true;
}

bool guest_read(const struct vcpu *vcpu, uint64_t linear, void *bytes, size_t size)
{
    return copy_linear(vcpu, linear, bytes, size, false);
}

bool guest_write(const struct vcpu *vcpu, uint64_t linear, const void *bytes, size_t size)
{
    return (!vcpu->nested.stage2.format || memory_prepare_write(vcpu, linear, size)) &&
           copy_linear(vcpu, linear, (void *)bytes, size, true);
}

bool guest_read_physical(uint64_t physical, void *bytes, size_t size)
{
    return copy_physical(physical, bytes, size, false);
}

bool guest_write_physical(uint64_t physical, const void *bytes, size_t size)
{
    return copy_physical(physical, (void *)bytes, size, true);
}
