/* The instructions that exit or behave differently in L2 (SDM volume 3, "VMX Non-Root Operation"). */
#include "model/vmm/nested/vmx.h"
#include "model/vmm/step.h"

/* Bits 5:4 of the exit qualification of a control-register access */
constexpr uint64_t ACCESS_READ = 1 << 4;
constexpr uint64_t ACCESS_CLTS = 2 << 4;
constexpr uint64_t ACCESS_LMSW = 3 << 4;
constexpr uint64_t MACHINE_STATUS_BITS = BITS(3, 0);

static bool exit_for_instruction(struct vcpu *vcpu, const struct instruction *instruction, enum exit_reason reason,
                                 uint64_t qualification)
{
    vmx_exit_to_l1(vcpu, reason, qualification, instruction->length);
    return true;
}

/* The bitmap has four quarters: reads of low and of high MSRs, then writes. */
static bool is_msr_intercepted(const struct vcpu *vcpu, uint32_t index, bool write)
{
    const uint32_t range_size = 0x2000, high_range = 0xc0000000;
    uint32_t offset = index % range_size, range = index - offset;
    if (!(VMCS(vcpu, PRIMARY_CONTROLS) & PRIMARY_MSR_BITMAP) || (range && range != high_range))
        return true;
    uint32_t bit = (2 * write + (range != 0)) * range_size + offset;
    return ((const uint8_t *)VMCS(vcpu, MSR_BITMAP))[bit / 8] & BIT(bit % 8);
}

/* CR0 or CR4, whose bits in `mask` belong to L1 and read as in `shadow`. */
struct masked_register {
    uint64_t *actual;
    uint64_t mask, shadow;
};

static struct masked_register get_masked_register(struct vcpu *vcpu, uint32_t number)
{
    if (number == 0)
        return (struct masked_register){&vcpu->vmcb.cr0, VMCS(vcpu, CR0_GUEST_HOST_MASK), VMCS(vcpu, CR0_READ_SHADOW)};
    return (struct masked_register){&vcpu->vmcb.cr4, VMCS(vcpu, CR4_GUEST_HOST_MASK), VMCS(vcpu, CR4_READ_SHADOW)};
}

static uint64_t read_masked_register(struct vcpu *vcpu, uint32_t number)
{
    struct masked_register masked = get_masked_register(vcpu, number);
    return ((*masked.actual | (number ? CR4_VMXE : 0)) & ~masked.mask) | (masked.shadow & masked.mask);
}

/* Exits with `qualification` if `value` changes a bit of L1's. */
static bool write_masked_register(struct vcpu *vcpu, const struct instruction *instruction, uint32_t number,
                                  uint64_t value, uint64_t qualification)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    struct masked_register masked = get_masked_register(vcpu, number);
    if ((value ^ masked.shadow) & masked.mask)
        return exit_for_instruction(vcpu, instruction, REASON_CR_ACCESS, qualification);
    value = ((*masked.actual | (number ? CR4_VMXE : 0)) & masked.mask) | (value & ~masked.mask);
    uint64_t cr0 = number ? vmcb->cr0 : value, cr4 = number ? value : vmcb->cr4 | CR4_VMXE;
    bool long_mode = vmcb->efer & EFER_LME && cr0 & CR0_PG;
    if (!vmx_are_valid_control_registers(cr0, cr4, get_secondary_controls(vcpu) & SECONDARY_UNRESTRICTED) ||
        (cr0 & (CR0_CD | CR0_NW)) == CR0_NW || (long_mode && !(cr4 & CR4_PAE))) {
        deliver_exception(vcpu, VECTOR_GP, 0);
        return true;
    }
    vmcb->cr0 = cr0;
    vmcb->cr4 = cr4 & ~CR4_VMXE;
    vmcb->efer = (vmcb->efer & ~EFER_LMA) | (long_mode ? EFER_LMA : 0);
    vcpu->translations.generation++;
    skip_instruction(vcpu, instruction);
    return true;
}

