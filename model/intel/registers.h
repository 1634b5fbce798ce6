/* The MSRs of an Intel PMU: which a part has, and which of their bits software may set. */
#pragma once

#include "model/intel/part.h"

enum register_kind {
    REG_ABSENT,
    /* Indexed by counter */
    REG_NARROW_COUNTER, /* a write is sign-extended from bit 31 */
    REG_COUNTER,
    REG_SELECT,
    REG_RELOAD_CAUSES, /* CFG_B */
    REG_RELOAD,        /* CFG_C */
    /* Controls that only hold what is written */
    REG_FIXED_CONTROL,
    REG_GLOBAL_CONTROL,
    REG_DEBUG_CONTROL,
    REG_DS_AREA,
    REG_PEBS_ENABLE,
    REG_DATA_CONFIG,
    REG_LATENCY_THRESHOLD,
    REG_FRONTEND,
    REG_OFFCORE_0,
    REG_OFFCORE_1,
    REG_PEBS_BASE,
    REG_PEBS_INDEX,
    REG_FORCE_ABORT,
    REG_LBR_SELECT,
    REG_LBR_CONTROL,
    REG_LBR_DEPTH,
    REG_CONTROLS_END,
    REG_STATUS_RESET = REG_CONTROLS_END,
    REG_STATUS_SET,
    /* State, in which no bit can be dropped */
    REG_METRICS,
    REG_LBR_TOP,
    REG_LBR_FROM,
    REG_LBR_TO,
    REG_LBR_INFO,
    /* Read-only */
    REG_STATUS,
    REG_IN_USE,
    REG_CAPABILITIES,
    REG_SMI_COUNT,
};

#define SELECT_USER       BIT(16)
#define SELECT_KERNEL     BIT(17)
#define SELECT_EDGE       BIT(18)
#define SELECT_PIN        BIT(19)
#define SELECT_INTERRUPT  BIT(20)
#define SELECT_ANY_THREAD BIT(21)
#define SELECT_ENABLE     BIT(22)
#define SELECT_INVERT     BIT(23)
#define SELECT_THRESHOLD  BITS(31, 24)
#define SELECT_IN_TX      BIT(32)
#define SELECT_IN_TXCP    BIT(33)
#define SELECT_ADAPTIVE   BIT(34)
#define SELECT_LOG        BIT(35)
#define SELECT_EQUAL      BIT(36)
#define SELECT_NO_RDPMC   BIT(37)
#define SELECT_UMASK2     BITS(47, 40)

/* Shifted left by 4 for each fixed counter */
#define FIXED_KERNEL        BIT(0)
#define FIXED_USER          BIT(1)
#define FIXED_ANY_THREAD    BIT(2)
#define FIXED_INTERRUPT     BIT(3)
#define FIXED_ADAPTIVE      BIT(32)
#define FIXED_NO_RDPMC      BIT(33)
#define FIXED_CLEAR_METRICS BIT(14)

#define GLOBAL_METRICS         BIT(48)
#define GLOBAL_ARCH_THRESHOLD  BIT(54)
#define GLOBAL_TRACE           BIT(55)
#define GLOBAL_LBRS_FROZEN     BIT(58)
#define GLOBAL_COUNTERS_FROZEN BIT(59)
#define GLOBAL_ENCLAVE         BIT(60)
#define GLOBAL_UNCORE          BIT(61)
#define GLOBAL_DS_THRESHOLD    BIT(62)
#define GLOBAL_CHANGED         BIT(63)

#define DEBUG_LBR             BIT(0)
#define DEBUG_FREEZE_LBRS     BIT(11)
#define DEBUG_FREEZE_COUNTERS BIT(12)
#define DEBUG_FREEZE_IN_SMM   BIT(14)

#define PEBS_PRECISE_STORE BIT(63)

#define DATA_MEMORY   BIT(0)
#define DATA_GPRS     BIT(1)
#define DATA_XMMS     BIT(2)
#define DATA_LBRS     BIT(3)
#define DATA_COUNTERS BIT(4)
#define DATA_METRICS  BIT(5)

#define RELOAD_VALUE BITS(31, 0)
#define RELOAD_PEBS  BIT(63)

#define INDEX_OFFSET    BITS(26, 4)
#define INDEX_FULL      BIT(31)
#define INDEX_ENABLE    BIT(32)
#define INDEX_THRESHOLD BITS(58, 36)

struct intel_register {
    enum register_kind kind;
    uint32_t index;
    uint32_t canonical; /* the one address that stands for all aliases */
};

/* Whether any part has the MSR. */
bool intel_knows_msr(uint32_t msr);
struct intel_register intel_register_at(const struct intel_part *part, uint32_t msr);
uint32_t intel_counter_msr(uint32_t counter);
/* A write with any other bit raises #GP. */
uint64_t intel_writable(const struct intel_part *part, struct intel_register reg);
