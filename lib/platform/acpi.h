/* What the kernel needs from the ACPI tables. A table is given by its first byte, and may be NULL. */
#pragma once

#include "lib/platform/uart.h"

#define CPU_LIMIT     4096
#define IO_APIC_LIMIT 64

struct madt {
    uint32_t cpu_count, cpus_left_out, io_apic_count;
    uint32_t apic_ids[CPU_LIMIT];
    uint32_t io_apics[IO_APIC_LIMIT];
    bool has_pics;
};

struct fadt {
    uint16_t timer_port; /* 0 if there is none */
    bool reset_in_memory;
    uint8_t reset_value;
    uint64_t reset_address; /* 0 if there is none */
};

const uint8_t *acpi_find(const uint8_t *rsdp, const char *signature);
/* Lists each enabled CPU once, and the boot CPU first whatever the table says. */
void acpi_read_madt(const uint8_t *table, uint32_t boot_apic_id, struct madt *madt);
struct fadt acpi_read_fadt(const uint8_t *table);
/* The address is 0 unless the table names a 16550-like port. */
struct uart_port acpi_read_spcr(const uint8_t *table);
