/*
 * SVM for L1 (APM volume 2, chapter 15), with nested paging and NRIP save. L1's intercepts are added to the model's,
 * so QEMU evaluates them. L1's physical addresses are the host's, so QEMU also walks L1's nested page table as it is.
 */
#include "model/vmm/msr.h"
#include "model/vmm/step.h"
#include "model/vmm/vcpu.h"

constexpr uint32_t LEAF_EXTENDED_FEATURES = 0x80000001;
constexpr uint32_t LEAF_SVM = 0x8000000a;
constexpr uint64_t IOPM_SIZE = 3 * PAGE_SIZE;
/* V_TPR, V_IRQ, V_INTR_PRIO, V_IGN_TPR and V_INTR_MASKING */
constexpr uint64_t INTERRUPT_CONTROL_BITS = BITS(8, 0) | BITS(20, 16) | CONTROL_HOST_MASKS;

static const struct stage2_format npt_format = {
    .readable = PTE_PRESENT | PTE_USER,
    .writable = PTE_WRITABLE,
    .no_execute = PTE_NO_FETCH,
    .accessed = PTE_ACCESSED,
    .dirty = PTE_DIRTY,
};

static void adjust_cpuid(uint32_t leaf, struct cpuid *value)
{
    if (leaf == LEAF_EXTENDED_FEATURES)
        value->ecx |= BIT(2);
    if (leaf == LEAF_SVM) /* revision 1; the number of ASIDs; NP and NRIPS */
        *value = (struct cpuid){.eax = 1, .ebx = 0x8000, .edx = BIT(0) | BIT(3)};
}

static bool owns_msr(uint32_t index)
{
    return index == MSR_VM_HSAVE_PA;
}

static bool read_msr(struct vcpu *vcpu, uint32_t, uint64_t *value)
{
    *value = vcpu->nested.svm.host_save_address;
    return true;
}

static bool write_msr(struct vcpu *vcpu, uint32_t, uint64_t value)
{
    if (is_page_address(value))
        vcpu->nested.svm.host_save_address = value;
    return is_page_address(value);
}

/* The state that VMRUN and #VMEXIT switch, but for RAX, RSP and PAT */
static void copy_state(struct vmcb *to, const struct vmcb *from)
{
    to->es = from->es;
    to->cs = from->cs;
    to->ss = from->ss;
    to->ds = from->ds;
    to->gdtr = from->gdtr;
    to->idtr = from->idtr;
    to->cpl = from->cpl;
    to->efer = from->efer | EFER_SVME;
    to->cr0 = from->cr0;
    to->cr3 = from->cr3;
    to->cr4 = from->cr4;
    to->dr7 = from->dr7;
    to->rflags = from->rflags;
    to->rip = from->rip;
}

static void save_state(const struct vcpu *vcpu, struct vmcb *to)
{
    copy_state(to, &vcpu->vmcb);
    to->rax = vcpu->gpr[RAX];
    to->rsp = vcpu->gpr[RSP];
    to->pat = host_read_msr(MSR_PAT);
}

static void load_state(struct vcpu *vcpu, const struct vmcb *from, bool loads_pat)
{
    copy_state(&vcpu->vmcb, from);
    vcpu->gpr[RAX] = from->rax;
    vcpu->gpr[RSP] = from->rsp;
    if (loads_pat)
        host_write_msr(MSR_PAT, from->pat);
}

static bool is_instruction_exit(uint64_t code)
{
    return code < EXIT_EXCEPTION || code == EXIT_EXCEPTION + VECTOR_BP || code == EXIT_EXCEPTION + VECTOR_OF ||
           (code > EXIT_VIRTUAL_INTERRUPT && code < EXIT_NESTED_FAULT && code != EXIT_SHUTDOWN);
}

