/*
 * The PMU that a profile describes. A counter is named by its bit in GLOBAL_CTRL, and a set of counters is a mask of
 * those bits.
 */
#pragma once

#include "lib/profile.h"
#include "model/intel/cores.h"

#define FIRST_FIXED   32U
#define SLOTS_COUNTER 35U
#define ALL_COUNTERS  48U
#define GENERAL_BITS  BITS(31, 0)
#define LBR_LIMIT     64U

#define PROFILE_MISC_ENABLE  0x1a0U
#define PROFILE_CAPABILITIES 0x345U

#define CAN_TRAP          BIT(6)
#define CAN_RECORD_GPRS   BIT(7)
#define CAN_FREEZE_IN_SMM BIT(12)
#define CAN_WRITE_WIDE    BIT(13)
#define CAN_BASELINE      BIT(14)
#define CAN_METRICS       BIT(15)
#define CAN_OUTPUT_TO_PT  BIT(16)
#define CAN_TIME_PEBS     BIT(17)
#define CAN_CLEAR_METRICS BIT(19)

#define MISC_AS_QEMU_RESETS BIT(0)
#define MISC_PERFMON        BIT(7)
#define MISC_NO_BTS         BIT(11)
#define MISC_NO_PEBS        BIT(12)

struct intel_part {
    const struct intel_core *core;
    uint32_t model; /* 0 outside family 6 */
    bool guest, hybrid;
    bool reset_by_qemu; /* which writes 0 to IA32_PERF_GLOBAL_CTRL */

    uint32_t version;
    uint64_t counters;
    uint64_t common_counters; /* those of leaf 0xA */
    uint32_t general_width, fixed_width;
    uint32_t events;     /* bit n: architectural event n is offered */
    uint32_t extensions; /* CPUID 0x23.0 EBX */
    uint64_t reloadable, reload_causes;
    bool any_thread, tsx, force_abort, metrics, aliases;
    bool has_capabilities, debug_store;
    uint64_t capabilities;

    bool ds_pebs, arch_pebs, adaptive;
    uint32_t format;
    bool counters_group; /* of DS-area records */
    uint64_t pebs_counters;
    uint64_t arch_pdist, arch_groups;

    uint32_t legacy_lbr_depth, lbr_format;
    uint32_t arch_lbr_depths; /* bit n: 8(n + 1) entries */
    uint32_t lbr_controls;    /* CPUID 0x1C EBX */
    uint32_t lbr_loggers;     /* the general counters that can log into LBRs */
};

void intel_enumerate(struct intel_part *part, const struct profile *profile);
/* The size of the largest PEBS record, or 0. */
uint32_t intel_largest_record(const struct intel_part *part);

static inline bool core_is(const struct intel_part *part, uint32_t cores)
{
    return part->core->id & cores;
}

static inline uint64_t width_mask(const struct intel_part *part, uint32_t counter)
{
    return low_bits(counter < FIRST_FIXED ? part->general_width : part->fixed_width);
}

static inline bool counts_smis(const struct intel_part *part)
{
    return !core_is(part, CORE2 | BONNELL | ZHAOXIN);
}

/* Erratum SRF7 and its like, on the models that kvm-unit-tests lists */
static inline bool overcounts_far_transfers(const struct intel_part *part)
{
    return part->model == 0x4d || part->model == 0x5f || part->model == 0x86 || part->model == 0xaf ||
           part->model == 0xdd;
}
