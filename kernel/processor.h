/* One CPU's own state: its control registers, descriptor tables and stacks. */
#pragma once

#include "kernel/machine.h"

#define CR4_PAE  BIT(5)
#define CR4_LA57 BIT(12)
#define MSR_EFER 0xc0000080
#define EFER_LME BIT(8)
#define EFER_NXE BIT(11)

/* As in segments.inc */
#define KERNEL_CS         0x08
#define KERNEL_SS         0x10
#define VECTOR_LEAVE_USER 0x80

/* Nothing is ever pushed on the stack that was interrupted: each kind of trap has its own, by the TSS's number. */
enum trap_stack {
    STACK_NMI = 1,
    STACK_EXCEPTION,
    STACK_INTERRUPT,
};

#define TRAP_STACK_SIZE (32U << 10)

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    uint64_t base;
};

/* What context_call() switches; context.asm has the offsets. */
struct context {
    uint64_t cr0, cr3, stack, code_selector, stack_selector, data_selector;
    struct table_pointer gdt, idt;
};

struct __attribute__((packed)) tss {
    uint32_t reserved;
    uint64_t ring_stacks[3];
    uint64_t trap_stacks[8]; /* the first is reserved */
    uint16_t more_reserved[5];
    uint16_t io_map;
};

enum arrival {
    NOT_CALLED,
    CALLED,
    ARRIVED,
    GIVEN_UP,
};

struct processor {
    struct cpu cpu; /* first, and at the base of GS */
    struct context context;
    uint64_t gdt[7];
    struct tss tss;
    void (*main)(void);
    struct guard *guard;
    enum arrival arrival;
    uint32_t interrupt_count; /* see storm.h */
    uint64_t storm_midpoint_us;

    void (*work)(void *);
    void *argument;
    const struct cpu *poster;
    bool working;
} __attribute__((aligned(128)));

static inline struct processor *this_processor(void)
{
    return (struct processor *)this_cpu();
}

bool processor_has_nx(void);
/* Makes this_cpu() work. */
void processor_adopt(struct processor *processor);
/* Gives a CPU its tables and stacks. */
void processor_prepare(struct processor *processor, uint64_t cr3);
/* Moves this CPU to them and runs `main`, which does not return. What the CPU had before is kept in `before`. */
void processor_enter(struct processor *processor, struct context *before, void (*main)(void));

/* Saves the present context in `from`, runs `work` in `to`, and comes back. Both structures must be mapped in both. */
void context_call(struct context *from, const struct context *to, void (*work)(void));
