/*
 * What a PMU device gives the hypervisor. Each CPU has a device state of its own, and every call comes on that CPU.
 *
 * An instruction is reported after all its effects, and only if `stepping` is true by then. So the WRMSR that starts a
 * counter is counted, the one that stops it is not, and one that writes a running counter counts on top of the value.
 * An instruction that faults is not reported.
 */
#pragma once

#include "model/guest.h"

struct model_config;

enum branch_kind {
    BRANCH_NONE,
    BRANCH_CONDITIONAL, /* Jcc, LOOP and JRCXZ */
    BRANCH_JUMP,
    BRANCH_INDIRECT_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_FAR, /* far JMP, CALL and RET, INT n, IRET, SYSCALL, SYSRET */
};

enum instruction_class {
    INSTRUCTION_CPUID = 1 << 0,
    INSTRUCTION_HLT = 1 << 1, /* reported before the CPU halts */
    INSTRUCTION_STI = 1 << 2,
    INSTRUCTION_MOV_SS = 1 << 3,
    INSTRUCTION_PAUSE = 1 << 4,
    INSTRUCTION_CLFLUSH = 1 << 5,     /* of the line at `address` */
    INSTRUCTION_INVLPG = 1 << 6,      /* of the page at `address` */
    INSTRUCTION_PREFETCH = 1 << 7,    /* of the line at `address` */
    INSTRUCTION_FLUSH_TLB = 1 << 8,   /* a write to CR3 or CR4 */
    INSTRUCTION_FLUSH_CACHE = 1 << 9, /* WBINVD */
    INSTRUCTION_FUSIBLE = 1 << 10,    /* CMP, TEST, ADD, SUB, AND, INC or DEC, which may fuse with a Jcc after it */
    INSTRUCTION_LOCKED = 1 << 11,     /* LOCK, or XCHG with memory */
    INSTRUCTION_NOP = 1 << 12,
    INSTRUCTION_IRET = 1 << 13,
    INSTRUCTION_EMULATED = 1 << 14, /* any hypervisor would complete it: CPUID, RDPMC, an access to a device's MSR */
};

/* `guest_translate` gives the rest. A REP instruction retires once, with the accesses of its last round. */
struct memory_access {
    uint64_t linear;
    uint32_t size;
    bool load, store; /* both for a read-modify-write */
};

#define ACCESS_LIMIT 2

struct retired {
    uint64_t ip;
    uint64_t next_ip; /* where execution goes on: the target of a taken branch */
    uint64_t address; /* see enum instruction_class */
    uint32_t classes;
    uint8_t length;
    uint8_t cpl, next_cpl; /* before and after */
    bool taken;
    enum branch_kind branch;
    uint32_t access_count;
    struct memory_access accesses[ACCESS_LIMIT]; /* those of the stack too; a named operand comes first */
};

/* An interrupt, NMI or exception that the guest has taken: its registers are those at the handler's entry. */
struct transfer {
    uint64_t from, to;
    uint8_t vector;
    uint8_t cpl, next_cpl;
    bool exception;
};

struct device {
    size_t state_size;
    /* Once for each CPU, on zeroed state: INIT leaves a PMU alone. The arguments stay valid. */
    void (*reset)(void *state, struct vcpu *vcpu, const struct model_config *config, uint32_t cpu);

    /* Every MSR that any of the vendor's PMUs has. Those of the other vendor's device raise #GP. */
    bool (*owns_msr)(uint32_t index);
    /* Each returns false for #GP. The hypervisor has checked the CPL and CR4.PCE. */
    bool (*read_msr)(void *state, uint32_t index, uint64_t *value);
    bool (*write_msr)(void *state, uint32_t index, uint64_t value);
    bool (*read_counter)(void *state, uint32_t ecx, uint64_t *value);

    /* Whether the device must see each instruction. Asked after each call, so it should only read a flag. */
    bool (*stepping)(const void *state);
    /* The guest's registers are those after the instruction. */
    void (*retire)(void *state, const struct retired *instruction);

    /* For a hypervisor in the guest. A bit for each counter, or other unit, that runs now. */
    uint64_t (*get_running_units)(const void *state);
    /* At the end of a VM entry, and at the start of a VM exit. `cpl` is that of the hypervisor's guest. */
    void (*set_guest_mode)(void *state, bool guest_mode, uint8_t cpl);

    /* These may be NULL. */
    void (*transfer)(void *state, const struct transfer *transfer);        /* only while stepping */
    void (*lvt_written)(void *state, uint32_t offset, uint32_t old_value); /* by the guest: LVTPC or an extended LVT */
    /* A 32-bit access to port 0xCFC, while port 0xCF8 holds `address`. Returns false to leave it to the machine. */
    bool (*access_pci)(void *state, uint32_t address, bool write, uint32_t *value);
};

/* GenuineIntel and the like get the first; AuthenticAMD and HygonGenuine the second. */
extern const struct device intel_device, amd_device;
