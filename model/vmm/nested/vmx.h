/* VMX for L1, emulated on QEMU's SVM: what its files call in each other. */
#pragma once

#include "model/vmm/nested/vmcs.h"
#include "model/vmm/vcpu.h"

/* A VMCS region is an array of 64-bit words, by a field's width, type and index. Word 0 has the revision. */
static inline uint32_t get_field_index(uint32_t encoding)
{
    return bits_of(encoding, 14, 13) << 7 | bits_of(encoding, 11, 10) << 5 | bits_of(encoding, 5, 1);
}

/* No field has this encoding. */
constexpr uint32_t LAUNCH_STATE = 0x0400;

/* A field of the current VMCS, as an lvalue. */
#define VMCS(vcpu, encoding) ((vcpu)->nested.vmx.vmcs[get_field_index(encoding)])

static inline uint64_t get_secondary_controls(const struct vcpu *vcpu)
{
    return VMCS(vcpu, PRIMARY_CONTROLS) & PRIMARY_SECONDARY ? VMCS(vcpu, SECONDARY_CONTROLS) : 0;
}

/* vmx_checks.c: what the model offers, and the checks of a VM entry against it */
bool vmx_read_capability(uint32_t index, uint64_t *value);
bool vmx_has_field(uint64_t encoding);
bool vmx_is_valid_eptp(uint64_t pointer);
/* The two values obey IA32_VMX_CR0_FIXED0 to IA32_VMX_CR4_FIXED1. */
bool vmx_are_valid_control_registers(uint64_t cr0, uint64_t cr4, bool unrestricted);
enum vm_instruction_error vmx_check_controls_and_host_state(const struct vcpu *vcpu);
bool vmx_is_valid_guest_state(const struct vcpu *vcpu);

/* vmx_transitions.c */
void vmx_enter_l2(struct vcpu *vcpu);
/* `length` is that of the instruction which caused the exit, or 0. */
void vmx_exit_to_l1(struct vcpu *vcpu, enum exit_reason reason, uint64_t qualification, uint32_t length);

/* vmx_root.c and vmx_non_root.c: handle_instruction of struct extension, for L1 and for L2 */
bool vmx_handle_root_instruction(struct vcpu *vcpu, const struct instruction *instruction);
bool vmx_handle_non_root_instruction(struct vcpu *vcpu, const struct instruction *instruction);

/* vmx.c: copies `size` bytes from or to the instruction's r/m operand. Returns false after a fault or a VM exit. */
bool vmx_access_operand(struct vcpu *vcpu, const struct instruction *instruction, void *bytes, size_t size, bool write);
