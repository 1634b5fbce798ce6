/* When the guest gets its interrupts and NMIs, and how it waits for them. */
#pragma once

#include "model/guest.h"

#define SIGNAL_LIMIT 16U

enum nmi_state {
    NMI_OPEN,
    NMI_BLOCKED,
    NMI_LEAVING, /* the guest was last seen at the IRET that ends the blocking */
};

struct events {
    bool halted;
    volatile bool dormant; /* only another CPU can wake it */
    bool shadow;           /* of STI or MOV SS */
    bool needs_step;       /* the next instruction must be stepped */
    bool gif_clear;        /* by CLGI or #VMEXIT: interrupts and NMIs wait */
    bool nmi_pending;
    bool nmi_doubled; /* the next NMI leaves another pending */
    enum nmi_state nmi_state;
    uint64_t iret_address;
    uint32_t hold;         /* steps for which external interrupts must wait */
    uint32_t next_poll;    /* steps until the host looks for them */
    uint8_t raised_vector; /* the device's last */
    uint32_t signal_count;
    struct signal {
        uint32_t lvt, delay, flags;
    } signals[SIGNAL_LIMIT];
};

/* Delivers what is due. Returns false while the guest stays halted. */
bool events_deliver(struct vcpu *vcpu);
/* Whether an event waits for instructions to retire. */
bool events_need_steps(const struct vcpu *vcpu);
bool events_hold_interrupts(const struct vcpu *vcpu);
/* Ends NMI_LEAVING if the IRET has retired, and returns whether NMIs are blocked. */
bool events_block_nmi(struct vcpu *vcpu);
/* `classes` are those of the instruction that has retired. */
void events_count_instruction(struct vcpu *vcpu, uint32_t classes);
/* Takes a pending NMI from QEMU, and an interrupt if the guest can have one. */
void events_poll(struct vcpu *vcpu);
/* The guest never runs again on this CPU, short of INIT. */
_Noreturn void events_hang(struct vcpu *vcpu);