static APART void exit_to_l1(struct vcpu *vcpu, uint64_t code, uint64_t info_1, uint64_t info_2)
{
    struct svm_state *svm = &vcpu->nested.svm;
    struct vmcb *vmcb = &vcpu->vmcb, *l2_vmcb = svm->l2_vmcb;
    const struct pending_event *vectoring = &vcpu->nested.vectoring;
    uint32_t length = is_instruction_exit(code) ? nested_fetch_instruction(vcpu)->length : 0;
    nested_begin_exit(vcpu);
    save_state(vcpu, l2_vmcb);
    l2_vmcb->cr2 = vmcb->cr2;
    l2_vmcb->dr6 = vmcb->dr6;
    l2_vmcb->exit_code = code;
    l2_vmcb->exit_info[0] = info_1;
    l2_vmcb->exit_info[1] = info_2;
    l2_vmcb->exit_event = (uint64_t)vectoring->error << 32 | vectoring->info;
    l2_vmcb->interrupt_state = vcpu->events.shadow;
    l2_vmcb->next_rip = length ? vmcb->rip + length : 0;
    l2_vmcb->injection = 0;

    load_state(vcpu, (const struct vmcb *)svm->host_save_address, l2_vmcb->nested_paging & 1);
    svm->l2_vmcb = nullptr;
    vcpu->events.gif_clear = true;
    nested_finish_exit(vcpu);
}

static bool is_valid_injection(uint32_t injection)
{
    uint32_t type = injection & INJECT_TYPE, vector = injection & INJECT_VECTOR;
    if (!(injection & INJECT_VALID))
        return true;
    if (type == INJECT_EXCEPTION)
        return vector != VECTOR_NMI && vector < EXCEPTION_COUNT - 1;
    return type == INJECT_INTERRUPT || type == INJECT_NMI || type == INJECT_SOFTWARE;
}

/* APM volume 2, "Canonicalization and Consistency Checks" */
static bool is_consistent(const struct vmcb *vmcb)
{
    const uint16_t long_and_32_bit = SEGMENT_LONG | SEGMENT_32_BIT;
    if (vmcb->efer & EFER_LME && vmcb->cr0 & CR0_PG &&
        (!(vmcb->cr4 & CR4_PAE) || !(vmcb->cr0 & CR0_PE) || (vmcb->cs.attributes & long_and_32_bit) == long_and_32_bit))
        return false;
    return (vmcb->efer & ~EFER_OFFERED) == EFER_SVME && (vmcb->cr0 & (CR0_CD | CR0_NW)) != CR0_NW &&
           !((vmcb->cr0 | vmcb->dr6 | vmcb->dr7) >> 32) && vmcb->cr3 < ADDRESS_SPACE && !(vmcb->cr4 & ~CR4_OFFERED) &&
           vmcb->intercepts & INTERCEPT(EXIT_VMRUN) && vmcb->asid && vmcb->msr_map < ADDRESS_SPACE - MSR_MAP_SIZE &&
           vmcb->io_map < ADDRESS_SPACE - IOPM_SIZE &&
           (!(vmcb->nested_paging & 1) || vmcb->nested_cr3 < ADDRESS_SPACE) && is_valid_injection(vmcb->injection);
}

static struct pending_event get_injection(const struct vmcb *l2_vmcb)
{
    struct pending_event event = {.info = l2_vmcb->injection, .error = l2_vmcb->injection_error};
    uint32_t type = event.info & INJECT_TYPE, vector = event.info & INJECT_VECTOR;
    if (type == INJECT_NMI) /* the vector field is ignored */
        event.info = (event.info & ~INJECT_VECTOR) | VECTOR_NMI;
    if (type == INJECT_SOFTWARE || (type == INJECT_EXCEPTION && (vector == VECTOR_BP || vector == VECTOR_OF)))
        event.length = l2_vmcb->next_rip - l2_vmcb->rip <= INSTRUCTION_LIMIT ? l2_vmcb->next_rip - l2_vmcb->rip : 0;
    return event;
}

