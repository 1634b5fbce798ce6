/*
 * Runs L2 and routes its exits. While L2 runs freely, QEMU exits for more than L1 asks. An exit that neither L1 nor
 * the model needs is resolved by one step without that intercept.
 */
#include "model/vmm/host.h"
#include "model/vmm/msr.h"
#include "model/vmm/vcpu.h"

void nested_reset(struct vcpu *vcpu)
{
    vcpu->nested = (struct nested){.shadow.tables = vcpu->nested.shadow.tables};
}

APART bool nested_has_own_units(const struct vcpu *vcpu)
{
    return vcpu->nested.in_l2 && machine.device->get_running_units(vcpu->device_state) & ~vcpu->nested.l1_units;
}

const struct instruction *nested_fetch_instruction(struct vcpu *vcpu)
{
    bool plain;
    return fetch_instruction(vcpu, &plain);
}

/* QEMU reports the event of an interrupted delivery in its own terms, and with RIP behind an injected INT n. */
static void record_vectoring(struct vcpu *vcpu, bool injected)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    struct pending_event *vectoring = &vcpu->nested.vectoring;
    uint32_t info = vmcb->exit_event;
    if (!(info & INJECT_VALID)) {
        *vectoring = (struct pending_event){};
    } else if (injected && !((info ^ vectoring->info) & INJECT_VECTOR)) {
        vmcb->rip -= vectoring->length;
    } else {
        vcpu->translations.generation++;
        uint8_t length = (info & INJECT_TYPE) == INJECT_SOFTWARE ? nested_fetch_instruction(vcpu)->length : 0;
        *vectoring = (struct pending_event){info, vmcb->exit_event >> 32, length};
    }
}

static void run_l2(struct vcpu *vcpu, bool stepped)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    struct nested *nested = &vcpu->nested;
    bool injected = vmcb->injection;
    vmcb->intercepts |= INTERCEPT(EXIT_INTERRUPT) | INTERCEPT(EXIT_VIRTUAL_INTERRUPT);
    vmcb->msr_map = (uintptr_t)(nested->passes_msr ? machine.msr_map : machine.intercept_all_map);
    nested->passes_msr = false;
    /* QEMU does not load the interrupt shadow, so check_windows serves V_IRQ between steps. */
    if (stepped)
        vmcb->interrupt_control &= ~CONTROL_V_IRQ;
    /* QEMU 7.2 fails an assertion if CR8 is written while V_IRQ is set. */
    if (vmcb->interrupt_control & CONTROL_V_IRQ)
        vmcb->register_intercepts |= BIT(EXIT_WRITE_CR + 8);
    /* QEMU 7.2 cannot intercept XSETBV. With CR4.OSXSAVE clear it raises #UD, as XSAVE and AVX instructions then do. */
    nested->hides_xsave = !stepped && vmcb->cr4 & CR4_OSXSAVE;
    if (nested->hides_xsave) {
        vmcb->cr4 &= ~CR4_OSXSAVE;
        vmcb->exceptions |= BIT(VECTOR_UD);
        vmcb->register_intercepts |= BIT(EXIT_READ_CR + 4) | BIT(EXIT_WRITE_CR + 4);
    }
    /* With V_INTR_MASKING the host's RFLAGS.IF unmasks physical interrupts. GIF is clear until VMRUN. */
    if (nested->exits_on_interrupt && !vcpu->events.shadow)
        __asm__ volatile("sti");
    host_vmrun(vcpu->gpr, vmcb);
    __asm__ volatile("cli");
    vmcb->cr4 |= nested->hides_xsave ? CR4_OSXSAVE : 0;
    if (nested->svm.l2_vmcb)
        nested->svm.l2_vmcb->interrupt_control =
            (nested->svm.l2_vmcb->interrupt_control & ~CONTROL_PRIORITY) | (vmcb->interrupt_control & CONTROL_PRIORITY);
    record_vectoring(vcpu, injected);
}

FLAT void nested_run_guest(struct vcpu *vcpu, bool stepped)
{
    vcpu->vmcb.register_intercepts = 0;
    machine.extension->add_intercepts(vcpu);
    if (vcpu->nested.in_l2)
        run_l2(vcpu, stepped);
    else
        host_vmrun(vcpu->gpr, &vcpu->vmcb);
}

