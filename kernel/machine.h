/* What the machine offers the runner, the drivers and the suites. Code runs at CPL 0 with interrupts off. */
#pragma once

#include "kernel/x86.h"

/* CPUs */

struct trap_frame {
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax;
    uint64_t vector, error, rip, cs, rflags, rsp, ss;
};

/* Returns whether the interrupt was its own. */
typedef bool interrupt_handler(void *context, const struct trap_frame *frame);

struct cpu {
    struct cpu *self;
    /*
     * The NMI entry writes these first, within about ten instructions, so that a PMI stops the counters before the
     * handler is counted. An index of 0 ends the list.
     */
    struct {
        uint32_t index, value;
    } nmi_writes[2];
    interrupt_handler *nmi_handler; /* NULL: every NMI is foreign */
    interrupt_handler *pmi_handler; /* for VECTOR_PMI; the machine sends the EOI */
    void *handler_context;
    volatile uint32_t foreign_nmis; /* those that no handler claimed */

    uint32_t index; /* in MADT order, with the boot CPU as 0 */
    uint32_t apic_id;
    uint32_t core_id;           /* equal for sibling threads, and for no others */
    bool online;                /* it started */
    const char *start_obstacle; /* why no SIPI could be sent to it, or nullptr */
};

static inline struct cpu *this_cpu(void)
{
    struct cpu *cpu;
    __asm__("mov %%gs:0, %0" : "=r"(cpu));
    return cpu;
}

uint32_t cpu_count(void);
/* Whether the CPU takes part in the run: it is the boot CPU, or `cpus=` selects it. */
bool cpu_is_used(uint32_t index);
uint32_t cpu_count_used(void);
struct cpu *cpu_at(uint32_t index);
/* Wakes an idle CPU to run `work` once. Idle CPUs halt. Any CPU may post to one that it knows to be idle. */
void cpu_post(struct cpu *cpu, void (*work)(void *), void *argument);
bool cpu_busy(const struct cpu *cpu);
/* Halts this CPU until another finishes its work, or for about a millisecond; or runs work posted to it. */
void cpu_doze(void);

/* Traps */

#define VECTOR_GP  13
#define VECTOR_PMI 0xe0

/* Each returns false on #GP. */
bool rdmsr_safe(uint32_t index, uint64_t *value);
bool wrmsr_safe(uint32_t index, uint64_t value);
bool rdpmc_safe(uint32_t index, uint64_t *value);

/*
 * Runs `work`. A #GP in it, at either CPL and on any stack, ends it: the result is then false, with the registers in
 * `fault`. Guards nest. Any other exception is a panic.
 */
bool trap_guard(void (*work)(void *), void *argument, struct trap_frame *fault);

/* The local APIC, in either mode. Registers are named by their xAPIC offsets. */

#define APIC_LVTPC 0x340
#define LVT_NMI    0x400U
#define LVT_MASKED 0x10000U

uint32_t apic_read(uint32_t offset);
void apic_write(uint32_t offset, uint32_t value);
void apic_send_nmi(uint32_t apic_id);

/* Memory. It is identity-mapped and never freed. Any CPU may call these. */

/* Zeroed and physically contiguous; `alignment` is a power of two. Running out is a panic. */
void *memory_take(size_t size, size_t alignment);

enum map_flag {
    MAP_USER = 1 << 0,
    MAP_UPPER_HALF = 1 << 1,
    /* With either of these, the identity alias must stay unused. */
    MAP_UNCACHED = 1 << 2,
    MAP_WRITE_COMBINING = 1 << 3,
};

/*
 * Maps whole pages of taken memory a second time, writable, accessed and dirty, in 4 KiB pages between two unmapped
 * ones. The new address differs from the physical one, and has high bits set in either half.
 */
void *memory_map(void *memory, size_t size, uint32_t flags);
/* The same byte of the kernel's code in its second mapping, which is in the upper half and runs at either CPL. */
const void *memory_upper_code(const void *code);

/* Time */

uint64_t time_us(void);
void delay_us(uint64_t microseconds);
