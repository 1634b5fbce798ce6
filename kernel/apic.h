/* The local APIC, for the rest of the machine code. */
#pragma once

#include "kernel/machine.h"

#define APIC_EOI           0xb0
#define APIC_SPURIOUS      0xf0
#define APIC_LVT_TIMER     0x320
#define APIC_LINT0         0x350
#define APIC_TIMER_INITIAL 0x380
#define APIC_TIMER_DIVIDE  0x3e0

#define IPI_NMI     0x400
#define IPI_INIT    0xc500 /* level-triggered and asserted, as Linux sends it */
#define IPI_STARTUP 0x600

/* Finds the boot CPU's APIC. The kernel keeps the firmware's mode where it can: x2APIC may be locked on. */
void apic_probe(void);
void apic_map(void);
/* Switches the boot CPU to x2APIC mode if it has one. The other CPUs follow in apic_attach(). */
void apic_enable_x2(void);
/* Returns the boot CPU's APIC to the firmware's mode, which may reset it. apic_attach() undoes that. */
void apic_restore_firmware_mode(void);
/* Like apic_read() and apic_write(), for the boot CPU while it is in the firmware's mode. */
uint32_t apic_read_in_firmware_mode(uint32_t offset);
void apic_write_in_firmware_mode(uint32_t offset, uint32_t value);
bool apic_is_x2(void);
/* Puts this CPU's APIC in the kernel's mode, and returns its id. */
uint32_t apic_attach(void);
/* Enables it, with the timer, LINT0 and LINT1 silent and all vectors below VECTOR_PMI held off. */
void apic_start(void);
/* Masks LVTPC, and each of AMD's extended LVT entries that delivers an NMI or VECTOR_PMI. */
void apic_mask_pmu_interrupts(void);
void apic_send(uint32_t apic_id, uint32_t command);

void apic_calibrate_timer(void);
/* Halts this CPU until it is woken, or for about a millisecond. */
void apic_nap(void);
