/* The architecture's numbers, and single instructions that the host runs on QEMU's own CPU. */
#pragma once

#include "lib/base.h"

enum gpr {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RSI = 6,
    RDI,
    R11 = 11,
    GPR_COUNT = 16,
};

enum vector {
    VECTOR_DB = 1,
    VECTOR_NMI = 2,
    VECTOR_BP = 3,
    VECTOR_OF = 4,
    VECTOR_UD = 6,
    VECTOR_GP = 13,
    VECTOR_PF = 14,
    VECTOR_COUNT = 256,
};

#define VECTORS_WITH_ERROR (BIT(8) | BITS(14, 10) | BIT(17))

#define FLAG_CF         BIT(0)
#define FLAG_FIXED      BIT(1)
#define FLAG_PF         BIT(2)
#define FLAG_ZF         BIT(6)
#define FLAG_SF         BIT(7)
#define FLAG_TF         BIT(8)
#define FLAG_IF         BIT(9)
#define FLAG_DF         BIT(10)
#define FLAG_OF         BIT(11)
#define FLAG_NT         BIT(14)
#define FLAG_RF         BIT(16)
#define FLAG_VM         BIT(17)
#define FLAG_ARITHMETIC 0x8d5ULL

#define CR0_PE      BIT(0)
#define CR0_EM      BIT(2)
#define CR0_TS      BIT(3)
#define CR0_NE      BIT(5)
#define CR0_WP      BIT(16)
#define CR0_NW      BIT(29)
#define CR0_CD      BIT(30)
#define CR0_PG      BIT(31)
#define CR4_PSE     BIT(4)
#define CR4_PAE     BIT(5)
#define CR4_PGE     BIT(7)
#define CR4_PCE     BIT(8)
#define CR4_OSFXSR  BIT(9)
#define CR4_VMXE    BIT(13)
#define CR4_OSXSAVE BIT(18)
#define CR4_OFFERED (BITS(10, 0) | CR4_OSXSAVE) /* by the CPU that QEMU is started with */
#define DR7_FIXED   BIT(10)
#define DR6_STEP    BIT(14)

#define MSR_APIC_BASE   0x1bU
#define MSR_PAT         0x277U
#define MSR_EFER        0xc0000080U
#define MSR_FLAG_MASK   0xc0000084U
#define MSR_FS_BASE     0xc0000100U
#define MSR_GS_BASE     0xc0000101U
#define MSR_VM_HSAVE_PA 0xc0010117U

#define EFER_SCE     BIT(0)
#define EFER_LME     BIT(8)
#define EFER_LMA     BIT(10)
#define EFER_NXE     BIT(11)
#define EFER_SVME    BIT(12)
#define EFER_OFFERED (EFER_SCE | EFER_LME | EFER_LMA | EFER_NXE)

#define PTE_PRESENT  BIT(0)
#define PTE_WRITABLE BIT(1)
#define PTE_USER     BIT(2)
#define PTE_ACCESSED BIT(5)
#define PTE_DIRTY    BIT(6)
#define PTE_LARGE    BIT(7)
#define PTE_NO_FETCH BIT(63)
#define PTE_ADDRESS  BITS(51, 12)
#define PAGE_SHIFT   12U
#define SSE_SIZE     16U
#define LEVEL_BITS   9U
#define SELECTOR_RPL 3U

struct __attribute__((packed)) table_register {
    uint16_t limit;
    uint64_t base;
};

struct gate {
    uint16_t offset_low, selector;
    uint8_t stack_number, attributes;
    uint16_t offset_middle;
    uint32_t offset_high, reserved;
};

#define READ_REGISTER(name)                                                                                            \
    ({                                                                                                                 \
        uint64_t value_;                                                                                               \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value_));                                                        \
        value_;                                                                                                        \
    })
#define WRITE_REGISTER(name, value) __asm__ volatile("mov %0, %%" #name : : "r"((uint64_t)(value)) : "memory")

static inline bool is_canonical(uint64_t address)
{
    return address + BIT(47) < BIT(48);
}

static inline uint64_t host_read_msr(uint32_t index)
{
    uint64_t low, high;
    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(index));
    return high << 32 | low;
}

static inline void host_write_msr(uint32_t index, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(index), "a"(value), "d"(value >> 32));
}

// NOLINTBEGIN(bugprone-branch-clone): the branches differ in their assembly
static inline uint32_t port_read(uint16_t port, uint32_t size)
{
    uint32_t value = 0;
    if (size == 1)
        __asm__ volatile("in %1, %b0" : "+a"(value) : "d"(port));
    else if (size == 2)
        __asm__ volatile("in %1, %w0" : "+a"(value) : "d"(port));
    else
        __asm__ volatile("in %1, %0" : "+a"(value) : "d"(port));
    return value;
}

static inline void port_write(uint16_t port, uint32_t size, uint32_t value)
{
    if (size == 1)
        __asm__ volatile("out %b0, %1" : : "a"(value), "d"(port) : "memory");
    else if (size == 2)
        __asm__ volatile("out %w0, %1" : : "a"(value), "d"(port) : "memory");
    else
        __asm__ volatile("out %0, %1" : : "a"(value), "d"(port) : "memory");
}
// NOLINTEND(bugprone-branch-clone)