static bool move_control_register(struct vcpu *vcpu, const struct instruction *instruction)
{
    uint32_t number = instruction->modrm_reg;
    bool write = instruction->sensitive == SENSITIVE_WRITE_CR;
    uint64_t *operand = &vcpu->gpr[instruction->modrm_rm], value = *operand & low_bits(instruction->operand_bits);
    uint64_t qualification = number | (write ? 0 : ACCESS_READ) | instruction->modrm_rm << 8;
    uint64_t control = number == 3 ? PRIMARY_CR3_LOAD : number == 8 ? PRIMARY_CR8_LOAD : 0;
    /* Each store control is the bit above its load control. */
    if (VMCS(vcpu, PRIMARY_CONTROLS) & control << !write)
        return exit_for_instruction(vcpu, instruction, REASON_CR_ACCESS, qualification);
    if (number != 0 && number != 4 && number != 8)
        return false;
    if (!write)
        *operand = number == 8 ? READ_REGISTER(cr8) : read_masked_register(vcpu, number);
    else if (number == 8)
        WRITE_REGISTER(cr8, value & CONTROL_PRIORITY);
    else
        return write_masked_register(vcpu, instruction, number, value, qualification);
    skip_instruction(vcpu, instruction);
    return true;
}

/* LMSW can set CR0.PE, but not clear it. */
static bool load_machine_status(struct vcpu *vcpu, const struct instruction *instruction)
{
    uint16_t source;
    if (!vmx_access_operand(vcpu, instruction, &source, sizeof(source), false))
        return true;
    uint64_t value = (read_masked_register(vcpu, 0) & (~MACHINE_STATUS_BITS | CR0_PE)) | (source & MACHINE_STATUS_BITS);
    if (instruction->access_count)
        VMCS(vcpu, GUEST_LINEAR_ADDRESS) = get_operand_address(vcpu, instruction);
    return write_masked_register(vcpu, instruction, 0, value,
                                 ACCESS_LMSW | instruction->access_count << 6 | (uint64_t)source << 16);
}

static bool store_machine_status(struct vcpu *vcpu, const struct instruction *instruction)
{
    uint64_t value = read_masked_register(vcpu, 0);
    bool is_16_bit = instruction->access_count || instruction->operand_bits == 16;
    if (vmx_access_operand(vcpu, instruction, &value, is_16_bit ? sizeof(uint16_t) : sizeof(value), true))
        skip_instruction(vcpu, instruction);
    return true;
}

FLAT bool vmx_handle_non_root_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    enum sensitive_kind kind = instruction->sensitive;
    uint64_t controls = VMCS(vcpu, PRIMARY_CONTROLS);
    switch (kind) {
    case SENSITIVE_RDMSR:
    case SENSITIVE_WRMSR:
        return is_msr_intercepted(vcpu, vcpu->gpr[RCX], kind == SENSITIVE_WRMSR) &&
               exit_for_instruction(vcpu, instruction, kind == SENSITIVE_WRMSR ? REASON_WRMSR : REASON_RDMSR, 0);
    case SENSITIVE_CPUID:
        return exit_for_instruction(vcpu, instruction, REASON_CPUID, 0);
    case SENSITIVE_INVD:
        return exit_for_instruction(vcpu, instruction, REASON_INVD, 0);
    case SENSITIVE_XSETBV:
        return exit_for_instruction(vcpu, instruction, REASON_XSETBV, 0);
    case SENSITIVE_VMCALL ... SENSITIVE_VMXON:
        return exit_for_instruction(vcpu, instruction, REASON_VMCALL + kind - SENSITIVE_VMCALL, 0);
    case SENSITIVE_INVEPT:
        return exit_for_instruction(vcpu, instruction, REASON_INVEPT, 0);
    case SENSITIVE_HLT:
        return controls & PRIMARY_HLT && exit_for_instruction(vcpu, instruction, REASON_HLT, 0);
    case SENSITIVE_RDPMC:
        return controls & PRIMARY_RDPMC && exit_for_instruction(vcpu, instruction, REASON_RDPMC, 0);
    case SENSITIVE_INVLPG:
        return controls & PRIMARY_INVLPG &&
               exit_for_instruction(vcpu, instruction, REASON_INVLPG, get_operand_address(vcpu, instruction));
    case SENSITIVE_READ_DR:
    case SENSITIVE_WRITE_DR:
        return controls & PRIMARY_MOV_DR &&
               exit_for_instruction(vcpu, instruction, REASON_DR_ACCESS,
                                    instruction->modrm_reg | (kind == SENSITIVE_READ_DR ? ACCESS_READ : 0) |
                                        instruction->modrm_rm << 8);
    case SENSITIVE_READ_CR:
    case SENSITIVE_WRITE_CR:
        return move_control_register(vcpu, instruction);
    case SENSITIVE_CLTS:
        return write_masked_register(vcpu, instruction, 0, read_masked_register(vcpu, 0) & ~CR0_TS, ACCESS_CLTS);
    case SENSITIVE_LMSW:
        return load_machine_status(vcpu, instruction);
    case SENSITIVE_SMSW:
        return store_machine_status(vcpu, instruction);
    default:
        return false;
    }
}
