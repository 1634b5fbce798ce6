/* What the model needs to know of an instruction, and a cache of it for each CPU. */
#pragma once

#include "model/device.h"
#include "model/vmm/x86.h"

#define INSTRUCTION_LIMIT 15U

/* Register numbers beyond the sixteen. */
#define NO_REGISTER  GPR_COUNT
#define RIP_REGISTER (GPR_COUNT + 1)

/* After the sixteen condition codes. */
#define CONDITION_RCX_ZERO 16U
#define CONDITION_LOOP     17U

enum operation {
    /* Only the guest can run these. */
    OPERATION_NATIVE,
    OPERATION_REPEAT,
    OPERATION_REPEAT_FILL, /* REP STOS and REP MOVS */
    OPERATION_PUSHF,
    OPERATION_LOAD_FLAGS, /* POPF, and IRET with a narrow frame */
    OPERATION_SYSCALL,
    OPERATION_SYSRET,
    /* interpret.c */
    OPERATION_NOP,
    OPERATION_COPY,
    OPERATION_SSE_COPY,
    OPERATION_MOVE, /* PUSH and POP too */
    OPERATION_LEA,
    OPERATION_JCC,
    OPERATION_BRANCH, /* near JMP, CALL and RET */
    OPERATION_MOV_SS,
    /* system.c */
    OPERATION_STI,
    OPERATION_CLI,
    OPERATION_HLT,
    OPERATION_INT,
    OPERATION_IRET,
    OPERATION_CPUID,
    OPERATION_RDMSR,
    OPERATION_WRMSR,
    OPERATION_RDPMC,
};

/* The instructions that nested virtualization may intercept or must emulate */
enum sensitive_kind : uint8_t {
    SENSITIVE_NONE,
    /* These are intercepted at any CPL. */
    SENSITIVE_CPUID,
    SENSITIVE_IRET,
    SENSITIVE_INT,
    SENSITIVE_PAUSE,
    SENSITIVE_SMSW,
    SENSITIVE_VMCALL,
    SENSITIVE_VMCLEAR,
    SENSITIVE_VMLAUNCH,
    SENSITIVE_VMPTRLD,
    SENSITIVE_VMPTRST,
    SENSITIVE_VMREAD,
    SENSITIVE_VMRESUME,
    SENSITIVE_VMWRITE,
    SENSITIVE_VMXOFF,
    SENSITIVE_VMXON,
    SENSITIVE_INVEPT,
    /* These raise #GP outside CPL 0 first; RDPMC only if CR4.PCE is clear. */
    SENSITIVE_RDPMC,
    SENSITIVE_RDMSR,
    SENSITIVE_WRMSR,
    SENSITIVE_HLT,
    SENSITIVE_INVD,
    SENSITIVE_INVLPG,
    SENSITIVE_XSETBV,
    SENSITIVE_CLTS,
    SENSITIVE_LMSW,
    SENSITIVE_READ_CR, /* this and the next three are in the order of their opcodes */
    SENSITIVE_READ_DR,
    SENSITIVE_WRITE_CR,
    SENSITIVE_WRITE_DR,
    SENSITIVE_VMRUN,
    SENSITIVE_STGI,
    SENSITIVE_CLGI,
    SENSITIVE_COUNT,
};

struct address {
    int64_t displacement;  /* from the instruction's own address, for RIP_REGISTER */
    uint32_t segment_base; /* the MSR that holds it, or 0 */
    uint16_t size;
    uint8_t base, index, scale, bits;
    bool load, store;
};

enum operand_kind {
    OPERAND_REGISTER,
    OPERAND_IMMEDIATE,
    OPERAND_RELATIVE, /* the immediate plus the instruction's own address */
    OPERAND_MEMORY,
};

struct operand {
    uint8_t kind;
    uint8_t number; /* of the register, or among the accesses */
};

struct instruction {
    uint64_t bytes[2], byte_masks[2];
    uint8_t code_bits, length;
    uint8_t operation, branch;
    uint32_t classes;
    /* An address that is named but not accessed, as by LEA, is in the first slot. */
    bool names_address;
    uint8_t access_count;
    struct address addresses[ACCESS_LIMIT];

    /* For the operations that the host runs by hand. */
    struct operand target, source;
    uint8_t operand_bits;
    uint8_t condition;
    int8_t stack_change;
    enum sensitive_kind sensitive;
    uint8_t modrm_reg, modrm_rm; /* of a sensitive instruction, with their REX bits */
    int64_t immediate;
    /* For the copies: the same instruction with its memory operand at [rsp + 8], and then a RET. */
    const void *copy;
    bool rax_for_rsp; /* the copy names RAX where the instruction names RSP */
};

struct decode_cache {
    struct instruction *slots;
    uint64_t (*copies)[2]; /* on pages of their own: QEMU makes every write to a page with code slow */
    uint32_t slot_count;   /* a power of two */
    uint32_t misses;
};

/* `size` bytes of `bytes` are valid. What does not decode gets OPERATION_NATIVE and the length 0. */
void decode(struct instruction *instruction, const uint64_t bytes[2], uint32_t size, uint8_t bits, uint64_t copy[2]);
/* The instruction at the guest's RIP. Unless `plain`, fetching it would fault or change a page table. */
const struct instruction *fetch_instruction(struct vcpu *vcpu, bool *plain);
