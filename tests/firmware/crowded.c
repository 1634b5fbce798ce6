/*
 * Makes OVMF look like firmware under which CPUs are hard to start, and returns to it: the boot services own all memory
 * below 1 MiB, and the MADT lists one more CPU, which does not exist, with an APIC id that needs x2APIC mode.
 */
#include <efi.h>

#include "lib/platform/acpi.h"
#include "lib/platform/bytes.h"

constexpr size_t TABLE_LENGTH_OFFSET = 4;
constexpr size_t MADT_ENTRIES_OFFSET = 44;
constexpr uint8_t TYPE_SOURCE_OVERRIDE = 2;
constexpr uint64_t HIGHEST_LOW_ADDRESS = 0xfffff;

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

/* The entry takes the place of two interrupt source overrides, which the kernel does not read. */
static void add_x2apic_entry(const uint8_t *rsdp)
{
    static const uint8_t entry[20] = {9, sizeof(entry), [5] = 1 /* id 0x100 */, [8] = 1 /* enabled */};
    uint8_t *madt = (uint8_t *)acpi_find(rsdp, "APIC");
    for (size_t at = MADT_ENTRIES_OFFSET; at < field_at(madt, TABLE_LENGTH_OFFSET, 4); at += madt[at + 1]) {
        if (madt[at] == TYPE_SOURCE_OVERRIDE && madt[at + madt[at + 1]] == TYPE_SOURCE_OVERRIDE) {
            memcpy(madt + at, entry, sizeof(entry));
            return;
        }
    }
}

EFI_STATUS efi_main(EFI_HANDLE, EFI_SYSTEM_TABLE *system)
{
    for (UINTN i = 0; i < system->NumberOfTableEntries; i++)
        if (!memcmp(&system->ConfigurationTable[i].VendorGuid, &(EFI_GUID)ACPI_20_TABLE_GUID, sizeof(EFI_GUID)))
            add_x2apic_entry(system->ConfigurationTable[i].VendorTable);
    EFI_PHYSICAL_ADDRESS page = HIGHEST_LOW_ADDRESS;
    while (!EFI_ERROR(system->BootServices->AllocatePages(AllocateMaxAddress, EfiBootServicesCode, 1, &page))) {
        memset((void *)page, 'Z', PAGE_SIZE);
        page = HIGHEST_LOW_ADDRESS;
    }
    return EFI_NOT_FOUND;
}
