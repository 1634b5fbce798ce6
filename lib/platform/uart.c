/* The serial driver. Every wait is bounded, and a port that keeps timing out is dropped. */
#include "lib/platform/uart.h"

#define DATA          0
#define DIVISOR_LOW   0
#define INTERRUPTS    1
#define DIVISOR_HIGH  1
#define FIFO_CONTROL  2
#define FIFO_ENABLE   0x01
#define INTERRUPT_ID  2
#define FIFO_WORKS    0xc0
#define LINE_CONTROL  3
#define LINE_8N1      0x03
#define LINE_DIVISOR  0x80
#define MODEM_CONTROL 4
#define MODEM_DTR_RTS 0x03
#define LINE_STATUS   5
#define HOLDING_EMPTY 0x20
#define ALL_SENT      0x40
#define MODEM_STATUS  6
#define CLEAR_TO_SEND 0x10
#define SCRATCH       7

#define PC_CLOCK      1843200
#define FIFO_SIZE     16
#define WAIT_US       1000000
#define TIMEOUT_LIMIT 5

static bool wait_for(const struct uart *uart, uint32_t index, uint8_t bit)
{
    if (uart->read(&uart->port, index) & bit)
        return true;
    uint64_t deadline = uart->time_us() + WAIT_US;
    for (bool late = false; !late;) {
        late = uart->time_us() > deadline;
        if (uart->read(&uart->port, index) & bit)
            return true;
    }
    return false;
}

static bool scratch_holds(const struct uart *uart, uint8_t value)
{
    uart->write(&uart->port, SCRATCH, value);
    return uart->read(&uart->port, SCRATCH) == value;
}

static void set_speed(const struct uart *uart)
{
    const struct uart_port *port = &uart->port;
    uint32_t divisor = MAX(((port->clock ? port->clock : PC_CLOCK) / 16 + port->baud / 2) / port->baud, 1U);
    uart->write(port, LINE_CONTROL, LINE_DIVISOR);
    uart->write(port, DIVISOR_LOW, (uint8_t)divisor);
    uart->write(port, DIVISOR_HIGH, (uint8_t)(divisor >> 8));
    uart->write(port, LINE_CONTROL, port->framing ? port->framing : LINE_8N1);
}

bool uart_open(struct uart *uart)
{
    const struct uart_port *port = &uart->port;
    uart->timeouts = 0;
    uart->usable = port->address && scratch_holds(uart, 0x5a) && scratch_holds(uart, 0xa5);
    if (!uart->usable)
        return false;
    uart_drain(uart);
    if (port->baud)
        set_speed(uart);
    uart->write(port, INTERRUPTS, 0);
    uart->write(port, FIFO_CONTROL, FIFO_ENABLE);
    uart->has_fifo = (uart->read(port, INTERRUPT_ID) & FIFO_WORKS) == FIFO_WORKS;
    uart->write(port, MODEM_CONTROL, MODEM_DTR_RTS);
    return true;
}

/* Each access is a VM exit in a guest, so one status read serves a whole FIFO, which HOLDING_EMPTY shows to be empty.
 */
void uart_send(struct uart *uart, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size && uart->usable;) {
        /* With no viewer attached CTS never rises, and the run must still go on. */
        if (uart->port.obey_cts && !wait_for(uart, MODEM_STATUS, CLEAR_TO_SEND))
            uart->port.obey_cts = ++uart->cts_timeouts < TIMEOUT_LIMIT;
        uart->timeouts = wait_for(uart, LINE_STATUS, HOLDING_EMPTY) ? 0 : uart->timeouts + 1;
        uart->usable = uart->timeouts < TIMEOUT_LIMIT;
        const size_t burst_size = uart->has_fifo && !uart->port.obey_cts && !uart->timeouts ? FIFO_SIZE : 1;
        for (const size_t end = MIN(i + burst_size, size); i < end; i++)
            uart->write(&uart->port, DATA, (uint8_t)bytes[i]);
    }
}

void uart_drain(struct uart *uart)
{
    if (uart->usable)
        wait_for(uart, LINE_STATUS, ALL_SENT);
}
