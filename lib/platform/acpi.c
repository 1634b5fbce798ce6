/* Offsets are those of the ACPI specification, chapter 5.2, and of Microsoft's SPCR table. */
#include "lib/platform/acpi.h"

#include "lib/platform/bytes.h"

#define RSDP_REVISION 15
#define RSDP_RSDT     16
#define RSDP_XSDT     24
#define TABLE_LENGTH  4
#define TABLE_HEADER  36

/* A generic address */
#define ADDRESS_SPACE  0
#define SPACE_MEMORY   0
#define SPACE_IO       1
#define ADDRESS_BITS   1
#define ADDRESS_ACCESS 3
#define ADDRESS_VALUE  4

#define MADT_FLAGS   40
#define MADT_PCAT    1
#define MADT_ENTRIES 44
#define TYPE_APIC    0
#define TYPE_IO_APIC 1
#define TYPE_X2APIC  9
#define CPU_ENABLED  1

#define FADT_TIMER       76
#define FADT_FLAGS       112
#define FADT_CAN_RESET   BIT(10)
#define FADT_RESET       116
#define FADT_RESET_VALUE 128

#define SPCR_TYPE         36
#define SPCR_ADDRESS      40
#define SPCR_BAUD         58
#define SPCR_FLOW         61
#define FLOW_RTS_CTS      2
#define SPCR_CLOCK        76
#define SPCR_PRECISE_BAUD 80

/* A field, or 0 if the table is too short to have it. */
static uint64_t table_field(const uint8_t *table, size_t offset, size_t size)
{
    return table && offset + size <= field_at(table, TABLE_LENGTH, 4) ? field_at(table, offset, size) : 0;
}

const uint8_t *acpi_find(const uint8_t *rsdp, const char *signature)
{
    if (!rsdp)
        return NULL;
    size_t width = rsdp[RSDP_REVISION] >= 2 && field_at(rsdp, RSDP_XSDT, 8) ? 8 : 4;
    const uint8_t *root = (const uint8_t *)field_at(rsdp, width == 8 ? RSDP_XSDT : RSDP_RSDT, width);
    for (size_t at = TABLE_HEADER; at < table_field(root, TABLE_LENGTH, 4); at += width) {
        const uint8_t *table = (const uint8_t *)table_field(root, at, width);
        if (table && !memcmp(table, signature, 4))
            return table;
    }
    return NULL;
}

static void add_cpu(struct madt *madt, uint32_t apic_id)
{
    for (uint32_t i = 0; i < madt->cpu_count; i++)
        if (madt->apic_ids[i] == apic_id)
            return;
    if (madt->cpu_count < CPU_LIMIT)
        madt->apic_ids[madt->cpu_count++] = apic_id;
    else
        madt->cpus_left_out++;
}

static void read_entry(const uint8_t *entry, struct madt *madt)
{
    uint8_t type = entry[0], length = entry[1];
    if (type == TYPE_APIC && length >= 8 && entry[4] & CPU_ENABLED && entry[3] != UINT8_MAX)
        add_cpu(madt, entry[3]);
    if (type == TYPE_X2APIC && length >= 16 && entry[8] & CPU_ENABLED && field_at(entry, 4, 4) != UINT32_MAX)
        add_cpu(madt, (uint32_t)field_at(entry, 4, 4));
    if (type == TYPE_IO_APIC && length >= 12 && field_at(entry, 4, 4) && madt->io_apic_count < IO_APIC_LIMIT)
        madt->io_apics[madt->io_apic_count++] = (uint32_t)field_at(entry, 4, 4);
}

void acpi_read_madt(const uint8_t *table, uint32_t boot_apic_id, struct madt *madt)
{
    madt->cpu_count = madt->cpus_left_out = madt->io_apic_count = 0;
    madt->has_pics = !table || table_field(table, MADT_FLAGS, 4) & MADT_PCAT;
    add_cpu(madt, boot_apic_id);
    for (size_t at = MADT_ENTRIES, length; (length = table_field(table, at + 1, 1)) >= 2; at += length)
        if (at + length <= table_field(table, TABLE_LENGTH, 4))
            read_entry(table + at, madt);
}

struct fadt acpi_read_fadt(const uint8_t *table)
{
    uint64_t space = table_field(table, FADT_RESET + ADDRESS_SPACE, 1);
    bool can_reset = table_field(table, FADT_FLAGS, 4) & FADT_CAN_RESET && space <= SPACE_IO;
    return (struct fadt){
        .timer_port = (uint16_t)table_field(table, FADT_TIMER, 4),
        .reset_in_memory = space == SPACE_MEMORY,
        .reset_value = (uint8_t)table_field(table, FADT_RESET_VALUE, 1),
        .reset_address = can_reset ? table_field(table, FADT_RESET + ADDRESS_VALUE, 8) : 0,
    };
}

static uint32_t register_width(const uint8_t *table)
{
    uint64_t access = table_field(table, SPCR_ADDRESS + ADDRESS_ACCESS, 1);
    uint64_t bits = access >= 1 && access <= 3 ? 4U << access : table_field(table, SPCR_ADDRESS + ADDRESS_BITS, 1);
    return bits == 32 ? 4 : bits == 16 ? 2 : 1;
}

struct uart_port acpi_read_spcr(const uint8_t *table)
{
    static const uint32_t bauds[] = {[3] = 9600, [4] = 19200, [6] = 57600, [7] = 115200};
    uint64_t type = table_field(table, SPCR_TYPE, 1), space = table_field(table, SPCR_ADDRESS + ADDRESS_SPACE, 1);
    if ((type != 0 && type != 1 && type != 0x12) || space > SPACE_IO)
        return (struct uart_port){0};
    struct uart_port port = {
        .address = table_field(table, SPCR_ADDRESS + ADDRESS_VALUE, 8),
        .width = space == SPACE_MEMORY ? register_width(table) : 0,
        .clock = (uint32_t)table_field(table, SPCR_CLOCK, 4),
        .obey_cts = table_field(table, SPCR_FLOW, 1) & FLOW_RTS_CTS,
    };
    uint64_t code = table_field(table, SPCR_BAUD, 1), precise = table_field(table, SPCR_PRECISE_BAUD, 4);
    /* The clock of a memory-mapped port varies, so unless the table gives it the firmware's divisor stays. */
    if (space == SPACE_IO || port.clock)
        port.baud = precise ? (uint32_t)precise : code < COUNT_OF(bauds) ? bauds[code] : 0;
    return port;
}
