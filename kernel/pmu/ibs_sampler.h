/*
 * Takes IBS samples by interrupt. The handler stops a unit when it has its sample, or re-arms it a given number of
 * times, so that no period is short enough to starve the code under test.
 */
#pragma once

#include "kernel/pmu/ibs.h"

struct ibs_channel {
    struct ibs_sample sample; /* the last one; without one, the control register as it was before the stop */
    volatile bool live;
    volatile bool finished; /* the handler has taken the last sample that was asked for */
    volatile uint32_t samples;
    uint64_t control;
    volatile uint32_t rearms;
    bool hold; /* the handler leaves the valid bit set, and masks the entry */
};

struct ibs_sampler {
    const struct pmu *pmu;
    uint32_t entry, entry_value, saved_entry;
    struct ibs_channel channels[IBS_UNITS];
    uint32_t strays; /* interrupts without a cause; a storm of them stops both units */
    volatile uint32_t interrupts;
    volatile uint32_t causes; /* each sample and each stop accounts for one interrupt, which can come late and empty */
};

enum ibs_result {
    IBS_NO_SAMPLE,
    IBS_SAMPLED,
    IBS_NO_INTERRUPT, /* the sample was found by polling */
};

/* Installs the handler, for NMIs. Returns NULL, or why IBS cannot interrupt here. */
const char *sampler_open(struct ibs_sampler *sampler, const struct pmu *pmu);
/* Programs the entry with LVT_NMI or VECTOR_PMI. */
void sampler_route(struct ibs_sampler *sampler, uint32_t value);
/* Readies a unit, and returns the value whose write to the control register starts it. */
uint64_t sampler_arm(struct ibs_sampler *sampler, const struct ibs_setting *setting);
/* Waits for the interrupt of a sample that is there, and stops a unit that is still counting. */
enum ibs_result sampler_collect(struct ibs_sampler *sampler, enum ibs_unit unit);
void sampler_close(struct ibs_sampler *sampler);
