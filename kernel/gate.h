/* The one way back into the firmware. */
#pragma once

#include "kernel/processor.h"

/* Where the firmware's context is kept when the kernel takes the boot CPU. */
extern struct context firmware_context;

/* Notes how the firmware has set the interrupt controllers, and masks them. */
void gate_start(void);
/* Runs `work` as firmware code expects to be called. For the boot CPU; `work` can reach static and taken memory. */
void firmware_call(void (*work)(void));
/* Sends an IPI, unless it would reach the firmware's IDT: then the result is false. */
bool gate_send(const struct cpu *cpu, uint32_t command);
