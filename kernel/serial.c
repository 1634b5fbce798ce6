#include "kernel/serial.h"

#include "kernel/handover.h"
#include "kernel/memory.h"
#include "kernel/port.h"

static uint8_t read_register(const struct uart_port *port, uint32_t index)
{
    uintptr_t address = port->address + index * port->width;
    switch (port->width) {
    case 0:
        return port_read((uint16_t)(port->address + index));
    case 1:
        return *(volatile uint8_t *)address;
    case 2:
        return (uint8_t)*(volatile uint16_t *)address;
    default:
        return (uint8_t)*(volatile uint32_t *)address;
    }
}

static void write_register(const struct uart_port *port, uint32_t index, uint8_t value)
{
    uintptr_t address = port->address + index * port->width;
    if (port->width == 0)
        port_write((uint16_t)(port->address + index), value);
    else if (port->width == 1)
        *(volatile uint8_t *)address = value;
    else if (port->width == 2)
        *(volatile uint16_t *)address = value;
    else
        *(volatile uint32_t *)address = value;
}

static struct uart uart = {.read = read_register, .write = write_register, .time_us = time_us};

static bool try_port(struct uart_port port)
{
    if (port.address && port.width)
        memory_device(port.address, UART_REGISTERS * port.width);
    uart.port = port;
    return uart_open(&uart);
}

/* Returns whether the option settles the matter. */
static bool try_option(const char *console)
{
    struct uart_port port;
    enum console_choice choice = uart_parse(console, &port);
    if (choice == CONSOLE_PORT && try_port(port))
        return true;
    if (choice == CONSOLE_MISTAKE)
        options_refuse(&handover.options, "console=%s is not like ttyS1,115200 or uart,mmio32,0xfe030000", console);
    else if (choice != CONSOLE_SEARCH)
        notice("console=%s is no serial port that answers here, so another was looked for", console);
    return false;
}

void serial_start(void)
{
    if (!try_option(handover.options.console) && !try_port(handover.spcr) && !try_port(uart_legacy(0)))
        try_port(uart_legacy(1));
}

void serial_describe(struct text *text)
{
    if (uart.usable)
        uart_describe(&uart.port, text);
    else
        text_add(text, "none");
}

void serial_line(const char *line, size_t length)
{
    uart_send(&uart, line, length);
    uart_send(&uart, "\r\n", 2);
}

void serial_drain(void)
{
    uart_drain(&uart);
}
