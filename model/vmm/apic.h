/* The guest's local APIC: QEMU's xAPIC, with the PMU's LVT entries, x2APIC mode and AMD's extended space on top. */
#pragma once

#include "model/guest.h"

#define APIC_PAGE        0xfee00000ULL
#define EXTENDED_LVTS    4U
#define MSR_X2APIC_FIRST 0x800U
#define MSR_X2APIC_COUNT 0x100U

struct apic {
    uint64_t base_msr;
    uint64_t command;
    uint32_t lvtpc, extended_lvts[EXTENDED_LVTS], extended_control;
    bool extended;
    /* Written by the CPU that sends INIT and SIPI. */
    volatile bool awaits_startup;
    volatile uint8_t startup_vector;
};

/* Once, before the CPU first runs; and as INIT does. */
void apic_power_up(struct vcpu *vcpu);
void apic_init(struct vcpu *vcpu);

uint32_t apic_read_page(struct vcpu *vcpu, uint32_t offset);
void apic_write_page(struct vcpu *vcpu, uint32_t offset, uint32_t value);
/* For IA32_APIC_BASE and the x2APIC registers. Each returns false for #GP. */
bool apic_read_msr(struct vcpu *vcpu, uint32_t index, uint64_t *value);
bool apic_write_msr(struct vcpu *vcpu, uint32_t index, uint64_t value);

/* A device's signal arrives at its LVT entry. `flags` are of enum raise_flag. */
void apic_signal(struct vcpu *vcpu, uint32_t lvt, uint32_t flags);
bool apic_vector_pending(uint8_t vector);
/* Whether IRR has a vector above the processor priority. The vector stays in IRR. */
bool apic_has_interrupt(void);
bool apic_timer_armed(void);
