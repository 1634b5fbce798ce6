/*
 * The device's signals and NMI blocking are the model's own, since QEMU does not block NMIs after an injected one.
 * Interrupts stay in QEMU's APIC until the guest can take one: the host then takes it, to learn the vector.
 */
#include "model/vmm/deliver.h"
#include "model/vmm/host.h"
#include "model/vmm/vcpu.h"

/* A stepped timer tick can outlast its period. The guest gets this far before the next. */
#define HOLD_STEPS 100000U
#define POLL_STEPS 64U

void guest_raise(struct vcpu *vcpu, uint32_t lvt, uint32_t delay, uint32_t flags)
{
    struct events *events = &vcpu->events;
    if (events->signal_count < SIGNAL_LIMIT)
        events->signals[events->signal_count++] = (struct signal){lvt, delay, flags};
}

bool guest_raising(const struct vcpu *vcpu, uint32_t lvt)
{
    for (uint32_t i = 0; i < vcpu->events.signal_count; i++)
        if (vcpu->events.signals[i].lvt == lvt)
            return true;
    return false;
}

static void send_due_signals(struct vcpu *vcpu)
{
    struct events *events = &vcpu->events;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < events->signal_count; i++) {
        struct signal signal = events->signals[i];
        if (events->halted || (signal.delay == 0 && !(signal.flags & RAISE_AFTER_IRET)))
            apic_signal(vcpu, signal.lvt, signal.flags);
        else
            events->signals[kept++] = signal;
    }
    events->signal_count = kept;
}

void events_count_instruction(struct vcpu *vcpu, uint32_t classes)
{
    struct events *events = &vcpu->events;
    for (uint32_t i = 0; i < events->signal_count; i++) {
        struct signal *signal = &events->signals[i];
        if (!(signal->flags & RAISE_AFTER_IRET))
            signal->delay -= signal->delay > 0;
        else if (classes & INSTRUCTION_IRET)
            signal->flags &= ~RAISE_AFTER_IRET;
    }
    events->hold -= events->hold > 0;
    events->next_poll -= events->next_poll > 0;
    events->shadow = classes & (INSTRUCTION_STI | INSTRUCTION_MOV_SS) && !events->shadow;
    events->needs_step = false;
    events->halted = classes & INSTRUCTION_HLT;
    if (events->shadow)
        events->next_poll = 0;
    if (classes & INSTRUCTION_IRET)
        events->nmi_state = NMI_OPEN;
}

bool events_need_steps(const struct vcpu *vcpu)
{
    const struct events *events = &vcpu->events;
    return events->signal_count || events->shadow || events->needs_step ||
           (events->nmi_pending && events->nmi_state == NMI_LEAVING);
}

bool events_hold_interrupts(const struct vcpu *vcpu)
{
    return vcpu->events.hold || vcpu->events.shadow || vcpu->events.gif_clear;
}

static APART void take_from_host(struct vcpu *vcpu, bool wait)
{
    struct events *events = &vcpu->events;
    bool in_l2 = vcpu->nested.in_l2, open = !in_l2 && vcpu->vmcb.rflags & FLAG_IF && !events_hold_interrupts(vcpu);
    struct arrivals arrivals = host_window(open, wait && !in_l2);
    events->nmi_pending |= arrivals.nmi;
    events->next_poll = POLL_STEPS;
    if (in_l2 && vcpu->nested.exits_on_interrupt && apic_has_interrupt())
        machine.extension->exit_for_interrupt(vcpu);
    if (!arrivals.vector)
        return;
    if (arrivals.vector != events->raised_vector && vcpu->stepping && !apic_vector_pending(events->raised_vector))
        events->hold = HOLD_STEPS;
    deliver_interrupt(vcpu, arrivals.vector);
}

void events_poll(struct vcpu *vcpu)
{
    take_from_host(vcpu, false);
}

/* A run may end with every CPU halted, so that is a time for the totals. */
static void sleep(struct vcpu *vcpu)
{
    vcpu->events.dormant = !(vcpu->vmcb.rflags & FLAG_IF) || !apic_timer_armed();
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    bool all_dormant = true;
    for (uint32_t i = 0; i < machine.config->cpu_count && all_dormant; i++)
        all_dormant = machine.vcpus[i].events.dormant;
    if (all_dormant)
        log_totals(false);
    take_from_host(vcpu, true);
    vcpu->events.dormant = false;
}

void events_hang(struct vcpu *vcpu)
{
    vcpu->vmcb.rflags &= ~FLAG_IF;
    for (;;)
        sleep(vcpu);
}

bool events_block_nmi(struct vcpu *vcpu)
{
    struct events *events = &vcpu->events;
    if (events->nmi_state == NMI_LEAVING && vcpu->vmcb.rip != events->iret_address)
        events->nmi_state = NMI_OPEN;
    return events->nmi_state != NMI_OPEN;
}

static void deliver_nmi(struct vcpu *vcpu)
{
    struct events *events = &vcpu->events;
    if (events->shadow || events->gif_clear || vcpu->vmcb.injection)
        return;
    if (vcpu->nested.in_l2) {
        machine.extension->exit_for_nmi(vcpu);
        return;
    }
    if (events_block_nmi(vcpu))
        return;
    events->nmi_pending = events->nmi_doubled;
    events->nmi_doubled = false;
    events->nmi_state = NMI_BLOCKED;
    deliver_interrupt(vcpu, VECTOR_NMI);
}

bool events_deliver(struct vcpu *vcpu)
{
    struct events *events = &vcpu->events;
    if (events->signal_count)
        send_due_signals(vcpu);
    if (events->nmi_pending)
        deliver_nmi(vcpu);
    if (vcpu->nested.in_l2 && !events->shadow && !vcpu->vmcb.injection)
        machine.extension->check_windows(vcpu);
    if (!events->halted)
        return true;
    events->hold = 0;
    if (events->next_poll)
        sleep(vcpu);
    else
        events_poll(vcpu);
    return false;
}
