/* What the parts of the runner share. A worker is the runner's state on one CPU. */
#pragma once

#include "kernel/runner/runner.h"
#include "kernel/suite.h"
#include "lib/run/disturbance.h"
#include "lib/run/ktap.h"
#include "lib/run/turns.h"

/* What a case has asked for in its current attempt */
struct requests {
    const char *skip;
    bool drop, retry, retry_for_record;
};

struct worker {
    struct run run; /* first, so that a suite's pointer leads here */
    struct cpu *cpu;
    struct seat *seat;
    struct pmu pmu;
    uint64_t microcode;
    struct core_type *type; /* NULL if the CPU runs no suites */
    bool speaks;            /* the first of its type, which alone prints cases and traces */
    bool counts_smis;
    uint32_t smi_count;
    uint64_t smis;
    struct block *blocks;

    const struct suite *suite;
    struct whereabouts where;
    struct requests requests;
    struct walk walk;
    struct figures figures; /* of the current attempt */
    struct tally tally;
    struct disturbance_history disturbances;
    const char *traced_case;      /* with `preceding`, the pattern for the ids of the cases to trace; else nullptr */
    bool has_traced_case;         /* a case has matched it */
    struct group *replayed_group; /* during a replay */

    /* For the boot CPU, which watches the others */
    volatile uint64_t attempts, longest_us;
    volatile bool lost;
    bool reported_lost;
    uint64_t attempts_seen, silent_us;
};

static inline struct worker *worker_of(struct run *run)
{
    return (struct worker *)run;
}

/* workers.c, for the boot CPU */
extern struct worker *workers; /* one for each CPU in use, by rising CPU index */
extern uint32_t worker_count;
extern struct core_type *core_types;
extern uint32_t core_type_count;
/* Enumerates the chosen CPUs and sorts them into core types. Those that do not answer get a failure in their tally. */
void workers_start(const struct options *options);
/* Returns the worker of the CPU with that index, or nullptr. */
struct worker *workers_find(uint32_t cpu_index);
/* Calls `work` on each worker whose seat is waiting, on as many at once as the suite's `flags` allow. */
void workers_run(void (*work)(void *), uint32_t flags);

/* The rest runs on the worker's own CPU. Each `argument` is the worker. */

/* identify.c */
void worker_identify(void *argument);
/* Returns the number of SMIs since the last call. */
uint32_t worker_count_new_smis(struct worker *worker);

/* suite.c */
/* Runs the loop `where.loop` of the worker's suite. */
void worker_run_suite(void *argument);
void worker_reset_pmu(struct worker *worker);
void worker_clear_verdict(struct worker *worker);
void worker_check_fault(struct worker *worker, const struct trap_frame *fault);
/* Fails the current attempt if an interrupt storm came since the last call, and returns whether one did. */
bool worker_check_storm(struct worker *worker);
/* Tallies a finding of the current attempt, and returns the outcome that it has in this run. */
enum outcome worker_keep(struct worker *worker, uint32_t finding_index);

/* replay.c */
/* Fills in `replayed_group->replays`. The worker's tally must be empty, and is left so. */
void worker_replay_group(void *argument);

/* report.c */
extern struct ktap ktap;
void report_start(const struct options *options);
void report_header(uint32_t tests, uint32_t selected_suite_count, uint32_t total_suite_count);
/* Logs a failure that is new to `worker` in a soak, unless another CPU of its type has. */
void report_provisional_failure(const struct worker *worker, const struct group *group);
/* For the boot CPU, between two loops: puts any new provisional failures in the log file and on the screen. */
void report_flush_provisional_failures(void);
/* Writes the totals, and shows the verdict. */
void report_end(void);

/* panic.c */
/* Once any CPU has panicked, the boot CPU closes the log here, and the others stay here. */
void heed_panic(void);
