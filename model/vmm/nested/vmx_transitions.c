/* VM entries and VM exits, which copy between the VMCS and the one VMCB (SDM volume 3, "VM Entries" and "VM Exits"). */
#include "model/vmm/msr.h"
#include "model/vmm/nested/vmx.h"

constexpr uint32_t MSR_IA32_DEBUGCTL = 0x1d9;
constexpr uint32_t MSR_IA32_PERF_GLOBAL_CTRL = 0x38f;
constexpr uint32_t TSS_BUSY = 2;
constexpr uint32_t SEGMENT_DPL = 3 << SEGMENT_DPL_SHIFT;
/* What a VM exit gives the host's segments */
constexpr uint16_t HOST_CODE_ATTRIBUTES = 0xa9b;
constexpr uint16_t HOST_DATA_ATTRIBUTES = 0xc93;
constexpr uint16_t HOST_TSS_ATTRIBUTES = 0x89;
constexpr uint32_t HOST_TSS_LIMIT = 0x67;
constexpr uint32_t HOST_TABLE_LIMIT = 0xffff;

#define EPT_FORMAT .readable = BIT(0), .writable = BIT(1), .executable = BIT(2), .ignore_pat = BIT(6)
static const struct stage2_format ept_format = {EPT_FORMAT},
                                  ept_format_with_flags = {EPT_FORMAT, .accessed = BIT(8), .dirty = BIT(9)};

/* These two reach an MSR as L1's RDMSR and WRMSR do, and return false for #GP. */
static APART bool read_switched_msr(struct vcpu *vcpu, uint32_t index, uint64_t *value)
{
    if (machine.device->owns_msr(index))
        return machine.device->read_msr(vcpu->device_state, index, value);
    if (msr_trapped(index))
        return msr_read(vcpu, index, value);
    *value = host_read_msr(index);
    return true;
}

static APART bool write_switched_msr(struct vcpu *vcpu, uint32_t index, uint64_t value)
{
    if (machine.device->owns_msr(index))
        return machine.device->write_msr(vcpu->device_state, index, value);
    if (msr_trapped(index))
        return msr_write(vcpu, index, value);
    host_write_msr(index, value);
    return true;
}

/* Returns 0, or the number of the entry that failed, from 1. */
static uint32_t switch_msr_list(struct vcpu *vcpu, enum vmcs_field address_field, enum vmcs_field count_field,
                                bool load)
{
    struct msr_list_entry *entries = (struct msr_list_entry *)VMCS(vcpu, address_field);
    for (uint32_t i = 0; i < VMCS(vcpu, count_field); i++) {
        struct msr_list_entry *entry = &entries[i];
        if (entry->reserved || !(load ? write_switched_msr(vcpu, entry->index, entry->value)
                                      : read_switched_msr(vcpu, entry->index, &entry->value)))
            return i + 1;
    }
    return 0;
}

static struct segment *get_segment(struct vmcb *vmcb, enum segment_index index)
{
    struct segment *const segments[] = {&vmcb->es, &vmcb->cs, &vmcb->ss,   &vmcb->ds,
                                        &vmcb->fs, &vmcb->gs, &vmcb->ldtr, &vmcb->tr};
    return segments[index];
}

static void save_guest_segments(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    for (uint32_t i = 0; i < SEGMENT_COUNT; i++) {
        const struct segment *segment = get_segment(vmcb, i);
        uint32_t rights = (segment->attributes & 0xff) | (segment->attributes & 0xf00) << 4;
        if (i == SEGMENT_SS)
            rights = (rights & ~SEGMENT_DPL) | vmcb->cpl << SEGMENT_DPL_SHIFT;
        VMCS(vcpu, GUEST_SELECTORS + 2 * i) = segment->selector;
        VMCS(vcpu, GUEST_LIMITS + 2 * i) = segment->limit;
        VMCS(vcpu, GUEST_BASES + 2 * i) = segment->base;
        VMCS(vcpu, GUEST_ACCESS_RIGHTS + 2 * i) =
            rights | (rights & SEGMENT_PRESENT ? 0 : SEGMENT_UNUSABLE) | (i == SEGMENT_TR ? TSS_BUSY : 0);
    }
    VMCS(vcpu, GUEST_GDTR_BASE) = vmcb->gdtr.base;
    VMCS(vcpu, GUEST_GDTR_LIMIT) = vmcb->gdtr.limit;
    VMCS(vcpu, GUEST_IDTR_BASE) = vmcb->idtr.base;
    VMCS(vcpu, GUEST_IDTR_LIMIT) = vmcb->idtr.limit;
}

