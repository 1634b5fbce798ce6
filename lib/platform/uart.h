/* A 16550-like serial port: how `console=` names one, and a driver that reaches it through its caller. */
#pragma once

#include "lib/text.h"

#define UART_REGISTERS 8

struct uart_port {
    uint64_t address; /* 0: no port */
    uint32_t width;   /* bytes in a memory-mapped register, or 0 for an I/O port */
    uint32_t baud;    /* 0 keeps the firmware's settings */
    uint32_t clock;   /* in Hz; 0 for the PC's 1.8432 MHz */
    uint8_t framing;  /* the line control register; 0 for 8n1 */
    bool obey_cts;
};

enum console_choice {
    CONSOLE_SEARCH, /* no port is named */
    CONSOLE_PORT,
    CONSOLE_FOREIGN, /* ttyS4 and up, which only Linux can resolve */
    CONSOLE_MISTAKE,
};

enum console_choice uart_parse(const char *console, struct uart_port *port);
/* In the spelling that uart_parse() reads. */
void uart_describe(const struct uart_port *port, struct text *text);
/* ttyS0 to ttyS3, at 115200 baud */
struct uart_port uart_legacy(uint32_t number);

struct uart {
    struct uart_port port;
    uint8_t (*read)(const struct uart_port *port, uint32_t index);
    void (*write)(const struct uart_port *port, uint32_t index, uint8_t value);
    uint64_t (*time_us)(void);
    bool usable, has_fifo;
    uint32_t timeouts; /* in a row */
    uint32_t cts_timeouts;
};

/* Sets the port up if it is there. The other two do nothing with one that is not, or that has stopped sending. */
bool uart_open(struct uart *uart);
void uart_send(struct uart *uart, const char *bytes, size_t size);
/* Waits until the last bit has left. */
void uart_drain(struct uart *uart);