static APART void enter_l2(struct vcpu *vcpu, struct vmcb *l2_vmcb)
{
    const uint64_t event_intercepts = INTERCEPT(EXIT_INTERRUPT) | INTERCEPT(EXIT_NMI);
    struct nested *nested = &vcpu->nested;
    struct vmcb *vmcb = &vcpu->vmcb;
    if (!is_consistent(l2_vmcb)) {
        l2_vmcb->exit_code = EXIT_INVALID;
        vcpu->events.gif_clear = true;
        return;
    }
    if (!(l2_vmcb->interrupt_control & CONTROL_HOST_MASKS) || event_intercepts & ~l2_vmcb->intercepts)
        model_fail("VMRUN at %#lx: the model needs V_INTR_MASKING and the INTR and NMI intercepts", vmcb->rip);
    nested_begin_entry(vcpu);
    nested->svm.l2_vmcb = l2_vmcb;
    nested->exits_on_interrupt = vmcb->rflags & FLAG_IF;
    save_state(vcpu, (struct vmcb *)nested->svm.host_save_address);
    load_state(vcpu, l2_vmcb, l2_vmcb->nested_paging & 1);
    vmcb->cr2 = l2_vmcb->cr2;
    vmcb->dr6 = l2_vmcb->dr6;
    vmcb->tsc_offset = l2_vmcb->tsc_offset;
    if (l2_vmcb->intercepts & INTERCEPT(EXIT_IO))
        vmcb->io_map = l2_vmcb->io_map & PTE_ADDRESS;
    if (l2_vmcb->nested_paging & 1) {
        vmcb->nested_cr3 = l2_vmcb->nested_cr3 & PTE_ADDRESS;
        nested->stage2 = (struct stage2){.format = &npt_format, .root = vmcb->nested_cr3};
    }
    vcpu->events.gif_clear = false;
    vcpu->events.shadow = l2_vmcb->interrupt_state & STATE_SHADOW;
    nested_finish_entry(vcpu, get_injection(l2_vmcb));
}

/* For EXIT_MSR, `info_1` and RCX select the bit of the permission map. */
static bool is_intercepted(const struct vcpu *vcpu, uint64_t code, uint64_t info_1)
{
    const struct vmcb *l2_vmcb = vcpu->nested.svm.l2_vmcb;
    if (code < EXIT_EXCEPTION)
        return l2_vmcb->register_intercepts & BIT(code);
    if (code < EXIT_INTERRUPT)
        return l2_vmcb->exceptions & BIT(code - EXIT_EXCEPTION);
    if (code >= EXIT_NESTED_FAULT)
        return code != EXIT_NESTED_FAULT || vcpu->nested.stage2.format;
    return l2_vmcb->intercepts & INTERCEPT(code) &&
           (code != EXIT_MSR ||
            msr_map_intercepts((const uint8_t *)(l2_vmcb->msr_map & PTE_ADDRESS), vcpu->gpr[RCX], info_1));
}

static bool exit_if_intercepted(struct vcpu *vcpu, uint64_t code, uint64_t info_1, uint64_t info_2)
{
    bool intercepted = is_intercepted(vcpu, code, info_1);
    if (intercepted)
        exit_to_l1(vcpu, code, info_1, info_2);
    return intercepted;
}

static void run_vmrun(struct vcpu *vcpu, const struct instruction *instruction)
{
    uint64_t address = vcpu->gpr[RAX];
    if (!is_page_address(address) || !vcpu->nested.svm.host_save_address) {
        deliver_exception(vcpu, VECTOR_GP, 0);
        return;
    }
    skip_instruction(vcpu, instruction);
    enter_l2(vcpu, (struct vmcb *)address);
}