static void load_guest_segments(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    for (uint32_t i = 0; i < SEGMENT_COUNT; i++) {
        uint32_t rights = VMCS(vcpu, GUEST_ACCESS_RIGHTS + 2 * i);
        if (rights & SEGMENT_UNUSABLE)
            rights &= SEGMENT_DPL;
        if (i == SEGMENT_TR) /* QEMU expects the type of an available TSS */
            rights &= ~TSS_BUSY;
        *get_segment(vmcb, i) =
            (struct segment){VMCS(vcpu, GUEST_SELECTORS + 2 * i), (rights & 0xff) | (rights >> 4 & 0xf00),
                             VMCS(vcpu, GUEST_LIMITS + 2 * i), VMCS(vcpu, GUEST_BASES + 2 * i)};
    }
    vmcb->cpl = (vmcb->ss.attributes & SEGMENT_DPL) >> SEGMENT_DPL_SHIFT;
    vmcb->gdtr = (struct segment){.limit = VMCS(vcpu, GUEST_GDTR_LIMIT), .base = VMCS(vcpu, GUEST_GDTR_BASE)};
    vmcb->idtr = (struct segment){.limit = VMCS(vcpu, GUEST_IDTR_LIMIT), .base = VMCS(vcpu, GUEST_IDTR_BASE)};
}

static void load_host_segments(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    for (uint32_t i = SEGMENT_ES; i <= SEGMENT_GS; i++) {
        uint16_t selector = VMCS(vcpu, HOST_SELECTORS + 2 * i);
        uint16_t attributes = i == SEGMENT_CS ? HOST_CODE_ATTRIBUTES : HOST_DATA_ATTRIBUTES;
        *get_segment(vmcb, i) = (struct segment){selector, selector ? attributes : 0, UINT32_MAX, 0};
    }
    vmcb->fs.base = VMCS(vcpu, HOST_FS_BASE);
    vmcb->gs.base = VMCS(vcpu, HOST_GS_BASE);
    vmcb->tr =
        (struct segment){VMCS(vcpu, HOST_TR_SELECTOR), HOST_TSS_ATTRIBUTES, HOST_TSS_LIMIT, VMCS(vcpu, HOST_TR_BASE)};
    vmcb->ldtr = (struct segment){};
    vmcb->gdtr = (struct segment){.limit = HOST_TABLE_LIMIT, .base = VMCS(vcpu, HOST_GDTR_BASE)};
    vmcb->idtr = (struct segment){.limit = HOST_TABLE_LIMIT, .base = VMCS(vcpu, HOST_IDTR_BASE)};
    vmcb->cpl = 0;
}

/* A transition leaves CR0.CD and CR0.NW alone. */
static void load_control_registers(struct vcpu *vcpu, uint64_t cr0, uint64_t cr3, uint64_t cr4)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    vmcb->cr0 = (vmcb->cr0 & (CR0_CD | CR0_NW)) | (cr0 & ~(CR0_CD | CR0_NW));
    vmcb->cr3 = cr3;
    vmcb->cr4 = cr4 & ~CR4_VMXE;
}

static void save_guest_state(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    uint64_t controls = VMCS(vcpu, EXIT_CONTROLS);
    save_resident_state(vmcb);
    save_guest_segments(vcpu);
    VMCS(vcpu, GUEST_CR0) = vmcb->cr0;
    VMCS(vcpu, GUEST_CR3) = vmcb->cr3;
    VMCS(vcpu, GUEST_CR4) = vmcb->cr4 | CR4_VMXE;
    VMCS(vcpu, GUEST_RIP) = vmcb->rip;
    VMCS(vcpu, GUEST_RSP) = vcpu->gpr[RSP];
    VMCS(vcpu, GUEST_RFLAGS) = vmcb->rflags | FLAG_FIXED;
    VMCS(vcpu, GUEST_SYSENTER_CS) = vmcb->sysenter_cs;
    VMCS(vcpu, GUEST_SYSENTER_ESP) = vmcb->sysenter_esp;
    VMCS(vcpu, GUEST_SYSENTER_EIP) = vmcb->sysenter_eip;
    /* QEMU has one flag for the shadows of STI and MOV SS. */
    VMCS(vcpu, GUEST_INTERRUPTIBILITY) =
        (events_block_nmi(vcpu) ? BLOCKED_BY_NMI : 0) |
        (vcpu->events.shadow ? (vmcb->rflags & FLAG_IF ? BLOCKED_BY_STI : BLOCKED_BY_MOV_SS) : 0);
    VMCS(vcpu, ENTRY_CONTROLS) =
        (VMCS(vcpu, ENTRY_CONTROLS) & ~ENTRY_LONG_MODE) | (in_long_mode(vcpu) ? ENTRY_LONG_MODE : 0);
    if (controls & EXIT_SAVE_DEBUG) {
        VMCS(vcpu, GUEST_DR7) = vmcb->dr7;
        read_switched_msr(vcpu, MSR_IA32_DEBUGCTL, &VMCS(vcpu, GUEST_DEBUGCTL));
    }
    if (controls & EXIT_SAVE_PAT)
        VMCS(vcpu, GUEST_PAT) = host_read_msr(MSR_PAT);
    if (controls & EXIT_SAVE_EFER)
        VMCS(vcpu, GUEST_EFER) = vmcb->efer & ~EFER_SVME;
}

