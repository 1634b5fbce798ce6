/* VMX as an extension of the model: the SVM intercepts that it needs, and the VM exits for events and EPT. */
#include "model/vmm/nested/vmx.h"
#include "model/vmm/host.h"
#include "model/vmm/step.h"

/* Bits of the exit qualification of an EPT violation */
constexpr uint64_t EPT_LINEAR_VALID = BIT(7);
constexpr uint64_t EPT_FINAL_ADDRESS = BIT(8);
constexpr uint64_t EPT_ASYNCHRONOUS = BIT(16);
constexpr uint64_t DR6_CAUSES = BITS(3, 0) | BITS(14, 13);
constexpr uint32_t PAGE_FAULT_WRITE = 2;

#define CR_INTERCEPTS(number) (BIT(EXIT_READ_CR + (number)) | BIT(EXIT_WRITE_CR + (number)))

static void adjust_cpuid(uint32_t leaf, struct cpuid *value)
{
    if (leaf == 1)
        value->ecx |= BIT(5);
}

static bool owns_msr(uint32_t index)
{
    uint64_t value;
    return vmx_read_capability(index, &value);
}

static bool read_msr(struct vcpu *, uint32_t index, uint64_t *value)
{
    return vmx_read_capability(index, value);
}

static bool write_msr(struct vcpu *, uint32_t, uint64_t)
{
    return false;
}

/* VMX instructions arrive as #UD. */
static void add_intercepts(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    vmcb->exceptions |= BIT(VECTOR_UD);
    vmcb->register_intercepts = CR_INTERCEPTS(4);
    if (!vcpu->nested.in_l2)
        return;
    uint64_t controls = VMCS(vcpu, PRIMARY_CONTROLS);
    vmcb->register_intercepts |= CR_INTERCEPTS(0) | CR_INTERCEPTS(8) |
                                 (controls & PRIMARY_CR3_LOAD ? BIT(EXIT_WRITE_CR + 3) : 0) |
                                 (controls & PRIMARY_CR3_STORE ? BIT(EXIT_READ_CR + 3) : 0) |
                                 (controls & PRIMARY_MOV_DR ? BITS(63, EXIT_READ_DR) : 0);
    vmcb->exceptions |= VMCS(vcpu, EXCEPTION_BITMAP) |
                        (VMCS(vcpu, PAGE_FAULT_ERROR_MASK) | VMCS(vcpu, PAGE_FAULT_ERROR_MATCH) ? BIT(VECTOR_PF) : 0);
    vmcb->intercepts |= INTERCEPT(EXIT_INVD) | (controls & PRIMARY_INVLPG ? INTERCEPT(EXIT_INVLPG) : 0);
    vmcb->interrupt_control =
        CONTROL_HOST_MASKS | (controls & PRIMARY_INTERRUPT_WINDOW ? CONTROL_V_IRQ | CONTROL_V_IGN_TPR : 0);
}

static bool handle_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    return (vcpu->nested.in_l2 ? vmx_handle_non_root_instruction : vmx_handle_root_instruction)(vcpu, instruction);
}

/* Exits for stage2.fault. The rights and accesses of enum access_right are in the order of EPT's. */
static void exit_for_ept_fault(struct vcpu *vcpu, uint64_t qualification)
{
    const struct stage2_fault *fault = &vcpu->nested.stage2.fault;
    VMCS(vcpu, GUEST_PHYSICAL_ADDRESS) = fault->address;
    if (fault->misconfigured)
        vmx_exit_to_l1(vcpu, REASON_EPT_MISCONFIGURATION, 0, 0);
    else
        vmx_exit_to_l1(vcpu, REASON_EPT_VIOLATION, fault->access | fault->rights << 3 | qualification, 0);
}

bool vmx_access_operand(struct vcpu *vcpu, const struct instruction *instruction, void *bytes, size_t size, bool write)
{
    uint64_t *gpr = &vcpu->gpr[instruction->modrm_rm];
    if (!instruction->access_count) {
        memcpy(write ? gpr : bytes, write ? bytes : gpr, size);
        return true;
    }
    uint64_t linear = get_operand_address(vcpu, instruction);
    vcpu->nested.stage2.fault.access = 0;
    if (write ? guest_write(vcpu, linear, bytes, size) : guest_read(vcpu, linear, bytes, size))
        return true;
    if (vcpu->nested.stage2.fault.access)
        exit_for_ept_fault(vcpu, 0);
    else if (is_canonical(linear))
        deliver_page_fault(vcpu, linear, write ? PAGE_FAULT_WRITE : 0);
    else
        deliver_exception(vcpu, VECTOR_GP, 0);
    return false;
}

bool guest_exit_for_write(struct vcpu *vcpu, uint64_t linear, size_t size)
{
    struct nested *nested = &vcpu->nested;
    nested->stage2.fault.access = 0;
    if (!nested->stage2.format || memory_prepare_write(vcpu, linear, size) || !nested->stage2.fault.access)
        return false;
    nested->vmx.assist_fault = nested->stage2.fault;
    nested->vmx.assist_fault.access = MAY_WRITE;
    return true;
}

