/* The virtual machine control block and its codes (APM volume 2, appendices B and C). */
#pragma once

#include "lib/base.h"

enum exit_code {
    EXIT_READ_CR = 0x00, /* plus the register's number, as for the next three */
    EXIT_WRITE_CR = 0x10,
    EXIT_READ_DR = 0x20,
    EXIT_WRITE_DR = 0x30,
    EXIT_EXCEPTION = 0x40, /* plus the vector */
    EXIT_INTERRUPT = 0x60,
    EXIT_NMI = 0x61,
    EXIT_VIRTUAL_INTERRUPT = 0x64,
    EXIT_RDPMC = 0x6f,
    EXIT_CPUID = 0x72,
    EXIT_IRET = 0x74,
    EXIT_INT = 0x75,
    EXIT_INVD = 0x76,
    EXIT_PAUSE = 0x77,
    EXIT_HLT = 0x78,
    EXIT_INVLPG = 0x79,
    EXIT_IO = 0x7b,
    EXIT_MSR = 0x7c,
    EXIT_SHUTDOWN = 0x7f,
    EXIT_VMRUN = 0x80,
    EXIT_VMLOAD = 0x82,
    EXIT_VMSAVE = 0x83,
    EXIT_STGI = 0x84,
    EXIT_CLGI = 0x85,
    EXIT_XSETBV = 0x8d,
    EXIT_NESTED_FAULT = 0x400,
};

#define EXIT_INVALID    UINT64_MAX
#define EXCEPTION_COUNT 32U

#define INTERCEPT(exit_code) BIT((exit_code) - EXIT_INTERRUPT)

/* The host's interrupt flag decides in place of the guest's. */
#define CONTROL_HOST_MASKS BIT(24)
#define CONTROL_PRIORITY   BITS(3, 0)
#define CONTROL_V_IRQ      BIT(8)
#define CONTROL_V_IGN_TPR  BIT(20)
#define STATE_SHADOW       BIT(0)

/* EXITINFO1 of a nested page fault */
#define NESTED_FAULT_WRITE BIT(1)
#define NESTED_FAULT_FETCH BIT(4)
#define NESTED_FAULT_FINAL BIT(32)

/* EVENTINJ and EXITINTINFO. VMX's interruption information has the same layout. */
#define INJECT_VECTOR    0xffU
#define INJECT_INTERRUPT (0U << 8)
#define INJECT_NMI       (2U << 8)
#define INJECT_EXCEPTION (3U << 8)
#define INJECT_SOFTWARE  (4U << 8)
#define INJECT_TYPE      (7U << 8)
#define INJECT_ERROR     (1U << 11)
#define INJECT_VALID     (1U << 31)

/* Bits 47:40 and 55:52 of a descriptor. */
#define SEGMENT_ACCESSED   0x001U
#define SEGMENT_WRITABLE   0x002U /* or readable, for code */
#define SEGMENT_CONFORMING 0x004U
#define SEGMENT_CODE       0x008U
#define SEGMENT_ORDINARY   0x010U
#define SEGMENT_DPL_SHIFT  5
#define SEGMENT_PRESENT    0x080U
#define SEGMENT_LONG       0x200U
#define SEGMENT_32_BIT     0x400U

struct segment {
    uint16_t selector, attributes;
    uint32_t limit;
    uint64_t base;
};

struct __attribute__((aligned(PAGE_SIZE))) vmcb {
    uint64_t register_intercepts; /* by exit code */
    uint32_t exceptions;
    uint64_t intercepts __attribute__((packed));
    uint8_t reserved_014[0x2c];
    uint64_t io_map, msr_map, tsc_offset;
    uint32_t asid, tlb_control;
    uint64_t interrupt_control, interrupt_state;
    uint64_t exit_code, exit_info[2], exit_event;
    uint64_t nested_paging;
    uint8_t reserved_098[0x10];
    uint32_t injection, injection_error;
    uint64_t nested_cr3;
    uint8_t reserved_0b8[0x10];
    uint64_t next_rip;
    uint8_t reserved_0d0[0x330];

    struct segment es, cs, ss, ds, fs, gs, gdtr, ldtr, idtr, tr;
    uint8_t reserved_4a0[0x2b];
    uint8_t cpl;
    uint8_t reserved_4cc[0x04];
    uint64_t efer;
    uint8_t reserved_4d8[0x70];
    uint64_t cr4, cr3, cr0, dr7, dr6, rflags, rip;
    uint8_t reserved_580[0x58];
    uint64_t rsp;
    uint8_t reserved_5e0[0x18];
    uint64_t rax;
    uint8_t reserved_600[0x28];
    uint64_t sysenter_cs, sysenter_esp, sysenter_eip;
    uint64_t cr2;
    uint8_t reserved_648[0x20];
    uint64_t pat;
};

_Static_assert(offsetof(struct vmcb, es) == 0x400 && offsetof(struct vmcb, pat) == 0x668, "the VMCB's layout");

/* FS, GS, LDTR, TR and the system call MSRs stay in the CPU across exits. These two copy them from and to a VMCB. */
static inline void save_resident_state(struct vmcb *vmcb)
{
    __asm__ volatile("vmsave" : : "a"(vmcb) : "memory");
}

static inline void load_resident_state(const struct vmcb *vmcb)
{
    __asm__ volatile("vmload" : : "a"(vmcb) : "memory");
}
