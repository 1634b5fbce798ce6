/* What the hypervisor gives a PMU device: the guest's registers, memory and interrupts on the calling CPU. */
#pragma once

#include "lib/base.h"

/*
 * Under QEMU a return, or a jump to another page, costs a look-up of translated code. So what runs for each step or
 * exit is FLAT, with all that it calls inlined, but for the large and rare functions that are set APART.
 */
#define FLAT  __attribute__((flatten, noinline))
#define APART __attribute__((noinline))

struct vcpu;

/* Registers */

/* In the order of their encoding: RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8 to R15. */
uint64_t guest_gpr(const struct vcpu *vcpu, uint32_t number);
uint64_t guest_flags(const struct vcpu *vcpu);
uint64_t guest_tsc(void);

struct vector_registers {
    uint64_t xmm[16][2];
    uint64_t ymm_high[16][2]; /* zero unless the guest has enabled AVX */
};

void guest_vectors(const struct vcpu *vcpu, struct vector_registers *registers);

/* Memory */

/* As in the PAT. */
enum memory_type {
    MEMORY_UC = 0,
    MEMORY_WC = 1,
    MEMORY_WT = 4,
    MEMORY_WP = 5,
    MEMORY_WB = 6,
};

struct mapping {
    uint64_t physical;
    uint8_t page_shift;    /* 12, 21 or 30 */
    enum memory_type type; /* by the page tables and the PAT, with UC- as UC */
    bool writable, user;
};

/* These walk the guest's page tables, and return false if a page is not mapped. They ignore its permissions. */
bool guest_translate(const struct vcpu *vcpu, uint64_t linear, struct mapping *mapping);
bool guest_read(const struct vcpu *vcpu, uint64_t linear, void *bytes, size_t size);
bool guest_write(const struct vcpu *vcpu, uint64_t linear, const void *bytes, size_t size);
/*
 * Returns true if EPT denies a PEBS assist this write. The CPU then exits to the hypervisor in the
 * guest before its next instruction (SDM vol 3B, "EPT-Friendly PEBS").
 */
bool guest_exit_for_write(struct vcpu *vcpu, uint64_t linear, size_t size);
/* These return false beyond the address space. */
bool guest_read_physical(uint64_t physical, void *bytes, size_t size);
bool guest_write_physical(uint64_t physical, const void *bytes, size_t size);

/* Interrupts. An LVT entry is named by its xAPIC offset. */

#define GUEST_LVTPC           0x340U
#define GUEST_EXTENDED_LVT(n) (0x500U + 0x10U * (n)) /* AMD has four */
#define GUEST_LVT_MASKED      0x10000U

enum raise_flag {
    RAISE_SETS_MASK = 1 << 0,    /* delivery masks the entry, as Intel's LVTPC does */
    RAISE_IGNORES_MASK = 1 << 1, /* otherwise a masked entry loses the interrupt */
    RAISE_AFTER_IRET = 1 << 2,   /* the delay starts when the next IRET has retired */
};

/*
 * Signals the entry once `delay` more instructions have retired; 0 is before the next one. The entry is read then, and
 * gives an NMI or a fixed vector. The delay runs on when the device stops stepping, and HLT ends it. Sixteen signals
 * can be on their way, and more are dropped. As on silicon, one NMI can be pending while another is being handled.
 */
void guest_raise(struct vcpu *vcpu, uint32_t lvt, uint32_t delay, uint32_t flags);
/* Whether a signal for the entry is still on its way. */
bool guest_raising(const struct vcpu *vcpu, uint32_t lvt);
uint32_t guest_lvt(const struct vcpu *vcpu, uint32_t lvt);

/* model.log */

/* A fault or the noise has taken effect. */
void model_count_injected(struct vcpu *vcpu);
/* Adds one line. Slow: not for every case. */
void model_log(const char *format, ...) PRINTF(1);
