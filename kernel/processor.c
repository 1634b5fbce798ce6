#include "kernel/processor.h"

#include "kernel/memory.h"
#include "kernel/trap.h"

/* Paging, write protection and native FPU errors on; caches enabled; no FPU traps. */
#define KERNEL_CR0     0x80010033
#define CR4_MCE        BIT(6)
#define CR4_OSFXSR     BIT(9)
#define CR4_OSXMMEXCPT BIT(10)
#define CR4_OSXSAVE    BIT(18)
#define HAS_XSAVE      BIT(26)
#define HAS_NX         BIT(20)
/* x87, SSE, AVX, AVX-512 and APX: the registers that a PEBS record can hold */
#define XCR0_WANTED 0x800e7

#define MSR_PAT     0x277
#define KERNEL_PAT  0x0007010600070406 /* as after reset, but entry 5 is write-combining */
#define MSR_GS_BASE 0xc0000101

#define TSS_SELECTOR  0x28
#define TSS_AVAILABLE 0x89ULL
#define STACK_SIZE    (128U << 10)

/* Null; kernel code and stack; user stack and code. The accessed bits are set. */
static const uint64_t segments[] = {0, 0x00af9b000000ffff, 0x00cf93000000ffff, 0x00cff3000000ffff, 0x00affb000000ffff};

bool processor_has_nx(void)
{
    return cpuid(0x80000001, 0).edx & HAS_NX;
}

void processor_adopt(struct processor *processor)
{
    processor->cpu.self = &processor->cpu;
    wrmsr(MSR_GS_BASE, (uintptr_t)processor);
}

static void prepare_tss(struct processor *processor)
{
    for (uint32_t stack = STACK_NMI; stack <= STACK_INTERRUPT; stack++)
        processor->tss.trap_stacks[stack] = memory_stack(TRAP_STACK_SIZE);
    processor->tss.io_map = sizeof(struct tss);

    uint64_t base = (uintptr_t)&processor->tss, *descriptor = &processor->gdt[TSS_SELECTOR / 8];
    descriptor[0] =
        (sizeof(struct tss) - 1) | bits_of(base, 23, 0) << 16 | TSS_AVAILABLE << 40 | bits_of(base, 31, 24) << 56;
    descriptor[1] = base >> 32;
}

void processor_prepare(struct processor *processor, uint64_t cr3)
{
    memcpy(processor->gdt, segments, sizeof(segments));
    prepare_tss(processor);
    processor->context = (struct context){
        .cr0 = KERNEL_CR0,
        .cr3 = cr3,
        .stack = memory_stack(STACK_SIZE),
        .code_selector = KERNEL_CS,
        .stack_selector = KERNEL_SS,
        .gdt = {sizeof(processor->gdt) - 1, (uintptr_t)processor->gdt},
        .idt = trap_table(),
    };
}

/* SMEP and SMAP go off here, as workloads run the same code on the same data at either CPL. */
static void set_features(void)
{
    bool xsave = cpuid(1, 0).ecx & HAS_XSAVE;
    write_cr4((read_cr4() & CR4_LA57) | CR4_PAE | CR4_MCE | CR4_OSFXSR | CR4_OSXMMEXCPT | (xsave ? CR4_OSXSAVE : 0));
    if (xsave)
        __asm__ volatile("xsetbv" : : "c"(0), "a"(cpuid(0xd, 0).eax & XCR0_WANTED), "d"(0));
    if (processor_has_nx())
        wrmsr(MSR_EFER, rdmsr(MSR_EFER) | EFER_NXE);
    wrmsr(MSR_PAT, KERNEL_PAT);
}

static void enter_main(void)
{
    __asm__ volatile("ltr %w0; fninit" : : "r"(TSS_SELECTOR) : "memory");
    this_processor()->main();
}

void processor_enter(struct processor *processor, struct context *before, void (*main)(void))
{
    /* With a null selector in GS, its base outlives a return to CPL 3, so no entry needs SWAPGS. */
    __asm__ volatile("mov %0, %%fs; mov %0, %%gs" : : "r"(0));
    processor_adopt(processor);
    set_features();
    processor->main = main;
    context_call(before, &processor->context, enter_main);
}
