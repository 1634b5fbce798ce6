/* The state of one CPU's Intel PMU, and what the files of the device call in each other. */
#pragma once

#include "model/core/core.h"
#include "model/intel/events.h"

#define AT_KERNEL 1U
#define AT_USER   2U

#define METRICS 8U

/* A register that `drop:` can make the PMU misread */
struct control {
    uint64_t written, acting;
};

struct counter {
    uint64_t value;
    uint64_t period; /* from the value last loaded to the wrap */
    struct control select, reload_causes, reload;

    struct event event;
    uint32_t levels;
    uint32_t last_amount; /* what the latest instruction added */
    bool condition_held;  /* in the last cycle, for edge detection */

    /* While armed: the instructions that pass unseen, then the events up to the record */
    uint32_t arming, events_to_record;

    /* What faults need */
    uint64_t overflow_lead; /* the counter overflows when this and its value together wrap */
    uint64_t counted_since_start;
    bool written_negative;
    uint32_t stale_records; /* that an overflow before the last stop still owes */
};

struct data_access {
    uint64_t linear;
    struct cache_outcome outcome;
};

/* What one instruction did */
struct step {
    const struct retired *instruction;
    uint32_t amounts[SIGNALS];
    struct data_access load, store;
};

struct lbr_entry {
    uint64_t from, to, info;
};

/* Freedoms that hold for longer than an event. Only noise draws them. */
struct leeway {
    bool loses_memory_events;
    bool aliases_only;     /* counters beyond leaf 0xA have no legacy addresses */
    bool ignores_reserved; /* in event selects and fixed counters */
    bool enable_gates_records;
    bool snapshots_before, logs_after_record; /* drawn whenever counting starts */
    uint64_t tsc_offset;
};

/* Something that the PMU does a few instructions late */
struct lag {
    uint64_t what;
    uint32_t delay;
};

struct intel_pmu {
    bool stepping;
    struct vcpu *vcpu;
    struct intel_part part;
    struct faults faults;
    struct leeway leeway;

    struct counter counters[ALL_COUNTERS];
    struct control controls[REG_CONTROLS_END];
    uint64_t status;
    uint32_t smi_count, steps_to_smi;
    bool counted_since_smi;

    /* Sets of counters that follow from the controls */
    uint64_t running, interrupting, sampling, adaptive;
    uint64_t left_by_firmware; /* running but untouched, so not worth stepping for */
    uint64_t stuck;

    /* What the current instruction has caused so far */
    uint64_t due, reload_causes;
    bool interrupt;
    uint32_t echoes; /* PMIs that are still to follow the last one */
    struct lag freeze, auto_reload;

    uint64_t armed, armed_at_exit;
    uint64_t deferred; /* due, but waiting for the next instruction */
    uint64_t previous_snapshots[ALL_COUNTERS];
    bool offset_frozen;

    bool lbrs_on;
    uint32_t lbr_top, lbr_cycles, lbr_counts[4];
    struct lbr_entry lbrs[LBR_LIMIT];

    uint64_t metric_slots[METRICS];
    uint64_t metrics_written; /* what reads give until the metrics count again; then 0 */

    struct retired previous;
    uint64_t stop_ip; /* of the last instruction that counted before the latest MSR write */
    uint32_t instruction_phase, branch_phase, crystal_phase, loss_phases[SIGNALS];
    struct predictor predictor;
    struct caches caches;
};

static inline uint64_t control(const struct intel_pmu *pmu, enum register_kind kind)
{
    return pmu->controls[kind].acting;
}

static inline bool acts(struct intel_pmu *pmu, enum fault fault)
{
    return fault_acts(&pmu->faults, fault);
}

static inline uint32_t get_amount(struct intel_pmu *pmu, enum fault fault, uint32_t default_amount)
{
    return fault_get_amount(&pmu->faults, fault, default_amount);
}

/* One time in `odds`. Nothing is drawn while the fault is off. */
static inline bool acts_by_chance(struct intel_pmu *pmu, enum fault fault, uint32_t odds)
{
    return fault_acts_by_chance(&pmu->faults, fault, odds);
}

static inline uint32_t level_of(uint32_t cpl)
{
    return cpl ? AT_USER : AT_KERNEL;
}

/* A fixed counter's part of FIXED_CTR_CTRL */
static inline uint64_t fixed_control(const struct intel_pmu *pmu, uint32_t counter)
{
    return control(pmu, REG_FIXED_CONTROL) >> 4 * (counter - FIRST_FIXED);
}

/* In these, `n` is a counter. */

/* msr.c */
bool intel_read(struct intel_pmu *pmu, uint32_t msr, uint64_t *value);
bool intel_write(struct intel_pmu *pmu, uint32_t msr, uint64_t value);
bool intel_rdpmc(struct intel_pmu *pmu, uint32_t ecx, uint64_t *value);
/* Changes a control as hardware or firmware would. */
void set_control(struct intel_pmu *pmu, enum register_kind kind, uint64_t value);

/* controls.c: works out the sets of counters, after any change of a control. */
FLAT void apply_controls(struct intel_pmu *pmu);

/* pipeline.c */
void execute(struct intel_pmu *pmu, struct step *step);

/* counters.c */
void load_counter(struct intel_pmu *pmu, uint32_t n, uint64_t value);
void advance(struct intel_pmu *pmu, uint32_t n, uint64_t amount);
void count_step(struct intel_pmu *pmu, const struct step *step);

/* overflow.c */
APART void overflow(struct intel_pmu *pmu, uint32_t n);
/* Sends the PMI and starts the reloads that have been caused. */
APART void signal_overflows(struct intel_pmu *pmu, bool emulated);
/* Lets one instruction pass, or with `all` as many as it takes. */
void catch_up(struct intel_pmu *pmu, bool all);
void lvt_unmasked(struct intel_pmu *pmu);
/* Queues the next of `echoes`, if any, for after the next IRET. */
void echo_pmi(struct intel_pmu *pmu);

/* pebs.c */
/* The running PEBS counters that KVM turns off, because the host backs them with counters of other numbers. */
uint64_t pebs_cross_mapped(struct intel_pmu *pmu);
/* Returns false if the wrap will give no record. */
bool pebs_arm(struct intel_pmu *pmu, uint32_t n);
void pebs_watch(struct intel_pmu *pmu, uint32_t n, bool event);
APART void pebs_take_due(struct intel_pmu *pmu, const struct step *step);
/* For status bits that software has set, or left set when a counter starts */
void pebs_arm_by_status(struct intel_pmu *pmu, uint64_t counters);

/* lbr.c */
uint32_t lbr_depth(const struct intel_pmu *pmu);
/* Age 0 is the newest. */
struct lbr_entry *lbr_of_age(struct intel_pmu *pmu, uint32_t age);
/* Returns whether the branch made an entry. */
bool lbr_log(struct intel_pmu *pmu, const struct retired *branch, bool mispredicted);

/* metrics.c */
void count_metrics(struct intel_pmu *pmu, const struct step *step);
uint64_t read_metrics(const struct intel_pmu *pmu);
void write_metrics(struct intel_pmu *pmu, uint64_t value);
void restart_metrics(struct intel_pmu *pmu);

/* platform.c */
void power_on(struct intel_pmu *pmu);
/* Firmware turns fixed counter 1 on. */
void claim_cycle_counter(struct intel_pmu *pmu);
/* Lets an SMI come while no counter runs. */
void disturb_idle(struct intel_pmu *pmu);
/* Lets SMIs and TSX disturb the counters, between two instructions. */
void disturb(struct intel_pmu *pmu);
