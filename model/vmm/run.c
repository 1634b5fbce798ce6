#include "model/vmm/run.h"
#include "model/vmm/deliver.h"
#include "model/vmm/host.h"
#include "model/vmm/misbehave.h"
#include "model/vmm/ports.h"
#include "model/vmm/step.h"
#include "model/vmm/vcpu.h"

#define ALWAYS_INTERCEPTED                                                                                             \
    (INTERCEPT(EXIT_NMI) | INTERCEPT(EXIT_RDPMC) | INTERCEPT(EXIT_CPUID) | INTERCEPT(EXIT_HLT) | INTERCEPT(EXIT_IO) |  \
     INTERCEPT(EXIT_MSR) | INTERCEPT(EXIT_SHUTDOWN) | INTERCEPT(EXIT_VMRUN) | INTERCEPT(EXIT_VMLOAD) |                 \
     INTERCEPT(EXIT_VMSAVE) | INTERCEPT(EXIT_STGI) | INTERCEPT(EXIT_CLGI))
#define MIRRORED_CR4 (CR4_PSE | CR4_PGE | CR4_OSXSAVE)

/* QEMU flushes its TLB once more at each entry and exit for every paging bit in which host and guest differ. */
static void mirror_control_registers(struct vcpu *vcpu)
{
    uint64_t bits = (vcpu->vmcb.cr0 & CR0_WP) | (vcpu->vmcb.cr4 & MIRRORED_CR4) | CR4_PAE;
    if (bits == vcpu->mirrored_bits)
        return;
    vcpu->mirrored_bits = bits;
    WRITE_REGISTER(cr0, CR0_PG | CR0_PE | (bits & CR0_WP));
    WRITE_REGISTER(cr4, CR4_OSFXSR | (bits & ~CR0_WP));
}

void enter_guest(struct vcpu *vcpu, bool stepped)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    vmcb->exceptions = stepped ? UINT32_MAX : (uint32_t)misbehaves_at_gp(vcpu) << VECTOR_GP;
    vmcb->intercepts = ALWAYS_INTERCEPTED;
    if (stepped)
        vmcb->intercepts |= INTERCEPT(EXIT_INTERRUPT);
    else if (vcpu->events.nmi_state == NMI_BLOCKED)
        vmcb->intercepts |= INTERCEPT(EXIT_IRET);
    /* While the host masks interrupts, the guest's CR8 is a field of the VMCB. */
    bool masked = (stepped || vcpu->events.gif_clear) && events_hold_interrupts(vcpu) && !vcpu->nested.in_l2;
    uint64_t control = vmcb->interrupt_control = masked ? CONTROL_HOST_MASKS | READ_REGISTER(cr8) : 0;
    vmcb->interrupt_state = 0;
    /* Entering SMM clears EFER, and QEMU runs the firmware's SMM code as part of the guest. */
    vmcb->efer |= EFER_SVME;
    vmcb->rax = vcpu->gpr[RAX];
    vmcb->rsp = vcpu->gpr[RSP];

    if (machine.extension)
        nested_run_guest(vcpu, stepped);
    else
        host_vmrun(vcpu->gpr, vmcb);

    vcpu->gpr[RAX] = vmcb->rax;
    vcpu->gpr[RSP] = vmcb->rsp;
    if (masked && vmcb->interrupt_control != control)
        WRITE_REGISTER(cr8, vmcb->interrupt_control & CONTROL_PRIORITY);
    vmcb->injection = 0;
    vcpu->totals.exits++;
    vcpu->translations.generation++;
    vcpu->events.next_poll = 0;
    mirror_control_registers(vcpu);
}

static FLAT void complete_or_fail(struct vcpu *vcpu, const struct instruction *instruction)
{
    if (!complete(vcpu, instruction))
        model_fail("the instruction at %#lx, which caused exit %#lx, is not modelled", vcpu->vmcb.rip,
                   vcpu->vmcb.exit_code);
}

