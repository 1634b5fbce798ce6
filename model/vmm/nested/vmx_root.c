/* The VMX instructions in L1 (SDM volume 3, "VMX Instruction Reference"), and its CR4.VMXE. */
#include "model/vmm/nested/vmx.h"
#include "model/vmm/step.h"

constexpr uint32_t INVEPT_SINGLE_CONTEXT = 1;
constexpr uint32_t INVEPT_ALL_CONTEXTS = 2;
constexpr uint32_t WIDTH_16 = 0;
constexpr uint32_t WIDTH_32 = 2;
constexpr uint32_t TYPE_READ_ONLY = 1;

static void finish_with_flags(struct vcpu *vcpu, const struct instruction *instruction, uint64_t flags)
{
    vcpu->vmcb.rflags = (vcpu->vmcb.rflags & ~FLAG_ARITHMETIC) | flags;
    skip_instruction(vcpu, instruction);
}

/* VMsucceed for ERROR_NONE, and otherwise VMfail */
static void finish_instruction(struct vcpu *vcpu, const struct instruction *instruction,
                               enum vm_instruction_error error)
{
    if (error && vcpu->nested.vmx.vmcs)
        VMCS(vcpu, VM_INSTRUCTION_ERROR) = error;
    finish_with_flags(vcpu, instruction, !error ? 0 : vcpu->nested.vmx.vmcs ? FLAG_ZF : FLAG_CF);
}

static bool has_revision(uint64_t address)
{
    return *(const uint32_t *)address == VMCS_REVISION;
}

static void run_vmxon(struct vcpu *vcpu, const struct instruction *instruction)
{
    struct vmx_state *vmx = &vcpu->nested.vmx;
    uint64_t address;
    if (vmx->in_operation) {
        finish_instruction(vcpu, instruction, ERROR_VMXON_IN_ROOT);
    } else if (!vmx_are_valid_control_registers(vcpu->vmcb.cr0, vcpu->vmcb.cr4 | CR4_VMXE, false)) {
        deliver_exception(vcpu, VECTOR_GP, 0);
    } else if (vmx_access_operand(vcpu, instruction, &address, sizeof(address), false)) {
        vmx->in_operation = is_page_address(address) && has_revision(address);
        vmx->vmxon_address = address;
        finish_with_flags(vcpu, instruction, vmx->in_operation ? 0 : FLAG_CF);
    }
}

static enum vm_instruction_error clear_vmcs(struct vmx_state *vmx, uint64_t address)
{
    if (!is_page_address(address))
        return ERROR_VMCLEAR_ADDRESS;
    if (address == vmx->vmxon_address)
        return ERROR_VMCLEAR_VMXON_POINTER;
    uint64_t *vmcs = (uint64_t *)address;
    vmcs[get_field_index(LAUNCH_STATE)] = false;
    if (vmcs == vmx->vmcs)
        vmx->vmcs = nullptr;
    return ERROR_NONE;
}

static enum vm_instruction_error load_vmcs_pointer(struct vmx_state *vmx, uint64_t address)
{
    if (!is_page_address(address))
        return ERROR_VMPTRLD_ADDRESS;
    if (address == vmx->vmxon_address)
        return ERROR_VMPTRLD_VMXON_POINTER;
    if (!has_revision(address))
        return ERROR_VMPTRLD_REVISION;
    vmx->vmcs = (uint64_t *)address;
    return ERROR_NONE;
}

static enum vm_instruction_error write_field(struct vcpu *vcpu, uint32_t encoding, uint64_t value)
{
    uint32_t width = bits_of(encoding, 14, 13);
    if (bits_of(encoding, 11, 10) == TYPE_READ_ONLY)
        return ERROR_READ_ONLY_FIELD;
    if (encoding & 1)
        value = value << 32 | (uint32_t)VMCS(vcpu, encoding);
    VMCS(vcpu, encoding) = width == WIDTH_16 ? (uint16_t)value : width == WIDTH_32 ? (uint32_t)value : value;
    return ERROR_NONE;
}

static void access_field(struct vcpu *vcpu, const struct instruction *instruction)
{
    uint64_t encoding = vcpu->gpr[instruction->modrm_reg];
    if (!vcpu->nested.vmx.vmcs || !vmx_has_field(encoding)) {
        finish_instruction(vcpu, instruction, ERROR_UNSUPPORTED_FIELD);
        return;
    }
    bool read = instruction->sensitive == SENSITIVE_VMREAD;
    uint64_t value = VMCS(vcpu, encoding) >> 32 * (encoding & 1);
    if (vmx_access_operand(vcpu, instruction, &value, sizeof(value), read))
        finish_instruction(vcpu, instruction, read ? ERROR_NONE : write_field(vcpu, encoding, value));
}