/* Returns false if the PMU rejects the value of IA32_DEBUGCTL or IA32_PERF_GLOBAL_CTRL. */
static bool load_guest_state(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    uint64_t controls = VMCS(vcpu, ENTRY_CONTROLS), blocking = VMCS(vcpu, GUEST_INTERRUPTIBILITY);
    save_resident_state(vmcb);
    load_guest_segments(vcpu);
    load_control_registers(vcpu, VMCS(vcpu, GUEST_CR0), VMCS(vcpu, GUEST_CR3), VMCS(vcpu, GUEST_CR4));
    vmcb->rip = VMCS(vcpu, GUEST_RIP);
    vcpu->gpr[RSP] = VMCS(vcpu, GUEST_RSP);
    vmcb->rflags = VMCS(vcpu, GUEST_RFLAGS);
    vmcb->sysenter_cs = VMCS(vcpu, GUEST_SYSENTER_CS);
    vmcb->sysenter_esp = VMCS(vcpu, GUEST_SYSENTER_ESP);
    vmcb->sysenter_eip = VMCS(vcpu, GUEST_SYSENTER_EIP);
    load_resident_state(vmcb);
    uint64_t mode_bits = EFER_LMA | (vmcb->cr0 & CR0_PG ? EFER_LME : 0);
    vmcb->efer = controls & ENTRY_LOAD_EFER ? VMCS(vcpu, GUEST_EFER)
                                            : (vmcb->efer & ~mode_bits) | (controls & ENTRY_LONG_MODE ? mode_bits : 0);
    vcpu->events.shadow = blocking & (BLOCKED_BY_STI | BLOCKED_BY_MOV_SS);
    vcpu->events.nmi_state = blocking & BLOCKED_BY_NMI ? NMI_BLOCKED : NMI_OPEN;
    if (controls & ENTRY_LOAD_PAT)
        host_write_msr(MSR_PAT, VMCS(vcpu, GUEST_PAT));
    if (controls & ENTRY_LOAD_DEBUG)
        vmcb->dr7 = VMCS(vcpu, GUEST_DR7);
    return (!(controls & ENTRY_LOAD_DEBUG) ||
            write_switched_msr(vcpu, MSR_IA32_DEBUGCTL, VMCS(vcpu, GUEST_DEBUGCTL))) &&
           (!(controls & ENTRY_LOAD_PERF) ||
            write_switched_msr(vcpu, MSR_IA32_PERF_GLOBAL_CTRL, VMCS(vcpu, GUEST_PERF_GLOBAL_CTRL)));
}

static void load_host_state(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    uint64_t controls = VMCS(vcpu, EXIT_CONTROLS);
    load_host_segments(vcpu);
    load_control_registers(vcpu, VMCS(vcpu, HOST_CR0), VMCS(vcpu, HOST_CR3), VMCS(vcpu, HOST_CR4));
    vmcb->dr7 = DR7_FIXED;
    vmcb->rip = VMCS(vcpu, HOST_RIP);
    vcpu->gpr[RSP] = VMCS(vcpu, HOST_RSP);
    vmcb->rflags = FLAG_FIXED;
    vmcb->sysenter_cs = VMCS(vcpu, HOST_SYSENTER_CS);
    vmcb->sysenter_esp = VMCS(vcpu, HOST_SYSENTER_ESP);
    vmcb->sysenter_eip = VMCS(vcpu, HOST_SYSENTER_EIP);
    load_resident_state(vmcb);
    vmcb->efer = controls & EXIT_LOAD_EFER ? VMCS(vcpu, HOST_EFER) : vmcb->efer | EFER_LMA | EFER_LME;
    vcpu->events.nmi_state = NMI_OPEN;
    write_switched_msr(vcpu, MSR_IA32_DEBUGCTL, 0);
    if (controls & EXIT_LOAD_PAT)
        host_write_msr(MSR_PAT, VMCS(vcpu, HOST_PAT));
    if (controls & EXIT_LOAD_PERF)
        write_switched_msr(vcpu, MSR_IA32_PERF_GLOBAL_CTRL, VMCS(vcpu, HOST_PERF_GLOBAL_CTRL));
    if (switch_msr_list(vcpu, EXIT_MSR_LOAD_ADDRESS, EXIT_MSR_LOAD_COUNT, true))
        model_fail("VMX abort: an entry of the VM-exit MSR-load list raises #GP");
    nested_finish_exit(vcpu);
}

