/* The table of CPUs, for the rest of the machine code. */
#pragma once

#include "kernel/processor.h"

/* Makes the table, with `boot` as its first entry. */
void cpus_list(struct processor *boot);
/* Whether a CPU that the options select has an APIC id that xAPIC mode cannot address. */
bool cpus_need_x2apic(void);
/* Starts the CPUs that the options select, and waits for them. */
void cpus_start(void);
/* Sets up this CPU's APIC and its entry in the table. */
void cpu_settle(void);
/* What all but the boot CPU do once they have started. */
_Noreturn void cpu_idle(void);
/* Halts this CPU for about that long. */
void cpu_sleep(uint64_t microseconds);
