/*
 * What the IBS suites share. A shot arms a unit just before a loop, and judges the one sample that comes of it. The
 * unit is stopped from then on, so the handler is never in the way of the loop.
 */
#pragma once

#include "kernel/pmu/ibs_sampler.h"
#include "kernel/workloads/ibs.h"
#include "kernel/workloads/window.h"
#include "lib/ibs/judge.h"

/* A tagged op may be squashed. Only after this many in a row is a unit held to give no sample. */
#define IBS_PATIENCE      40U
#define IBS_WIDEST_SPREAD 1024U
#define IBS_SHORTEST_LEAD 8U
#define IBS_SHORT_LOOP    16U /* events, far fewer than a long period */

/* Data for a loop, in place of the window's own */
struct probe_data {
    uint8_t *linear, *physical;
    uint32_t operand_scale;
    enum ibs_memory memory;
};

struct probe {
    struct run *run;
    uint32_t caps;
    struct ibs_sampler sampler;
    struct ibs_channel *channel; /* that of the setting's unit */

    /* For the next shot */
    struct ibs_setting setting;
    const struct workload *workload;
    uint32_t window_flags;
    bool upper_code;            /* the loop runs in the upper half of the address space */
    struct probe_data data;     /* unless it is NULL */
    uint32_t spread;            /* aimed shots fall over at least this many ops, up to IBS_WIDEST_SPREAD */
    struct window_write before; /* comes just before the write that arms the unit */

    const struct instruction *at; /* the loop's instruction that the last op sample named, or NULL */
    enum ibs_result result;       /* of the last shot */
    struct ibs_seen seen;
    bool list_groups; /* the log says which fields were checked */
    bool spoilt;      /* a check has failed, and the sample stays as its record */
    struct ibs_truth truth;
    uint32_t lead;      /* how much of a period the arming write is thought to use up */
    uint32_t fruitless; /* aimed shots in a row that missed the loop */
};

/* Why a PMU has no IBS; `reason` if it has none of the capabilities; else NULL. */
const char *ibs_lacking(const struct pmu *pmu, uint32_t capabilities, const char *reason);
const char *ibs_unmet(const struct pmu *pmu, const struct options *options);
const char *ibs_op_unmet(const struct pmu *pmu, const struct options *options);
/* Adds an axis of the op unit's count modes that the part has. Its value is that of `count_ops`. */
const uint64_t *grid_count_modes(struct grid *grid, const struct pmu *pmu);

/* Runs each case with a fresh probe, set to the unit's shortest period and its usual loop. */
void probe_grid(struct run *run, struct grid *grid, enum ibs_unit unit,
                void (*attempt)(struct probe *probe, const void *context), const void *context);

/* One shot, with a loop that lasts for at least that many ops, cycles or fetches. Returns whether it gave a sample. */
bool probe_shoot(struct probe *probe, uint64_t events);
/* Its two halves */
void probe_start(struct probe *probe, uint64_t events);
bool probe_finish(struct probe *probe);
/* One shot that lasts for IBS_PATIENCE periods */
bool probe_persist(struct probe *probe);
/* One shot with the count preloaded to just short of the period; and such shots until one gives a sample */
bool probe_expire_once(struct probe *probe);
bool probe_expire(struct probe *probe);
/*
 * One shot at a random place of the loop's first turns. The lead is learnt from the shots that miss the loop. Returns
 * false if the case should end, having reported why.
 */
bool probe_aim(struct probe *probe);
/* Checks that the sample of a shot with that `result` came by interrupt. */
void probe_check_interrupt(struct probe *probe, enum ibs_result result);
/* Checks that there was a sample, or none, unless an earlier failure explains it. */
void probe_expect(struct probe *probe, enum rule_id rule, bool expected, bool sampled);
/* Checks the rate of the shots that a passing check discarded, as if an SMI had used up their period. */
void probe_check_discarded(struct probe *probe, uint32_t shot_count);
