/* Builds a log from its plan, its results and its `# word:` lines. */
#pragma once

#include "tools/log.h"
#include "tools/syntax.h"

struct entry_list {
    struct entry *first, *last;
    uint32_t finding_count; /* of its entries up to ENTRY_SKIP */
};

/* A log that is being read */
struct boot {
    struct log *log;
    bool has_plan, out_of_order;
    uint64_t planned, results, last_result_number;
    uint32_t limit_count;
    struct test **next_test;
    struct core_type **next_core;
    struct entry **next_limit, **next_filter;
    struct entry *open_finding; /* the failure that the next `why`, `scope`, `registers` or `record` belongs to */
    bool is_unverified;         /* of the line that is being added */
    /* These wait for the next result. */
    struct entry_list entries;
    const struct fields *stats;
    GHashTable *provisional; /* from a core type's name to the struct entry_list of a soak's interim failures */
};

void boot_start(struct boot *boot, struct log *log);
/* `text` has no console prefix. Kinds of line that no report uses are dropped. */
void boot_add_line(struct boot *boot, const char *text, bool is_unverified);
/* Records that a line is lost or altered at this position. */
void boot_add_gap(struct boot *boot);
/* Keeps the findings that have no result as tests of their own, and frees what boot_start() allocated. */
void boot_finish(struct boot *boot);
