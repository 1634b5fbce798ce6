/* Judges what a PEBS run left behind against its plan and its scene. */
#pragma once

#include "lib/pebs/plan.h"

#define SKID_BUCKETS 6
/* What the buffer and its fences hold before a run */
#define POISON_WORD 0xa5a5a5a5a5a5a5a5

struct lbr_entry {
    uint64_t from, to, info;
};

/* What the driver saw. */
struct pebs_result {
    const struct scene *scene;
    bool user, avx;
    uint64_t text_start, text_end; /* all code that can run with the counters on */
    uint64_t tsc_start, tsc_stop;

    const uint8_t *buffer;
    uint64_t used;    /* the index less the base: any value, on a faulty part */
    bool full;        /* another record might not have fitted */
    uint32_t spoiled; /* words written in the fences around the buffer */
    uint64_t status;
    uint32_t nmis;
    bool early_nmi;                  /* one came between the writes that start the window, and undid the first */
    uint64_t finals[COUNTER_SLOTS];  /* of the counters that ran */
    struct lbr_entry lbr[LBR_LIMIT]; /* with recording off, the stack, newest first */
};

/* What the judge found out besides its findings. */
struct pebs_summary {
    uint32_t records, merged, fragments;
    uint32_t kinds;   /* bits of the instructions, by table index, that a record named */
    uint64_t missing; /* expected counters that have no record from within the loop */
    bool broken;      /* the buffer could not be walked to its end */
    struct pebs_counter_summary {
        uint32_t records, placed;
        uint32_t checked;             /* the groups whose contents were */
        uint64_t stray_ip;            /* of a record from outside the loop */
        uint64_t event;               /* the number of the last record's event, or 0 if it is not known */
        uint64_t snapshot;            /* the last value that a counters group showed */
        uint32_t skids[SKID_BUCKETS]; /* from one record to the next */
    } counters[COUNTER_SLOTS];
};

extern const char *const skid_bucket_names[SKID_BUCKETS];

/* Checks everything but the absence of records, which a longer run may mend. */
void pebs_judge(struct verdict *verdict, const struct pebs_plan *plan, const struct pebs_result *result,
                struct pebs_summary *summary);
/* Reports a counter of `summary.missing`, once no longer run is to come. */
void pebs_judge_missing(struct verdict *verdict, const struct pebs_plan *plan, const struct pebs_summary *summary,
                        uint32_t counter);
