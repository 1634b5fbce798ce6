/*
 * Takes a trial's PMIs and keeps what the first one found. It claims every NMI, since a false PMI has no status to show
 * for it. A foreign one does not come again when the case is retried.
 */
#pragma once

#include "kernel/suites/trial.h"

enum watch_flag {
    WATCH_VECTOR = 1 << 0,  /* a fixed vector, not NMI */
    WATCH_MASKED = 1 << 1,  /* LVTPC stays masked */
    WATCH_SERVICE = 1 << 2, /* the handler is a driver's: it clears the status, reloads and unmasks */
};

struct watch {
    struct trial *trial;
    uint32_t flags;
    uint64_t *quit; /* of the running workload */
    volatile uint32_t count;
    uint32_t lvt;
    uint64_t value, status;
};

struct watch *watch_begin(struct trial *trial, uint32_t flags);
/* Masks LVTPC and lets go of the handlers. It does no harm if nothing was being watched. */
void watch_end(void);
void watch_unmask(const struct watch *watch);

/* A window on the trial's counter that runs until the first PMI, or for as long as any skid. */
struct window *watch_window(struct watch *watch, const struct workload *workload, uint32_t flags);
/* Waits for that many PMIs, and a little longer for one too many. Returns how many have come. */
uint32_t watch_settle(const struct watch *watch, uint32_t expected);
/* Checks that no PMI has come. */
void watch_check_silent(const struct watch *watch, enum rule_id rule);
/* Checks that `wraps` wraps have raised a PMI at all, and no more than one each. Returns whether any came. */
bool watch_check_raised(const struct watch *watch, enum rule_id rule, uint32_t wraps);

static inline enum rule_id pmi_rule(const struct pmu *pmu)
{
    return vendor_rule(pmu, PMI_RAISE, AMD_PMI);
}