/* QEMU has missed in the shadow table. It does not report the linear address. */
static void handle_nested_fault(struct vcpu *vcpu)
{
    uint64_t info = vcpu->vmcb.exit_info[0], address = vcpu->vmcb.exit_info[1];
    uint32_t access = info & NESTED_FAULT_WRITE ? MAY_WRITE : info & NESTED_FAULT_FETCH ? MAY_FETCH : MAY_READ;
    struct stage2_mapping mapping;
    if (!stage2_translate(vcpu, address, access, &mapping)) {
        exit_for_ept_fault(vcpu, EPT_LINEAR_VALID | (info & NESTED_FAULT_FINAL ? EPT_FINAL_ADDRESS : 0));
        return;
    }
    shadow_map(&vcpu->nested.shadow, address, &mapping);
    if (vcpu->nested.vectoring.info)
        deliver_event(vcpu, vcpu->nested.vectoring);
}

/* EXITINFO1 has the direction in bit 0, string and REP in bits 3:2, the size in bits 6:4 and the port in 31:16. */
static uint64_t get_io_qualification(uint64_t info)
{
    return (bits_of(info, 6, 4) - 1) | (info & 1) << 3 | bits_of(info, 3, 2) << 4 | (info & BITS(31, 16));
}

static bool forward_exit(struct vcpu *vcpu)
{
    const struct vmcb *vmcb = &vcpu->vmcb;
    if (vmcb->exit_code == EXIT_NESTED_FAULT && vcpu->nested.stage2.format)
        handle_nested_fault(vcpu);
    else if (vmcb->exit_code == EXIT_IO && VMCS(vcpu, PRIMARY_CONTROLS) & PRIMARY_IO)
        vmx_exit_to_l1(vcpu, REASON_IO, get_io_qualification(vmcb->exit_info[0]), vmcb->exit_info[1] - vmcb->rip);
    else if (vmcb->exit_code == EXIT_SHUTDOWN)
        vmx_exit_to_l1(vcpu, REASON_TRIPLE_FAULT, 0, 0);
    else
        return false;
    return true;
}

static bool intercept_exception(struct vcpu *vcpu, struct pending_event event, uint64_t fault_address)
{
    uint32_t vector = event.info & INJECT_VECTOR;
    uint64_t qualification = fault_address;
    bool inverted =
        vector == VECTOR_PF && (event.error & VMCS(vcpu, PAGE_FAULT_ERROR_MASK)) != VMCS(vcpu, PAGE_FAULT_ERROR_MATCH);
    if (!(VMCS(vcpu, EXCEPTION_BITMAP) & BIT(vector)) != inverted)
        return false;
    if (vector == VECTOR_DB) {
        qualification = vcpu->vmcb.dr6 & DR6_CAUSES;
        vcpu->vmcb.dr6 &= ~DR6_CAUSES;
    }
    vmx_exit_to_l1(vcpu, REASON_EXCEPTION_OR_NMI, qualification, 0);
    VMCS(vcpu, EXIT_INTERRUPTION_INFO) = event.info;
    VMCS(vcpu, EXIT_INTERRUPTION_ERROR) = event.error;
    return true;
}

/* "Acknowledge interrupt on exit": the host takes the interrupt, to learn its vector. */
static void exit_for_interrupt(struct vcpu *vcpu)
{
    struct arrivals arrivals = host_window(true, false);
    vcpu->events.nmi_pending |= arrivals.nmi;
    if (!arrivals.vector)
        return;
    vmx_exit_to_l1(vcpu, REASON_INTERRUPT, 0, 0);
    VMCS(vcpu, EXIT_INTERRUPTION_INFO) = INJECT_VALID | INJECT_INTERRUPT | arrivals.vector;
}

/* In L2, events.nmi_state is virtual-NMI blocking, which does not block this exit. */
static void exit_for_nmi(struct vcpu *vcpu)
{
    vmx_exit_to_l1(vcpu, REASON_EXCEPTION_OR_NMI, 0, 0);
    VMCS(vcpu, EXIT_INTERRUPTION_INFO) = INJECT_VALID | INJECT_NMI | VECTOR_NMI;
    vcpu->events.nmi_pending = false;
    vcpu->events.nmi_state = NMI_BLOCKED;
}

static void check_windows(struct vcpu *vcpu)
{
    uint64_t controls = VMCS(vcpu, PRIMARY_CONTROLS);
    if (vcpu->nested.vmx.assist_fault.access) {
        vcpu->nested.stage2.fault = vcpu->nested.vmx.assist_fault;
        exit_for_ept_fault(vcpu, EPT_ASYNCHRONOUS);
    } else if (controls & PRIMARY_NMI_WINDOW && !events_block_nmi(vcpu)) {
        vmx_exit_to_l1(vcpu, REASON_NMI_WINDOW, 0, 0);
    } else if (controls & PRIMARY_INTERRUPT_WINDOW && vcpu->vmcb.rflags & FLAG_IF) {
        vmx_exit_to_l1(vcpu, REASON_INTERRUPT_WINDOW, 0, 0);
    } else if (controls & PRIMARY_NMI_WINDOW && vcpu->events.nmi_state == NMI_LEAVING) {
        vcpu->events.needs_step = true;
    }
}

const struct extension vmx_extension = {
    .adjust_cpuid = adjust_cpuid,
    .read_msr = read_msr,
    .write_msr = write_msr,
    .owns_msr = owns_msr,
    .add_intercepts = add_intercepts,
    .handle_instruction = handle_instruction,
    .forward_exit = forward_exit,
    .intercept_exception = intercept_exception,
    .exit_for_interrupt = exit_for_interrupt,
    .exit_for_nmi = exit_for_nmi,
    .check_windows = check_windows,
};
