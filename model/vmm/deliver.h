/* Takes the guest into its handlers, and back. */
#pragma once

#include "model/guest.h"

struct pending_event {
    uint32_t info; /* as EVENTINJ; 0 for none */
    uint32_t error;
    uint8_t length; /* of the INT n, INT3 or INTO that raised it, which the handler returns behind; otherwise 0 */
};

/* No intercept of L1 applies to `pending`. */
void deliver_event(struct vcpu *vcpu, struct pending_event pending);
/* `error` is pushed where the vector has an error code. In L2, these two may exit to L1 instead. */
void deliver_exception(struct vcpu *vcpu, uint8_t vector, uint32_t error);
void deliver_page_fault(struct vcpu *vcpu, uint64_t address, uint32_t error);
/* An external interrupt, or the NMI. */
void deliver_interrupt(struct vcpu *vcpu, uint8_t vector);

/* These return false, with nothing changed, for a case that would fault or is not of 64-bit mode. */
bool deliver_software_interrupt(struct vcpu *vcpu, uint8_t vector, uint64_t return_ip);
bool return_from_handler(struct vcpu *vcpu); /* IRETQ from CPL 0 to CPL 0 */
bool load_stack_segment(struct vcpu *vcpu, uint16_t selector);