static bool handle_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    /* The instructions that QEMU may not get to see, or cannot intercept */
    static const uint8_t exit_codes[SENSITIVE_COUNT] = {
        [SENSITIVE_CPUID] = EXIT_CPUID, [SENSITIVE_IRET] = EXIT_IRET,   [SENSITIVE_INT] = EXIT_INT,
        [SENSITIVE_PAUSE] = EXIT_PAUSE, [SENSITIVE_RDPMC] = EXIT_RDPMC, [SENSITIVE_RDMSR] = EXIT_MSR,
        [SENSITIVE_WRMSR] = EXIT_MSR,   [SENSITIVE_HLT] = EXIT_HLT,     [SENSITIVE_XSETBV] = EXIT_XSETBV,
        [SENSITIVE_VMRUN] = EXIT_VMRUN, [SENSITIVE_STGI] = EXIT_STGI,   [SENSITIVE_CLGI] = EXIT_CLGI,
    };
    enum sensitive_kind kind = instruction->sensitive;
    if (vcpu->nested.in_l2 && exit_codes[kind] &&
        exit_if_intercepted(vcpu, exit_codes[kind], kind == SENSITIVE_WRMSR, 0))
        return true;
    if (kind < SENSITIVE_VMRUN || !vcpu->nested.svm.efer_svme)
        return false;
    if (kind == SENSITIVE_VMRUN) {
        run_vmrun(vcpu, instruction);
    } else {
        vcpu->events.gif_clear = kind == SENSITIVE_CLGI;
        skip_instruction(vcpu, instruction);
    }
    return true;
}

static void add_intercepts(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    const struct vmcb *l2_vmcb = vcpu->nested.svm.l2_vmcb;
    /* Their state stays in the CPU, so QEMU runs them. */
    if (vcpu->nested.svm.efer_svme)
        vmcb->intercepts &= ~(INTERCEPT(EXIT_VMLOAD) | INTERCEPT(EXIT_VMSAVE));
    if (!l2_vmcb)
        return;
    vmcb->register_intercepts = l2_vmcb->register_intercepts;
    vmcb->exceptions |= l2_vmcb->exceptions;
    vmcb->intercepts |= l2_vmcb->intercepts;
    vmcb->interrupt_control = l2_vmcb->interrupt_control & INTERRUPT_CONTROL_BITS;
}

static bool forward_exit(struct vcpu *vcpu)
{
    return exit_if_intercepted(vcpu, vcpu->vmcb.exit_code, vcpu->vmcb.exit_info[0], vcpu->vmcb.exit_info[1]);
}

static bool intercept_exception(struct vcpu *vcpu, struct pending_event event, uint64_t fault_address)
{
    return exit_if_intercepted(vcpu, EXIT_EXCEPTION + (event.info & INJECT_VECTOR), event.error, fault_address);
}

/* The interrupt or NMI stays pending, and L1 takes it after STGI. */
static void exit_for_interrupt(struct vcpu *vcpu)
{
    exit_to_l1(vcpu, EXIT_INTERRUPT, 0, 0);
}

static void exit_for_nmi(struct vcpu *vcpu)
{
    if (!events_block_nmi(vcpu))
        exit_to_l1(vcpu, EXIT_NMI, 0, 0);
}

static void check_windows(struct vcpu *vcpu)
{
    struct vmcb *l2_vmcb = vcpu->nested.svm.l2_vmcb;
    uint64_t control = l2_vmcb->interrupt_control;
    bool above_tpr = control & CONTROL_V_IGN_TPR || bits_of(control, 19, 16) > (control & CONTROL_PRIORITY);
    if (!(control & CONTROL_V_IRQ) || !above_tpr || !(vcpu->vmcb.rflags & FLAG_IF) ||
        exit_if_intercepted(vcpu, EXIT_VIRTUAL_INTERRUPT, 0, 0))
        return;
    l2_vmcb->interrupt_control &= ~CONTROL_V_IRQ;
    deliver_interrupt(vcpu, bits_of(control, 39, 32));
}

const struct extension svm_extension = {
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
