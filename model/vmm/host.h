/* What host.asm does, and the C functions that it calls. */
#pragma once

#include "model/vmm/svm.h"
#include "model/vmm/x86.h"

struct arrivals {
    uint32_t vector; /* 0 for none */
    uint32_t nmi;
};

/* The end of the trampoline's page. */
struct __attribute__((packed)) trampoline_arguments {
    uint32_t cr3;
    uint32_t entry; /* host_other_cpu_entry */
    uint16_t code_selector;
    uint64_t first_stack_top, stack_stride; /* APIC id n gets the nth stack */
};

#define HOST_STUB_SIZE 16U
#define HOST_CODE      0x08U

extern const uint8_t host_interrupt_stubs[], host_trampoline[], host_trampoline_end[], host_other_cpu_entry[];

/* Switches to the page tables and stack of the host and calls `entry` with the RIP and RSP of a guest that returns. */
void host_launch(uint64_t cr3, void *stack_top, void (*entry)(uint64_t rip, uint64_t rsp));
/* Turns events off, and loads the host's GDT and the IDT. */
void host_load_tables(const struct table_register *idt);
void host_vmrun(uint64_t *gpr, struct vmcb *vmcb);
/* Lets QEMU deliver an NMI, and at most one interrupt if `interrupts`. With `wait`, halts until something has come. */
struct arrivals host_window(bool interrupts, bool wait);
/* Calls a copied instruction on `gpr` and `operand`, and returns the flags. */
uint64_t host_call_copy(uint64_t *gpr, uint64_t flags, const void *copy, uint64_t operand[2]);

_Noreturn void host_exception(uint32_t vector, const uint64_t *frame);
_Noreturn void start_other_cpu(uint32_t index);
