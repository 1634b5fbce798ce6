/* What the payloads that test the model's hypervisor share: the serial port, and descriptor tables of their own. */
#pragma once

#include "lib/text.h"
#include "model/vmm/x86.h"

#define TSS_SELECTOR 0x28

struct handler {
    uint64_t vector, address, stack_number;
};

/* The payload defines it. The last row has the address 0. */
extern const struct handler handlers[];

void print(const char *format, ...) PRINTF(1);
/* Stops the firmware's timer, maps the first 4 GiB, and loads a GDT, a TSS and an IDT of `handlers`. */
void take_machine(void);
void load_idt(uint16_t limit);
