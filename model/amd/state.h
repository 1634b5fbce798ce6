/* One CPU's AMD PMU, and what the files of the device ask of each other. */
#pragma once

#include "model/amd/registers.h"
#include "model/core/core.h"

/* What the pipeline made of one instruction */
struct step {
    const struct retired *instruction;
    uint32_t ops, cycles;
    bool mispredicted;
    bool fused;                         /* a Jcc that shares its op with the instruction before */
    bool fetched;                       /* it starts a fetch block */
    const struct memory_access *access; /* or NULL; the mapping and the outcome are about it */
    struct mapping mapping;
    struct cache_outcome outcome;
    bool joined; /* the access waited for a line that was already on its way */
};

enum amd_event {
    AMD_CYCLES,
    AMD_INSTRUCTIONS,
    AMD_OPS,
    AMD_BRANCHES,
    AMD_CONDITIONALS,
    AMD_TAKEN,
    AMD_MISPREDICTS,
    AMD_FAR_TRANSFERS,
    AMD_RETURNS,
    AMD_FUSED,
    AMD_FETCHES,
    AMD_SMIS,
    AMD_INTERRUPTS,
    AMD_TAGGED_OPS,
    AMD_NO_EVENT,
};

/* Events that happen together */
struct burst {
    uint32_t events[AMD_NO_EVENT + 1];
    uint8_t cpl;
    bool emulated;
    bool speculative_lock; /* retire events may count twice */
};

struct pair {
    uint64_t select, acting_select; /* as written, and as the PMU takes it */
    uint64_t count;
    enum amd_event event;
    bool over_threshold; /* in the last cycle, for edge detection */
};

struct counters {
    struct pair pairs[AMD_PAIRS_LIMIT];
    uint64_t global, acting_global, status, debug, acting_debug;
    uint64_t running;
    bool guest_mode;    /* of SVM, for HostOnly and GuestOnly */
    uint64_t inherited; /* left running by the firmware, whose code is not stepped */
};

struct ibs_unit {
    uint64_t acting_ctl, acting_ctl2;
    uint32_t count, period;
    bool counting;
    uint32_t expiries, samples;
};

struct ibs {
    uint64_t registers[AMD_IBS_END - AMD_FETCH_CTL];
    struct ibs_unit op, fetch;
    bool undelivered; /* an op sample's interrupt, where HLT would harm it */
    bool halted;      /* since the last fetch sample */
    uint32_t
        shadow; /* for this many ops or cycles after a write of its control register, the op unit's tags are lost */
    uint32_t shadow_left;
};

struct amd {
    struct vcpu *vcpu;
    struct amd_part part;
    struct faults faults;
    struct counters counters;
    struct ibs ibs;
    struct node *node;
    struct retired previous;
    uint64_t prefetched_line; /* the last that a prefetch asked of memory, */
    uint32_t prefetch_cycles; /* and how long it is still on its way */
    struct predictor predictor;
    struct caches data_caches, code_caches;
};

static inline bool amd_is_zen(const struct amd *amd)
{
    return amd->part.family >= 0x17;
}

/* With Piledriver: the parts that errata 718 and 719 name */
static inline bool amd_is_bulldozer(const struct amd *amd)
{
    return amd->part.family == 0x15 && amd->part.model <= 0x1f;
}

/* Zen 3 servers, which errata 1197, 1238, 1292, 1293 and 1347 name */
static inline bool amd_is_milan(const struct amd *amd)
{
    return amd->part.family == 0x19 && amd->part.model <= 0xf;
}

/* pipeline.c */
struct step amd_execute(struct amd *amd, const struct retired *instruction);
/* How many instructions an interrupt takes to arrive. */
uint32_t amd_latency(struct amd *amd);

/* northbridge.c */
void amd_northbridge_reset(struct amd *amd, uint32_t cpu);
uint64_t *amd_northbridge_config(struct amd *amd);
/* 0 until software has written it */
uint32_t amd_northbridge_ibs_control(const struct amd *amd);
bool amd_access_pci(void *state, uint32_t address, bool write, uint32_t *value);

/* events.c */
enum amd_event amd_find_event(const struct amd *amd, uint32_t pair, uint32_t code, uint32_t unit_mask);
void amd_count_step(struct amd *amd, const struct step *step, bool tagged);
void amd_count_vmrun(struct amd *amd, uint8_t cpl);
void amd_count_transfer(struct amd *amd, const struct transfer *transfer);

/* counters.c. MSRs are resolved, and a write returns false for #GP. */
void amd_counters_reset(struct amd *amd);
uint64_t amd_counters_read(struct amd *amd, uint32_t msr);
bool amd_counters_write(struct amd *amd, uint32_t msr, uint64_t value);
void amd_counters_set_guest_mode(struct amd *amd, bool guest_mode);
void amd_count(struct amd *amd, const struct burst *burst);
