/* What happens on each exception and interrupt. */
#include "kernel/trap.h"

#include "kernel/apic.h"
#include "kernel/ending.h"
#include "kernel/memory.h"
#include "kernel/runner/runner.h"
#include "kernel/storm.h"

#define VECTORS         256
#define VECTOR_NMI      2
#define VECTOR_PF       14
#define FIRST_INTERRUPT 32
#define STUB_SIZE       16
#define INTERRUPT_GATE  0x8eULL
#define USER_GATE       0xeeULL
#define RFLAGS_CLEAR    2

struct guard {
    struct guard *outer;
    struct trap_frame *fault;
    uint64_t stack;
};

/* In entry.asm */
extern const char trap_stubs[], nmi_entry[], leave_user_entry[], probes_start[], probes_end[], probe_failed[],
    guarded_call_failed[], halt_instruction[];
bool guarded_call(void (*work)(void *), void *argument, uint64_t *stack);

_Static_assert(offsetof(struct cpu, nmi_writes) == 8, "entry.asm reads nmi_writes");

static uint64_t idt[VECTORS][2] __attribute__((aligned(16)));

static void set_gate(uint32_t vector, const char *entry, uint64_t type, uint64_t stack)
{
    uint64_t address = (uintptr_t)entry;
    idt[vector][0] = bits_of(address, 15, 0) | KERNEL_CS << 16 | stack << 32 | type << 40 | address >> 16 << 48;
    idt[vector][1] = address >> 32;
}

void trap_start(void)
{
    for (uint32_t vector = 0; vector < VECTORS; vector++)
        set_gate(vector, trap_stubs + vector * STUB_SIZE, INTERRUPT_GATE,
                 vector < FIRST_INTERRUPT ? STACK_EXCEPTION : STACK_INTERRUPT);
    set_gate(VECTOR_NMI, nmi_entry, INTERRUPT_GATE, STACK_NMI);
    set_gate(VECTOR_LEAVE_USER, leave_user_entry, USER_GATE, STACK_INTERRUPT);
}

struct table_pointer trap_table(void)
{
    return (struct table_pointer){sizeof(idt) - 1, (uintptr_t)idt};
}

bool trap_guard(void (*work)(void *), void *argument, struct trap_frame *fault)
{
    struct processor *self = this_processor();
    struct guard guard = {.outer = self->guard, .fault = fault};
    uint64_t exception_stack = self->tss.trap_stacks[STACK_EXCEPTION];
    self->guard = &guard;
    bool finished = guarded_call(work, argument, &guard.stack);
    self->guard = guard.outer;
    self->tss.trap_stacks[STACK_EXCEPTION] = exception_stack;
    return finished;
}

static bool recover(struct trap_frame *frame)
{
    const struct guard *guard = this_processor()->guard;
    if (frame->rip >= (uintptr_t)probes_start && frame->rip < (uintptr_t)probes_end) {
        frame->rip = (uintptr_t)probe_failed;
        return true;
    }
    if (!guard)
        return false;
    *guard->fault = *frame;
    frame->rip = (uintptr_t)guarded_call_failed;
    frame->cs = KERNEL_CS;
    frame->rflags = RFLAGS_CLEAR;
    frame->rsp = guard->stack;
    frame->ss = KERNEL_SS;
    return true;
}

static void on_exception(struct trap_frame *frame)
{
    static const char names[][4] = {"#DE", "#DB", "NMI", "#BP", "#OF", "#BR", "#UD", "#NM", "#DF", "",    "#TS",
                                    "#NP", "#SS", "#GP", "#PF", "",    "#MF", "#AC", "#MC", "#XM", "#VE", "#CP"};
    if (frame->vector == VECTOR_GP && recover(frame))
        return;
    uint64_t offset = frame->rip - (uintptr_t)ImageBase, address;
    __asm__ volatile("mov %%cr2, %0" : "=r"(address));
    if (frame->vector == VECTOR_PF)
        panic(frame, "exception 14 #PF for address 0x%lx at image offset 0x%lx", address, offset);
    panic(frame, "exception %lu %s at image offset 0x%lx", frame->vector,
          frame->vector < COUNT_OF(names) ? names[frame->vector] : "", offset);
}

static void on_nmi(struct trap_frame *frame)
{
    struct processor *self = this_processor();
    ending_if_asked();
    if (storm_count_interrupt(frame))
        return;
    /* The NMI may have struck in the handler of a #GP, and its own handler may probe an MSR. */
    self->tss.trap_stacks[STACK_EXCEPTION] -= TRAP_STACK_SIZE / 8;
    if (!self->cpu.nmi_handler || !self->cpu.nmi_handler(self->cpu.handler_context, frame))
        self->cpu.foreign_nmis++;
    self->tss.trap_stacks[STACK_EXCEPTION] += TRAP_STACK_SIZE / 8;
}

static void on_interrupt(struct trap_frame *frame)
{
    struct cpu *cpu = this_cpu();
    const bool is_storm = frame->vector != VECTOR_WAKE && storm_count_interrupt(frame);
    if (frame->vector == VECTOR_PMI && cpu->pmi_handler && !is_storm)
        cpu->pmi_handler(cpu->handler_context, frame);
    if (frame->vector != VECTOR_SPURIOUS)
        apic_write(APIC_EOI, 0);
}

void trap_dispatch(struct trap_frame *frame)
{
    /* An NMI or an SMI between STI and HLT lets the wake-up in early, and nothing would end the halt. */
    if (frame->rip == (uintptr_t)halt_instruction)
        frame->rip++;
    if (frame->vector == VECTOR_NMI)
        on_nmi(frame);
    else if (frame->vector < FIRST_INTERRUPT)
        on_exception(frame);
    else
        on_interrupt(frame);
}
