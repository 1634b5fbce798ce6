#include "tests/nested/nested.h"

#include <efi.h>

constexpr uint32_t TABLE_ENTRIES = 512;

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

alignas(PAGE_SIZE) uint8_t test_page[PAGE_SIZE];
alignas(PAGE_SIZE) static uint64_t tables[4][TABLE_ENTRIES];
static uint64_t entry_flags;
static struct result {
    const char *name;
    uint64_t expected, actual;
} results[64];
static uint32_t result_count;

void expect_equal(const char *name, uint64_t expected, uint64_t actual)
{
    results[result_count++] = (struct result){name, expected, actual};
}

static void print_results(void)
{
    print("KTAP version 1\n1..%u\n", result_count);
    for (uint32_t i = 0; i < result_count; i++) {
        const struct result *result = &results[i];
        print("# expected=%#lx actual=%#lx\n", result->expected, result->actual);
        print("%sok %u %s\n", result->expected == result->actual ? "" : "not ", i + 1, result->name);
    }
}

uint64_t *get_test_page_entry(void)
{
    return &tables[3][(uintptr_t)test_page / PAGE_SIZE % TABLE_ENTRIES];
}

void map_test_page(bool mapped)
{
    *get_test_page_entry() = mapped ? (uintptr_t)test_page | entry_flags : 0;
}

uint64_t build_second_stage(uint64_t flags)
{
    uint64_t page = (uintptr_t)test_page;
    entry_flags = flags;
    tables[0][0] = (uintptr_t)tables[1] | flags;
    for (uint32_t level = 1, shift = 30; level < COUNT_OF(tables); level++, shift -= LEVEL_BITS) {
        for (uint64_t i = 0; i < TABLE_ENTRIES; i++)
            tables[level][i] =
                ((page & ~low_bits(shift + LEVEL_BITS)) + (i << shift)) | flags | (shift > PAGE_SHIFT ? PTE_LARGE : 0);
        if (shift > PAGE_SHIFT)
            tables[level][(page >> shift) % TABLE_ENTRIES] = (uintptr_t)tables[level + 1] | flags;
    }
    return (uintptr_t)tables[0];
}

EFI_STATUS efi_main(EFI_HANDLE, EFI_SYSTEM_TABLE *system)
{
    uint32_t leaf = 1, features;
    __asm__("cpuid" : "+a"(leaf), "=c"(features) : : "rbx", "rdx");
    take_machine();
    WRITE_REGISTER(cr4, READ_REGISTER(cr4) | CR4_OSXSAVE);
    (features & BIT(5) ? test_vmx : test_svm)();
    print_results();
    system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, nullptr);
    return EFI_ABORTED;
}
