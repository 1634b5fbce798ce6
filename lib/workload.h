/*
 * A workload is a loop with a table of its instructions, in the order in which one turn runs them. A scene is one run
 * of it, with its own patterns. From the two follow the registers, operand and branch history at every instruction.
 *
 * RSI points at the data. Each turn adds R14 to R15 and the loop ends on the carry, so R15 tells the turn while all
 * its bits keep changing. That addition is the only instruction that changes the flags.
 */
#pragma once

#include "lib/base.h"

/* In the order of the instruction encoding */
enum gpr {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    GPR_COUNT
};

#define ARITHMETIC_FLAGS 0x8d5U
#define VECTOR_COUNT     16
#define DATA_SLOTS       64 /* of 8 bytes; loads use the lower half and stores the upper */

/* kernel/workloads/workload.inc repeats these two lists, and the two structures below. */
enum instruction_flag {
    IS_LOAD = 1 << 0,
    IS_STORE = 1 << 1,
    IS_BRANCH = 1 << 2,
    IS_TAKEN = 1 << 3, /* for the branch that closes the loop, in every turn but the last */
    IS_CONDITIONAL = 1 << 4,
    IS_CALL = 1 << 5,
    IS_RETURN = 1 << 6,
    IS_INDIRECT = 1 << 7,
    IS_LOCKED = 1 << 8,
    IS_SHADOW = 1 << 9,      /* blocks interrupts for one instruction */
    IS_MARKED = 1 << 10,     /* for a suite's own use */
    IS_MICROCODED = 1 << 11, /* CPUID, an MSR access, RDPMC, IRET or a REP string: errata count these wrongly */
};

enum effect {
    EFFECT_NONE,
    EFFECT_LOAD,        /* `reg` takes the data at `operand` */
    EFFECT_LOAD_VECTOR, /* the low half of XMM `reg` does, and its high half is cleared */
    EFFECT_CONSTANT,    /* `reg` takes `operand` */
    EFFECT_CODE,        /* `reg` takes the address of the code at `operand` */
    EFFECT_STEP,        /* R15 += R14 */
    EFFECT_LOAD_VEX,    /* as EFFECT_LOAD_VECTOR, and the upper half of YMM `reg` is cleared too */
};

struct instruction {
    uint16_t offset; /* from the loop's start */
    uint16_t flags;
    uint16_t operand; /* of a load or store, the offset from RSI */
    uint8_t length;
    uint8_t size; /* of the memory operand */
    uint8_t effect;
    uint8_t reg;
};

struct workload {
    const uint8_t *kernel_code, *user_code; /* the loop's start; it is assembled once for each CPL */
    const struct instruction *instructions;
    uint64_t count;
};

struct registers {
    uint64_t gpr[GPR_COUNT];
    uint64_t flags;
    uint64_t vectors[VECTOR_COUNT][4]; /* XMM, then the upper half of YMM */
};

struct scene {
    const struct workload *workload;
    uint64_t code;  /* the loop's address */
    uint64_t turns; /* at least 1 */
    struct registers initial;
    const uint64_t *data; /* what RSI points at */
};

/* An instruction of a scene */
struct position {
    uint64_t turn;
    uint32_t index;
};

/* Draws the patterns of the registers and of `data`. The caller then sets `code`, RSI and RSP. */
void scene_draw(struct scene *scene, const struct workload *workload, uint64_t turns, uint64_t *data, uint64_t *random);

/* The instruction that starts at an address, or NULL. */
const struct instruction *scene_find(const struct scene *scene, uint64_t address);
/* Whether an address lies within the loop, at an instruction's start or not. */
bool scene_holds(const struct scene *scene, uint64_t address);
/* The address of an instruction's memory operand. */
uint64_t scene_operand(const struct scene *scene, const struct instruction *instruction);
/* The address of the instruction that runs next. */
uint64_t scene_next(const struct scene *scene, struct position position);
/* The instruction's flags, with IS_TAKEN as it is in that turn. */
uint32_t scene_flags(const struct scene *scene, struct position position);
/* Finds the turn in which R15 had that value after the instruction. Failing that it gives the nearest, and false. */
bool scene_locate(const struct scene *scene, uint64_t r15, struct position *position);
void scene_state_after(const struct scene *scene, struct position position, struct registers *state);
/* How many instructions with all of `flags` have run, up to and including this one. */
uint64_t scene_count_until(const struct scene *scene, struct position position, uint32_t flags);
/* The same for the whole scene. */
uint64_t scene_count(const struct scene *scene, uint32_t flags);
/* The same for one turn that goes on to another. */
uint64_t workload_count(const struct workload *workload, uint32_t flags);