/* QEMU does not say how long the instruction is, so it is taken to have no prefix. */
static void complete_trapped(struct vcpu *vcpu, enum operation operation, uint8_t length, uint32_t classes)
{
    complete_or_fail(
        vcpu, &(struct instruction){.code_bits = 64, .length = length, .operation = operation, .classes = classes});
}

static void reflect_exception(struct vcpu *vcpu, uint8_t vector)
{
    if (vector == VECTOR_GP && swallow_gp(vcpu))
        return;
    if (vector == VECTOR_PF)
        deliver_page_fault(vcpu, vcpu->vmcb.exit_info[1], vcpu->vmcb.exit_info[0]);
    else
        deliver_exception(vcpu, vector, vcpu->vmcb.exit_info[0]);
}

FLAT void handle_exit(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    bool plain;
    vcpu->events.shadow |= vmcb->interrupt_state & STATE_SHADOW;
    if (machine.extension && nested_handle_exit(vcpu))
        return;
    switch (vmcb->exit_code) {
    case EXIT_VMRUN ... EXIT_CLGI:
        deliver_exception(vcpu, VECTOR_UD, 0);
        break;
    case EXIT_MSR:
        complete_trapped(vcpu, vmcb->exit_info[0] ? OPERATION_WRMSR : OPERATION_RDMSR, 2, 0);
        break;
    case EXIT_CPUID:
        complete_trapped(vcpu, OPERATION_CPUID, 2, INSTRUCTION_CPUID);
        break;
    case EXIT_RDPMC:
        complete_trapped(vcpu, OPERATION_RDPMC, 2, 0);
        break;
    case EXIT_HLT:
        complete_trapped(vcpu, OPERATION_HLT, 1, INSTRUCTION_HLT);
        break;
    case EXIT_IO:
        ports_access(vcpu);
        complete_trapped(vcpu, OPERATION_NOP, vmcb->exit_info[1] - vmcb->rip, 0);
        break;
    case EXIT_NESTED_FAULT:
        if (vmcb->exit_info[1] - APIC_PAGE >= PAGE_SIZE)
            model_fail("the instruction at %#lx reached for physical address %#lx", vmcb->rip, vmcb->exit_info[1]);
        complete_or_fail(vcpu, fetch_instruction(vcpu, &plain));
        break;
    case EXIT_IRET:
        vcpu->events.nmi_state = NMI_LEAVING;
        vcpu->events.iret_address = vmcb->rip;
        complete(vcpu, fetch_instruction(vcpu, &plain)); /* or else the guest runs it */
        break;
    case EXIT_INTERRUPT:
    case EXIT_NMI:
        events_poll(vcpu);
        break;
    case EXIT_EXCEPTION ... EXIT_EXCEPTION + EXCEPTION_COUNT - 1:
        reflect_exception(vcpu, vmcb->exit_code - EXIT_EXCEPTION);
        break;
    case EXIT_SHUTDOWN:
        model_log("CPU %u took a triple fault at %#lx", vcpu->index, vmcb->rip);
        reset_machine();
    default:
        model_fail("unexpected exit %#lx at %#lx", vmcb->exit_code, vmcb->rip);
    }
}

/* An event that is left to QEMU to inject would lose the trap flag. */
static bool runs_freely(const struct vcpu *vcpu)
{
    return vcpu->vmcb.injection || !(vcpu->stepping || events_need_steps(vcpu) || misbehaves_in_steps(vcpu));
}

FLAT void run_guest(struct vcpu *vcpu)
{
    vcpu->mirrored_bits = 0;
    mirror_control_registers(vcpu);
    vcpu->translations.generation++;
    for (;;) {
        if (!events_deliver(vcpu))
            continue;
        if (runs_freely(vcpu)) {
            vcpu->events.hold = 0;
            enter_guest(vcpu, false);
            handle_exit(vcpu);
        } else if (vcpu->events.next_poll == 0 && !vcpu->events.shadow) {
            events_poll(vcpu);
        } else if (misbehaves_in_steps(vcpu)) {
            step_wrongly(vcpu);
        } else {
            step(vcpu);
        }
    }
}
