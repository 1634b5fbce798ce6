/*
 * Nested virtualization: what VMX and SVM share. L1 is the model's guest, and L2 is L1's. `vcpu->vmcb` holds the level
 * that runs, so the stepper, the interpreter and event delivery serve both.
 */
#pragma once

#include "model/vmm/decode.h"
#include "model/vmm/deliver.h"
#include "model/vmm/nested/stage2.h"
#include "model/vmm/svm.h"

struct svm_state {
    uint64_t efer_svme; /* as L1 sees it: QEMU needs the bit set in the VMCB */
    uint64_t host_save_address;
    struct vmcb *l2_vmcb;
};

struct vmx_state {
    uint64_t cr4_vmxe; /* as L1 sees it: QEMU rejects the bit */
    bool in_operation;
    uint64_t vmxon_address;
    uint64_t *vmcs;                   /* the current one, or null */
    struct stage2_fault assist_fault; /* of a PEBS assist, whose VM exit is due */
};

struct nested {
    bool in_l2;
    bool exits_on_interrupt;        /* physical interrupts are unmasked in L2 */
    bool passes_msr;                /* the next step is an MSR access that neither L1 nor the model intercepts */
    bool hides_xsave;               /* L2 last ran with CR4.OSXSAVE cleared */
    uint64_t l1_units;              /* the device's running units before the VM entry */
    struct pending_event vectoring; /* the event that QEMU is to deliver, or was delivering at its exit */
    struct stage2 stage2;
    struct shadow_table shadow;
    struct svm_state svm;
    struct vmx_state vmx;
};

/* VMX or SVM. A function that returns bool returns true if it has dealt with the instruction, exit or event. */
struct extension {
    void (*adjust_cpuid)(uint32_t leaf, struct cpuid *value);
    /* These two return false for #GP. */
    bool (*read_msr)(struct vcpu *vcpu, uint32_t index, uint64_t *value);
    bool (*write_msr)(struct vcpu *vcpu, uint32_t index, uint64_t value);
    bool (*owns_msr)(uint32_t index);
    /* Adds to the model's intercepts in the VMCB, before either level runs. */
    void (*add_intercepts)(struct vcpu *vcpu);
    /* Emulates a sensitive instruction of either level, or exits to L1 for it. */
    bool (*handle_instruction)(struct vcpu *vcpu, const struct instruction *instruction);

    /* The rest are called in L2 only. */
    bool (*forward_exit)(struct vcpu *vcpu);
    bool (*intercept_exception)(struct vcpu *vcpu, struct pending_event event, uint64_t fault_address);
    void (*exit_for_interrupt)(struct vcpu *vcpu);
    void (*exit_for_nmi)(struct vcpu *vcpu);
    /* Called before each run or step at which L2 could take an event. */
    void (*check_windows)(struct vcpu *vcpu);
};

extern const struct extension svm_extension, vmx_extension;

/* For the rest of the model */

void nested_reset(struct vcpu *vcpu);
/* Whether a counter or another unit runs for L2 alone. Nothing else is stepped, so L1 runs at QEMU's speed. */
bool nested_has_own_units(const struct vcpu *vcpu);
/* Replaces host_vmrun. */
void nested_run_guest(struct vcpu *vcpu, bool stepped);
/* These return false to leave the exit or the sensitive instruction to the model. */
bool nested_handle_exit(struct vcpu *vcpu);
bool nested_step_instruction(struct vcpu *vcpu, const struct instruction *instruction);

/* For the extensions */

/* A VM entry calls these two before and after it loads L2's state. */
void nested_begin_entry(struct vcpu *vcpu);
void nested_finish_entry(struct vcpu *vcpu, struct pending_event injection);
/* A VM exit calls these two before it saves L2's state, and after it has loaded L1's. */
void nested_begin_exit(struct vcpu *vcpu);
void nested_finish_exit(struct vcpu *vcpu);
/* Returns L2's next instruction. */
const struct instruction *nested_fetch_instruction(struct vcpu *vcpu);
