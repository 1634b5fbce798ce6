#include "model/vmm/vcpu.h"

constexpr uint32_t ROOT_SHIFT = 39;
/* QEMU walks a nested page table as a user does. */
constexpr uint64_t SHADOW_ENTRY = PTE_PRESENT | PTE_USER | PTE_ACCESSED | PTE_DIRTY;

static uint32_t get_table_index(uint64_t address, uint32_t shift)
{
    return address >> shift & low_bits(LEVEL_BITS);
}

static uint64_t *allocate_shadow_table(struct shadow_table *shadow)
{
    return memset(shadow->tables[shadow->table_count++], 0, PAGE_SIZE);
}

APART void shadow_flush(struct shadow_table *shadow)
{
    shadow->table_count = 0;
    allocate_shadow_table(shadow);
}

APART void shadow_map(struct shadow_table *shadow, uint64_t address, const struct stage2_mapping *mapping)
{
    if (shadow->table_count + (ROOT_SHIFT - PAGE_SHIFT) / LEVEL_BITS > SHADOW_TABLE_COUNT)
        shadow_flush(shadow);
    uint64_t *table = shadow->tables[0];
    uint32_t shift = ROOT_SHIFT;
    for (; shift > mapping->page_shift; shift -= LEVEL_BITS) {
        uint64_t *entry = &table[get_table_index(address, shift)];
        if (!(*entry & PTE_PRESENT) || *entry & PTE_LARGE)
            *entry = (uintptr_t)allocate_shadow_table(shadow) | SHADOW_ENTRY | PTE_WRITABLE;
        table = (uint64_t *)(*entry & PTE_ADDRESS);
    }
    table[get_table_index(address, shift)] =
        (mapping->physical & ~low_bits(shift)) | SHADOW_ENTRY | (mapping->plain_rights & MAY_WRITE ? PTE_WRITABLE : 0) |
        (mapping->plain_rights & MAY_FETCH ? 0 : PTE_NO_FETCH) | (shift > PAGE_SHIFT ? PTE_LARGE : 0);
}

/* L1 may unmap a page before its INVEPT. QEMU must not then run an instruction that the model could not decode. */
static void shadow_unmap(struct shadow_table *shadow, uint64_t address)
{
    uint32_t shift = ROOT_SHIFT;
    uint64_t *entry = &shadow->tables[0][get_table_index(address, shift)];
    while (*entry & PTE_PRESENT && !(*entry & PTE_LARGE) && shift > PAGE_SHIFT) {
        shift -= LEVEL_BITS;
        entry = (uint64_t *)(*entry & PTE_ADDRESS) + get_table_index(address, shift);
    }
    *entry = 0;
}

static uint32_t get_entry_rights(const struct stage2_format *format, uint64_t entry)
{
    bool executable = (entry & (format->executable | format->no_execute)) == format->executable;
    return ((entry & format->readable) == format->readable ? MAY_READ : 0) |
           (entry & format->writable ? MAY_WRITE : 0) | (executable ? MAY_FETCH : 0);
}

static bool deny_access(struct vcpu *vcpu, struct stage2_fault fault)
{
    vcpu->nested.stage2.fault = fault;
    if (vcpu->nested.shadow.tables)
        shadow_unmap(&vcpu->nested.shadow, fault.address);
    return false;
}

/* Returns false if another CPU has changed the entry from `entry`. */
static bool set_entry_flags(uint64_t *pointer, uint64_t entry, uint64_t flags)
{
    return (entry & flags) == flags || __sync_bool_compare_and_swap(pointer, entry, entry | flags);
}

APART bool stage2_translate(struct vcpu *vcpu, uint64_t address, uint32_t access, struct stage2_mapping *mapping)
{
    const struct stage2_format *format = vcpu->nested.stage2.format;
    uint64_t table = vcpu->nested.stage2.root;
    uint32_t rights = MAY_READ | MAY_WRITE | MAY_FETCH;
    for (uint32_t shift = ROOT_SHIFT;;) {
        uint64_t *pointer = (uint64_t *)table + get_table_index(address, shift);
        uint64_t entry = __atomic_load_n(pointer, __ATOMIC_RELAXED);
        uint32_t entry_rights = get_entry_rights(format, entry);
        if (!(entry_rights & MAY_READ) || (entry & PTE_ADDRESS) >= ADDRESS_SPACE)
            return deny_access(vcpu, (struct stage2_fault){address, access, 0, entry_rights != 0});
        bool leaf = shift == PAGE_SHIFT || entry & PTE_LARGE;
        if (leaf && access & ~(rights & entry_rights))
            return deny_access(vcpu, (struct stage2_fault){address, access, rights & entry_rights, false});
        uint64_t flags = format->accessed | (leaf && access == MAY_WRITE ? format->dirty : 0);
        if (!set_entry_flags(pointer, entry, flags))
            continue;
        rights &= entry_rights;
        table = entry & PTE_ADDRESS;
        if (leaf) {
            *mapping = (struct stage2_mapping){
                .physical = (table & ~low_bits(shift)) | (address & low_bits(shift)),
                .page_shift = shift,
                .plain_rights = format->dirty & ~(entry | flags) ? rights & ~MAY_WRITE : rights,
                .ignores_pat = entry & format->ignore_pat,
                .type = bits_of(entry, 5, 3),
            };
            return true;
        }
        shift -= LEVEL_BITS;
    }
}
