/*
 * Makes OVMF look like firmware that it cannot be, and returns to it: paging has five levels, and the MADT lists CPUs
 * that are not there.
 */
#include <efi.h>

#include "lib/platform/acpi.h"
#include "lib/platform/bytes.h"

#define TABLE_LENGTH 4
#define MADT_ENTRIES 44
#define TYPE_APIC    0
#define APIC_FLAGS   4

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);
/* `top` is a zeroed page below 4 GiB. */
void enter_five_levels(void *top);

static void enable_every_cpu(const uint8_t *rsdp)
{
    uint8_t *madt = (uint8_t *)acpi_find(rsdp, "APIC");
    for (size_t at = MADT_ENTRIES; at < field_at(madt, TABLE_LENGTH, 4); at += madt[at + 1])
        if (madt[at] == TYPE_APIC)
            madt[at + APIC_FLAGS] = 1;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    (void)image;
    for (UINTN i = 0; i < system->NumberOfTableEntries; i++)
        if (!memcmp(&system->ConfigurationTable[i].VendorGuid, &(EFI_GUID)ACPI_20_TABLE_GUID, sizeof(EFI_GUID)))
            enable_every_cpu(system->ConfigurationTable[i].VendorTable);
    EFI_PHYSICAL_ADDRESS top = UINT32_MAX;
    if (!EFI_ERROR(system->BootServices->AllocatePages(AllocateMaxAddress, EfiBootServicesData, 1, &top)))
        enter_five_levels(memset((void *)top, 0, PAGE_SIZE));
    return EFI_NOT_FOUND;
}