FLAT void vmx_exit_to_l1(struct vcpu *vcpu, enum exit_reason reason, uint64_t qualification, uint32_t length)
{
    const struct pending_event *vectoring = &vcpu->nested.vectoring;
    VMCS(vcpu, EXIT_REASON) = reason;
    VMCS(vcpu, EXIT_QUALIFICATION) = qualification;
    VMCS(vcpu, EXIT_INSTRUCTION_LENGTH) = vectoring->length ? vectoring->length : length;
    VMCS(vcpu, EXIT_INTERRUPTION_INFO) = 0;
    VMCS(vcpu, IDT_VECTORING_INFO) = vectoring->info;
    VMCS(vcpu, IDT_VECTORING_ERROR) = vectoring->error;
    VMCS(vcpu, ENTRY_INTERRUPTION_INFO) &= ~INJECT_VALID;
    vcpu->nested.vmx.assist_fault.access = 0;
    nested_begin_exit(vcpu);
    save_guest_state(vcpu);
    if (switch_msr_list(vcpu, EXIT_MSR_STORE_ADDRESS, EXIT_MSR_STORE_COUNT, false))
        model_fail("VMX abort: an entry of the VM-exit MSR-store list raises #GP");
    load_host_state(vcpu);
}

/* A failed entry returns to L1 as an exit does, but saves no guest state. */
static void fail_entry(struct vcpu *vcpu, enum exit_reason reason, uint64_t qualification)
{
    VMCS(vcpu, EXIT_REASON) = reason;
    VMCS(vcpu, EXIT_QUALIFICATION) = qualification;
    save_resident_state(&vcpu->vmcb);
    load_host_state(vcpu);
}

static void enable_ept(struct vcpu *vcpu)
{
    struct nested *nested = &vcpu->nested;
    uint64_t pointer = VMCS(vcpu, EPT_POINTER);
    if (nested->shadow.source != pointer)
        shadow_flush(&nested->shadow);
    nested->shadow.source = pointer;
    nested->stage2 = (struct stage2){.format = pointer & EPTP_ACCESSED_DIRTY ? &ept_format_with_flags : &ept_format,
                                     .root = pointer & PTE_ADDRESS};
    vcpu->vmcb.nested_cr3 = (uintptr_t)nested->shadow.tables;
}

FLAT void vmx_enter_l2(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    nested_begin_entry(vcpu);
    if (!vmx_is_valid_guest_state(vcpu) || !load_guest_state(vcpu)) {
        fail_entry(vcpu, REASON_INVALID_GUEST_STATE, 0);
        return;
    }
    uint32_t failed_entry = switch_msr_list(vcpu, ENTRY_MSR_LOAD_ADDRESS, ENTRY_MSR_LOAD_COUNT, true);
    if (failed_entry) {
        fail_entry(vcpu, REASON_MSR_LOADING, failed_entry);
        return;
    }
    uint64_t controls = VMCS(vcpu, PRIMARY_CONTROLS);
    VMCS(vcpu, LAUNCH_STATE) = true;
    vcpu->nested.exits_on_interrupt = true;
    vmcb->tsc_offset = controls & PRIMARY_TSC_OFFSETTING ? VMCS(vcpu, TSC_OFFSET) : 0;
    if (controls & PRIMARY_IO)
        vmcb->io_map = (uintptr_t)machine.intercept_all_map;
    if (get_secondary_controls(vcpu) & SECONDARY_EPT)
        enable_ept(vcpu);

    struct pending_event injection = {.info = VMCS(vcpu, ENTRY_INTERRUPTION_INFO),
                                      .error = VMCS(vcpu, ENTRY_EXCEPTION_ERROR)};
    if ((injection.info & INJECT_TYPE) >= INJECT_SOFTWARE)
        injection.length = VMCS(vcpu, ENTRY_INSTRUCTION_LENGTH);
    if ((injection.info & (INJECT_VALID | INJECT_TYPE)) == (INJECT_VALID | INJECT_NMI))
        vcpu->events.nmi_state = NMI_BLOCKED;
    nested_finish_entry(vcpu, injection);
}
