/* One boot's log, as docs/log.md defines it, and what it amounts to. All its text is valid in XML. */
#pragma once

#include "lib/rules.h"
#include "tools/fields.h"

#define LOG_FORMAT 1

/* The exit statuses */
enum status {
    STATUS_PASS = 0,
    STATUS_FAIL = 1,
    STATUS_USAGE = 2,
    STATUS_UNTESTED = 77,
    STATUS_ERROR = 99,
};

/* In order of severity, as in outcome_worse(): a failure stands whatever else could not be trusted. */
enum result {
    RESULT_PASS,
    RESULT_SKIP,
    RESULT_ERROR,
    RESULT_FAIL,
};

/* What a log ran on */
enum log_kind {
    KIND_UNKNOWN, /* the lines that say so are lost, damaged or contradictory */
    KIND_SILICON,
    KIND_GUEST,
    KIND_MODEL,
    KIND_MODEL_GUEST, /* under real KVM, which runs on the model */
    LOG_KINDS,
};

extern const char *const kind_names[LOG_KINDS];

/* Findings come first, the gravest foremost, then skips, then the rest. */
enum entry_kind {
    ENTRY_FAIL,
    ENTRY_ERROR,
    ENTRY_KNOWN,
    ENTRY_NOTE,
    ENTRY_SKIP,
    ENTRY_TABLE,
    ENTRY_COVERED,
    ENTRY_LIMIT,
    ENTRY_PARTIAL,
    ENTRY_KINDS,
};

extern const char *const entry_names[ENTRY_KINDS];

/* A line that may come many times, with the lines that add to it */
struct entry {
    struct entry *next;
    enum entry_kind kind;
    const struct fields *fields, *why, *scope, *registers;
    GByteArray *record;
    bool is_unverified; /* one of its lines may be damaged: its checksum is lost, or the log is cut in it */
    bool precedes_gap;  /* a line is lost directly after it, which may have been one of its details */
};

struct test {
    struct test *next;
    const char *name, *suite;
    const char *core; /* empty for a test of the whole run */
    enum result result;
    const char *reason; /* of a skip */
    const struct fields *stats;
    struct entry *entries;
};

struct core_type {
    struct core_type *next;
    const char *name;
    const struct fields *pmu, *cpu, *features, *tolerated;
    GPtrArray *cpuid, *msr; /* of struct fields */
};

struct log {
    GStringChunk *store;
    const char *path;
    const char *name; /* the path within the folder that was read, else the file's name */
    uint32_t boot;    /* from 1 if the file has several, else 0 */
    bool foreign;     /* KTAP of another program */
    const struct fields *header, *options, *machine, *boot_line, *host, *offer, *usage, *panic, *totals;
    struct core_type *cores;
    GHashTable *cores_by_name;
    struct entry *limits, *filters;
    struct test *tests;     /* with one more for the findings of a suite that gave no result */
    const char *running;    /* the last suite that began */
    const char *damage;     /* why the log is incomplete, or NULL */
    const char *lost_lines; /* where lines are lost or altered, or NULL */
    bool has_checksums, has_damaged_header;
    enum log_kind kind;
    enum status status;
};

#define for_each(type, item, first) for (const struct type *(item) = (first); (item); (item) = (item)->next)

struct log *log_new(const char *path, const char *name);
/* Settles `damage`, `kind` and `status` once all lines are in. */
void log_conclude(struct log *log, const char *damage);
void log_free(struct log *log);
/* The text lives as long as the log. */
const char *log_text(const struct log *log, const char *format, ...) PRINTF(2);
void free_entries(struct entry *entry);
/* NULL if there is none. */
struct core_type *log_core(const struct log *log, const char *name);

/* The worst status of a list of logs */
enum status fleet_status(const GPtrArray *logs);
/* "PASS", "FAIL" and so on */
const char *status_word(enum status status);
const char *result_word(enum result result);
/* The path, with the boot's number if the file has several. */
const char *log_title(const struct log *log);
/* The machine as a person would name it. */
const char *log_machine(const struct log *log);
/* The values of `keys` in the `machine` line, separated by spaces. `keys` ends with nullptr. */
const char *format_machine_fields(const struct log *log, const char *const *keys);
/* Whether the entry is a `fail` or an `error`. */
bool is_failure(const struct entry *entry);
/* Whether the entry is a `known`, or a `note` that is no measurement. */
bool is_tolerated(const struct entry *entry);
/* NULL for a rule that this version lacks. */
const struct rule *finding_rule(const struct entry *entry);
/* The counters of a finding, with commas between them. */
const char *finding_counters(const struct entry *entry);
/* For each rule that fails, its entry with the most cases, which says best what they have in common. */
GHashTable *largest_failures(const struct log *log);
/* Whether the test failed with no `fail` or `error` to say why. */
bool lacks_details(const struct test *test);

static inline const struct log *log_at(const GPtrArray *logs, uint32_t index)
{
    return logs->pdata[index];
}
