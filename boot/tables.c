/* Reads the ACPI and SMBIOS tables while the firmware's page tables still map them. */
#include "boot/boot.h"

#include "kernel/apic.h"

static const uint8_t *find_table(EFI_GUID guid)
{
    for (UINTN i = 0; i < firmware->NumberOfTableEntries; i++)
        if (!memcmp(&firmware->ConfigurationTable[i].VendorGuid, &guid, sizeof(guid)))
            return firmware->ConfigurationTable[i].VendorTable;
    return NULL;
}

static const uint8_t *find_either(EFI_GUID newer, EFI_GUID older)
{
    const uint8_t *table = find_table(newer);
    return table ? table : find_table(older);
}

void boot_read_tables(void)
{
    const uint8_t *rsdp = find_either((EFI_GUID)ACPI_20_TABLE_GUID, (EFI_GUID)ACPI_TABLE_GUID);
    const uint8_t *madt = acpi_find(rsdp, "APIC");
    apic_probe();
    acpi_read_madt(madt, apic_attach(), &handover.madt);
    if (!madt)
        notice("only the boot CPU runs: the firmware has no MADT");
    if (handover.madt.cpus_left_out)
        notice("%u CPUs past the first %u are left out", handover.madt.cpus_left_out, CPU_LIMIT);
    handover.fadt = acpi_read_fadt(acpi_find(rsdp, "FACP"));
    handover.spcr = acpi_read_spcr(acpi_find(rsdp, "SPCR"));
    smbios_identify(find_either((EFI_GUID)SMBIOS3_TABLE_GUID, (EFI_GUID)SMBIOS_TABLE_GUID), &handover.identity);
}