/* A VM entry that succeeds retires no instruction in L2. */
static void run_entry(struct vcpu *vcpu, const struct instruction *instruction)
{
    bool resumes = instruction->sensitive == SENSITIVE_VMRESUME;
    enum vm_instruction_error error = resumes ? ERROR_VMRESUME_NOT_LAUNCHED : ERROR_VMLAUNCH_NOT_CLEAR;
    if (vcpu->nested.vmx.vmcs && VMCS(vcpu, LAUNCH_STATE) == resumes)
        error = vmx_check_controls_and_host_state(vcpu);
    if (error)
        finish_instruction(vcpu, instruction, error);
    else
        vmx_enter_l2(vcpu);
}

static void run_invept(struct vcpu *vcpu, const struct instruction *instruction)
{
    uint64_t type = vcpu->gpr[instruction->modrm_reg], descriptor[2];
    if (!vmx_access_operand(vcpu, instruction, descriptor, sizeof(descriptor), false))
        return;
    bool valid = type == INVEPT_ALL_CONTEXTS || (type == INVEPT_SINGLE_CONTEXT && vmx_is_valid_eptp(descriptor[0]));
    if (valid)
        shadow_flush(&vcpu->nested.shadow);
    finish_instruction(vcpu, instruction, valid ? ERROR_NONE : ERROR_INVEPT_OPERAND);
}

static void run_vmx_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    struct vmx_state *vmx = &vcpu->nested.vmx;
    enum sensitive_kind kind = instruction->sensitive;
    uint64_t address = vmx->vmcs ? (uintptr_t)vmx->vmcs : UINT64_MAX;
    switch (kind) {
    case SENSITIVE_VMREAD:
    case SENSITIVE_VMWRITE:
        access_field(vcpu, instruction);
        break;
    case SENSITIVE_VMLAUNCH:
    case SENSITIVE_VMRESUME:
        run_entry(vcpu, instruction);
        break;
    case SENSITIVE_VMCLEAR:
    case SENSITIVE_VMPTRLD:
        if (vmx_access_operand(vcpu, instruction, &address, sizeof(address), false))
            finish_instruction(vcpu, instruction,
                               (kind == SENSITIVE_VMCLEAR ? clear_vmcs : load_vmcs_pointer)(vmx, address));
        break;
    case SENSITIVE_VMPTRST:
        if (vmx_access_operand(vcpu, instruction, &address, sizeof(address), true))
            finish_instruction(vcpu, instruction, ERROR_NONE);
        break;
    case SENSITIVE_INVEPT:
        run_invept(vcpu, instruction);
        break;
    case SENSITIVE_VMXON:
        run_vmxon(vcpu, instruction);
        break;
    case SENSITIVE_VMXOFF:
        *vmx = (struct vmx_state){.cr4_vmxe = CR4_VMXE};
        finish_instruction(vcpu, instruction, ERROR_NONE);
        break;
    default:
        finish_instruction(vcpu, instruction, ERROR_VMCALL_IN_ROOT);
    }
}

static void access_cr4(struct vcpu *vcpu, const struct instruction *instruction)
{
    struct vmx_state *vmx = &vcpu->nested.vmx;
    uint64_t *operand = &vcpu->gpr[instruction->modrm_rm], value = *operand & low_bits(instruction->operand_bits);
    if (instruction->sensitive == SENSITIVE_READ_CR) {
        *operand = vcpu->vmcb.cr4 | vmx->cr4_vmxe;
    } else if (value & ~(CR4_OFFERED | CR4_VMXE) || (vmx->in_operation && !(value & CR4_VMXE)) ||
               (in_long_mode(vcpu) && !(value & CR4_PAE))) {
        deliver_exception(vcpu, VECTOR_GP, 0);
        return;
    } else {
        vmx->cr4_vmxe = value & CR4_VMXE;
        vcpu->vmcb.cr4 = value & ~CR4_VMXE;
        vcpu->translations.generation++;
    }
    skip_instruction(vcpu, instruction);
}

FLAT bool vmx_handle_root_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    const struct vmx_state *vmx = &vcpu->nested.vmx;
    enum sensitive_kind kind = instruction->sensitive;
    if ((kind == SENSITIVE_READ_CR || kind == SENSITIVE_WRITE_CR) && instruction->modrm_reg == 4) {
        access_cr4(vcpu, instruction);
        return true;
    }
    /* QEMU raises #UD for the rest. */
    if (kind < SENSITIVE_VMCALL || kind > SENSITIVE_INVEPT || instruction->code_bits != 64 ||
        !(kind == SENSITIVE_VMXON ? vmx->cr4_vmxe : vmx->in_operation))
        return false;
    if (vcpu->vmcb.cpl)
        deliver_exception(vcpu, VECTOR_GP, 0);
    else
        run_vmx_instruction(vcpu, instruction);
    return true;
}
