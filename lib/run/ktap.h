/* Writes the log, as docs/log.md describes it, and works out the run's exit status. */
#pragma once

#include "lib/run/tally.h"

#define KTAP_LINE_SIZE 1024
#define NOTES_KEPT     64

enum exit_status {
    STATUS_PASS = 0,
    STATUS_FAIL = 1,
    STATUS_USAGE = 2,
    STATUS_NOTHING_TESTED = 77,
    STATUS_ERROR = 99,
};

struct ktap {
    void (*write)(const char *line);
    void (*show_failure)(const char *summary);
    const struct options *options;
    bool planned, misused, panicked;
    bool pmu_checked;
    const char *why_unchecked;
    uint32_t results;
    uint64_t totals[STAT_TOTAL];
    uint64_t smis, foreign_nmis;
};

/* The CPUs whose results merge */
struct core_type {
    char name[40];
    const struct pmu *pmu;
    uint64_t microcode;
    struct cpu_set cpus;
    uint64_t features; /* checked so far */
    struct rule_set tolerated;
    /* The notes that earlier suites gave, which later ones do not repeat */
    uint32_t note_count;
    struct finding notes[NOTES_KEPT];
    /* The groups of the current suite that have had a provisional report */
    uint32_t provisional_count;
    struct {
        struct finding finding;
        uint64_t grid;
    } provisional[TALLY_GROUPS];
};

struct test {
    const char *name;
    struct core_type *type; /* NULL for a test of the whole run */
    const char *idle;       /* the reason to give if no case ran and none was skipped */
    bool needs_all_cpus;    /* so a rerun must not narrow them */
    uint64_t loops;         /* that each CPU ran */
    uint64_t ms;
};

/* Returns the mask of features that the CPUs of `type` enumerate and that no case has checked. */
uint64_t core_type_get_untested(const struct core_type *type);

void ktap_plan(struct ktap *ktap, uint32_t tests);
void ktap_core_type(struct ktap *ktap, const struct core_type *type);
void ktap_result(struct ktap *ktap, const struct test *test, const struct tally *tally);
/* The test `options`, which fails with `mistake` unless that is NULL. */
void ktap_options_result(struct ktap *ktap, const char *mistake);
/* The test `tested`, which fails unless a case has run on the PMU. */
void ktap_write_tested_result(struct ktap *ktap);
/* Writes the first finding of `group` before its suite ends. Returns false if its core type has had such a report. */
bool ktap_write_provisional(struct ktap *ktap, const struct test *test, const struct group *group);
/* Writes what was checked, untested and tolerated on a core type. */
void ktap_features(struct ktap *ktap, const struct core_type *type);
/* Writes the last line, and leaves a short form of it in `summary`. */
enum exit_status ktap_totals(struct ktap *ktap, uint64_t ms, struct text *summary);

/* Adds " key=value", in quotes where the value needs them. A value that does not fit is cut, and still closed. */
void ktap_pair(struct text *text, const char *key, const char *value);
const char *outcome_name(enum outcome outcome);

/* The parts of a result */
void ktap_groups(struct ktap *ktap, const struct test *test, const struct tally *tally);
void ktap_figures(struct ktap *ktap, const struct test *test, const struct tally *tally);