/* A fault by privilege has priority over an intercept, and is left to QEMU. */
static bool handle_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    enum sensitive_kind kind = instruction->sensitive;
    const struct vmcb *vmcb = &vcpu->vmcb;
    bool permitted = !vmcb->cpl || kind < SENSITIVE_RDPMC || (kind == SENSITIVE_RDPMC && vmcb->cr4 & CR4_PCE);
    if (!kind || !permitted || (kind == SENSITIVE_XSETBV && !(vmcb->cr4 & CR4_OSXSAVE)))
        return false;
    return machine.extension->handle_instruction(vcpu, instruction);
}

APART bool nested_step_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    if (handle_instruction(vcpu, instruction))
        return true;
    bool accesses_msr = instruction->sensitive == SENSITIVE_RDMSR || instruction->sensitive == SENSITIVE_WRMSR;
    vcpu->nested.passes_msr = vcpu->nested.in_l2 && accesses_msr && !msr_trapped(vcpu->gpr[RCX]);
    return false;
}

/* Whether the exit may be that of a sensitive instruction which the extension handles. */
static bool needs_decoding(const struct vcpu *vcpu)
{
    uint64_t code = vcpu->vmcb.exit_code;
    if (code < EXIT_EXCEPTION || code == EXIT_EXCEPTION + VECTOR_UD || (code >= EXIT_VMRUN && code <= EXIT_XSETBV))
        return true;
    return vcpu->nested.in_l2 && code >= EXIT_RDPMC && code <= EXIT_MSR && code != EXIT_IO;
}

FLAT bool nested_handle_exit(struct vcpu *vcpu)
{
    uint64_t code = vcpu->vmcb.exit_code;
    if (needs_decoding(vcpu)) {
        const struct instruction *instruction = nested_fetch_instruction(vcpu);
        if (!instruction->length && code != EXIT_EXCEPTION + VECTOR_UD)
            model_fail("cannot decode the instruction at %#lx after exit %#lx: only 4-level paging is modelled",
                       vcpu->vmcb.rip, code);
        if (handle_instruction(vcpu, instruction))
            return true;
    }
    if (!vcpu->nested.in_l2 || code == EXIT_NMI || code == EXIT_VIRTUAL_INTERRUPT)
        return code == EXIT_VIRTUAL_INTERRUPT; /* events_deliver follows, and calls check_windows */
    if (code == EXIT_INTERRUPT) {
        machine.extension->exit_for_interrupt(vcpu);
        return true;
    }
    bool from_hidden_xsave = code == EXIT_EXCEPTION + VECTOR_UD && vcpu->nested.hides_xsave;
    if (!from_hidden_xsave && machine.extension->forward_exit(vcpu))
        return true;
    if (!from_hidden_xsave && code >= EXIT_EXCEPTION && (code != EXIT_MSR || msr_trapped(vcpu->gpr[RCX])))
        return false;
    vcpu->events.needs_step = true;
    return true;
}

static void switch_level(struct vcpu *vcpu, bool in_l2)
{
    vcpu->nested.in_l2 = in_l2;
    vcpu->translations.generation++;
    vcpu->events.hold = 0;
    vcpu->events.halted = vcpu->events.needs_step = false;
    note_stepping(vcpu);
}

void nested_begin_entry(struct vcpu *vcpu)
{
    vcpu->nested.l1_units = machine.device->get_running_units(vcpu->device_state);
}

void nested_finish_entry(struct vcpu *vcpu, struct pending_event injection)
{
    machine.device->set_guest_mode(vcpu->device_state, true, vcpu->vmcb.cpl);
    switch_level(vcpu, true);
    vcpu->nested.vectoring = (struct pending_event){};
    if (injection.info & INJECT_VALID)
        deliver_event(vcpu, injection);
}

void nested_begin_exit(struct vcpu *vcpu)
{
    machine.device->set_guest_mode(vcpu->device_state, false, vcpu->vmcb.cpl);
    vcpu->totals.nested_exits++;
}

void nested_finish_exit(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    vmcb->tsc_offset = 0;
    vmcb->nested_cr3 = machine.nested_cr3;
    vmcb->io_map = (uintptr_t)machine.io_map;
    vmcb->msr_map = (uintptr_t)machine.msr_map;
    vcpu->nested.stage2.format = nullptr;
    vcpu->events.shadow = false;
    switch_level(vcpu, false);
}
