/* ACPI tables that QEMU does not make. */
#include "lib/platform/acpi.h"

#include <setjmp.h>

#include <cmocka.h>

#include <stdlib.h>

static uint8_t bytes[80000];
static size_t length;
static struct madt madt;

static void put(size_t offset, uint64_t value, size_t size)
{
    memcpy(bytes + offset, &value, size);
    length = MAX(length, offset + size);
}

static void begin(size_t size)
{
    memset(bytes, 0, sizeof(bytes));
    length = size;
}

/* A copy of the exact size, so that the sanitizer sees a read past its end. It lasts until the next. */
static const uint8_t *table(void)
{
    static uint8_t *copy;
    free(copy);
    put(4, length, 4);
    copy = malloc(length);
    assert_non_null(copy);
    return memcpy(copy, bytes, length);
}

static void add_apic(uint64_t id, uint64_t flags)
{
    put(length, 0x0800 | id << 24 | flags << 32, 8);
}

static void add_x2apic(uint64_t id, uint64_t flags)
{
    put(length, 0x1009 | id << 32, 8);
    put(length, flags, 8);
}

static void madt_lists_each_enabled_cpu_once(void **state)
{
    (void)state;
    begin(44);
    add_apic(0, 1);
    add_apic(2, 1);
    add_apic(4, 0);
    add_apic(6, 2); /* can be brought online, but is not */
    add_apic(0xff, 1);
    add_x2apic(0, 1);
    add_x2apic(0xff, 1);
    add_x2apic(0x12345, 1);
    add_x2apic(0x200, 0);
    add_x2apic(UINT32_MAX, 1);
    put(length, 0xfec0100000000c01, 8);
    put(length, 0, 4);
    acpi_read_madt(table(), 2, &madt);
    assert_int_equal(madt.cpu_count, 4);
    assert_memory_equal(madt.apic_ids, ((uint32_t[]){2, 0, 0xff, 0x12345}), 16);
    assert_int_equal(madt.io_apic_count, 1);
    assert_int_equal(madt.io_apics[0], 0xfec01000);
    assert_false(madt.has_pics);
}

static void madt_with_bad_lengths_gives_what_is_whole(void **state)
{
    (void)state;
    static const uint64_t last_entries[] = {0x105000000, 0x105000100, 0x105000400, 0x105004000, 0x500000809};
    for (size_t i = 0; i < COUNT_OF(last_entries); i++) {
        begin(44);
        add_apic(1, 1);
        put(length, last_entries[i], 8);
        acpi_read_madt(table(), 0, &madt);
        assert_int_equal(madt.cpu_count, 2);
    }
    acpi_read_madt(NULL, 7, &madt);
    assert_int_equal(madt.cpu_count, 1);
    assert_int_equal(madt.apic_ids[0], 7);
}

static void madt_counts_cpus_past_the_limit(void **state)
{
    (void)state;
    begin(44);
    for (uint32_t i = 0; i < 4100; i++)
        add_x2apic(i * 3, 1);
    acpi_read_madt(table(), 0, &madt);
    assert_int_equal(madt.cpu_count, 4096);
    assert_int_equal(madt.cpus_left_out, 4);
    assert_int_equal(madt.apic_ids[4095], 4095 * 3);
}

static void tables_are_found_by_64_bit_addresses(void **state)
{
    (void)state;
    static const char facp[] = "FACP", spcr[] = "SPCR";
    begin(36);
    put(length, (uintptr_t)facp, 8);
    put(length, 0, 8);
    put(length, (uintptr_t)spcr, 8);
    const uint8_t *xsdt = table();
    uint8_t rsdp[36] = {[15] = 2};
    memcpy(rsdp + 24, (const void *)&xsdt, 8);
    assert_ptr_equal(acpi_find(rsdp, "SPCR"), spcr);
    assert_null(acpi_find(rsdp, "APIC"));
    assert_null(acpi_find(NULL, "APIC"));
}

static void spcr_gives_the_port(void **state)
{
    (void)state;
    begin(80);
    put(40, 1, 1);
    put(44, 0x2f8, 8);
    put(58, 6, 1);
    put(61, 2, 1);
    struct uart_port port = acpi_read_spcr(table());
    assert_true(port.address == 0x2f8 && port.width == 0 && port.baud == 57600 && port.obey_cts);

    put(36, 0x12, 1);
    put(40, 0x03002000, 4);
    put(44, 0x4000001000, 8);
    port = acpi_read_spcr(table());
    assert_true(port.address == 0x4000001000 && port.width == 4 && port.baud == 0);
    put(43, 0, 1);
    put(41, 16, 1);
    put(76, 44236800, 4);
    port = acpi_read_spcr(table());
    assert_true(port.width == 2 && port.baud == 57600 && port.clock == 44236800);

    put(36, 3, 1); /* PL011 */
    assert_int_equal(acpi_read_spcr(table()).address, 0);
    begin(46);
    assert_int_equal(acpi_read_spcr(table()).address, 0);
    assert_int_equal(acpi_read_spcr(NULL).address, 0);
}

static void fadt_gives_a_reset_register_only_if_it_claims_one(void **state)
{
    (void)state;
    begin(129);
    put(76, 0x1808, 4);
    put(116, 1, 1);
    put(120, 0xcf9, 8);
    put(128, 6, 1);
    assert_int_equal(acpi_read_fadt(table()).reset_address, 0);
    put(112, 0x400, 4);
    struct fadt fadt = acpi_read_fadt(table());
    assert_true(fadt.timer_port == 0x1808 && fadt.reset_address == 0xcf9 && fadt.reset_value == 6);
    assert_false(fadt.reset_in_memory);
    length = 116; /* ACPI 1.0 */
    assert_int_equal(acpi_read_fadt(table()).reset_address, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(madt_lists_each_enabled_cpu_once),
        cmocka_unit_test(madt_with_bad_lengths_gives_what_is_whole),
        cmocka_unit_test(madt_counts_cpus_past_the_limit),
        cmocka_unit_test(tables_are_found_by_64_bit_addresses),
        cmocka_unit_test(spcr_gives_the_port),
        cmocka_unit_test(fadt_gives_a_reset_register_only_if_it_claims_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
