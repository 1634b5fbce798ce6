/* Serial port names, and the driver against ports that are absent, stuck or slow. */
#include "lib/platform/uart.h"

#include <setjmp.h>

#include <cmocka.h>

static struct fake {
    int floating; /* what every read gives if no port is there, else -1 */
    uint8_t registers[8], divisor[2];
    char sent[64];
    size_t count, status_reads;
    uint8_t interrupt_id;
    uint64_t now;
} fake;

static uint8_t fake_read(const struct uart_port *port, uint32_t index)
{
    (void)port;
    fake.status_reads += index == 5;
    if (index == 2 && fake.floating < 0)
        return fake.interrupt_id;
    return fake.floating >= 0 ? (uint8_t)fake.floating : fake.registers[index];
}

static void fake_write(const struct uart_port *port, uint32_t index, uint8_t value)
{
    (void)port;
    if (index < 2 && fake.registers[3] & 0x80)
        fake.divisor[index] = value;
    else if (index == 0)
        fake.sent[fake.count++] = (char)value;
    else
        fake.registers[index] = value;
}

static uint64_t fake_time(void)
{
    return fake.now += 10000;
}

static struct uart uart_named(const char *name)
{
    fake = (struct fake){.floating = -1, .registers = {[3] = 3, [5] = 0x60}, .divisor = {77}};
    struct uart uart = {.read = fake_read, .write = fake_write, .time_us = fake_time};
    assert_int_equal(uart_parse(name, &uart.port), CONSOLE_PORT);
    return uart;
}

static void names_are_read_as_linux_spells_them(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"ttyS0", "ttyS0,115200"},
        {"TTYS1,9600N8", "ttyS1,9600"},
        {"uart8250,io,0x3e8,57600n8r", "ttyS2,57600"},
        {"uart,io,0x5080", "uart,io,0x5080"},
        {"uart,mmio,0xFE030000", "uart,mmio,0xfe030000"},
        {"uart,mmio16,0x4000001000,115200", "uart,mmio16,0x4000001000,115200"},
        {"uart8250,mmio32,0x3f8,115200n8,48000000", "uart,mmio32,0x3f8,115200"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char name[64];
        struct text text = TEXT_IN(name);
        struct uart uart = uart_named(names[i][0]);
        uart_describe(&uart.port, &text);
        assert_string_equal(name, names[i][1]);
    }
}

static void other_names_give_no_port(void **state)
{
    (void)state;
    static const char *const mistakes[] = {"ttyS0,",         "ttyS0,0",          "ttyS0,fast", "ttyS0,115200x",
                                           "ttyS0 115200",   "uart,io,",         "uart,io,0",  "uart,io,0x10000",
                                           "uart,mmio8,0x1", "uart,io,0x3f8,n8", "uart8250"};
    struct uart_port port;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_int_equal(uart_parse(mistakes[i], &port), CONSOLE_MISTAKE);
    assert_int_equal(uart_parse("ttyS4,115200", &port), CONSOLE_FOREIGN);
    assert_int_equal(uart_parse("", &port), CONSOLE_SEARCH);
}

static void speed_is_set_only_when_told(void **state)
{
    (void)state;
    struct uart uart = uart_named("ttyS0,300e7");
    assert_true(uart_open(&uart));
    assert_int_equal(fake.divisor[1] << 8 | fake.divisor[0], 384);
    assert_int_equal(fake.registers[3], 0x1a);
    assert_int_equal(fake.registers[4], 3);
    uart = uart_named("uart,mmio32,0xfe030000,115200,48000000");
    assert_true(uart_open(&uart));
    assert_int_equal(fake.divisor[0], 26);
    uart = uart_named("uart,mmio32,0xfe030000");
    assert_true(uart_open(&uart));
    assert_int_equal(fake.divisor[0], 77);
    uart_send(&uart, "ok", 2);
    assert_string_equal(fake.sent, "ok");
}

static void an_absent_port_is_left_alone(void **state)
{
    (void)state;
    static const int readings[] = {0, 0xff, 0x5a, 0xa5};
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        struct uart uart = uart_named("ttyS0");
        fake.floating = readings[i];
        assert_false(uart_open(&uart));
        uart_send(&uart, "ok", 2);
        uart_drain(&uart);
        assert_true(fake.count == 0 && fake.now == 0);
    }
}

static void a_stuck_port_is_dropped(void **state)
{
    (void)state;
    struct uart uart = uart_named("ttyS0");
    assert_true(uart_open(&uart));
    fake.registers[5] = 0;
    uart_send(&uart, "0123456789", 10);
    assert_false(uart.usable);
    assert_in_range(fake.now, 1000000, 6000000);
}

static void missing_cts_only_delays(void **state)
{
    (void)state;
    struct uart uart = uart_named("ttyS0,115200n8r");
    assert_true(uart_open(&uart));
    uart_send(&uart, "0123456789", 10);
    assert_string_equal(fake.sent, "0123456789");
    assert_in_range(fake.now, 1000000, 6000000);
}

static void test_one_status_read_serves_a_working_fifo(void **)
{
    static const char line[] = "thirty-three bytes, or 3 bursts..";
    static const struct {
        const char *name;
        uint8_t interrupt_id;
        size_t expected_reads;
    } rows[] = {{"ttyS0", 0xc1, 3}, {"ttyS0", 0x81, 33}, {"ttyS0", 0x01, 33}, {"ttyS0,9600n8r", 0xc1, 33}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct uart uart = uart_named(rows[i].name);
        fake.interrupt_id = rows[i].interrupt_id;
        fake.registers[6] = 0x10;
        assert_true(uart_open(&uart));
        fake.status_reads = 0;
        uart_send(&uart, line, strlen(line));
        assert_string_equal(fake.sent, line);
        assert_int_equal(fake.status_reads, rows[i].expected_reads);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_read_as_linux_spells_them),
        cmocka_unit_test(test_one_status_read_serves_a_working_fifo),
        cmocka_unit_test(other_names_give_no_port),
        cmocka_unit_test(speed_is_set_only_when_told),
        cmocka_unit_test(an_absent_port_is_left_alone),
        cmocka_unit_test(a_stuck_port_is_dropped),
        cmocka_unit_test(missing_cts_only_delays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
