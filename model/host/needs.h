/* What a fault needs of a CPU, and what a profile offers. */
#pragma once

#include "model/config.h"

enum need_number {
#define NEED(name, text) NEED_NUMBER_##name,
#include "model/host/needs.def"
#undef NEED
};

enum need {
#define NEED(name, text) NEED_##name = BIT(NEED_NUMBER_##name),
#include "model/host/needs.def"
#undef NEED
};

/* A fault brings these to any CPU. Its own CPU takes NEED_OVERCOUNTING_ATOM and NEED_IBS_DISABLE too. */
#define NEEDS_GRANTED (NEED_GUEST | NEED_EVENT_WITHHELD)

bool has_sibling_threads(const struct profile *profile);
/* No profile meets NEED_OTHER_CPU. */
uint64_t needs_met(const struct profile *profile);
void grant_needs(struct profile *profile, uint64_t needs);
/* The lowest of them, in words. */
const char *describe_need(uint64_t needs);

/* Returns NULL if the CPU can show the mutation, whose MSR then becomes the canonical one. Else says why not. */
const char *fit_mutation(const struct profile *profile, struct fault_switch *mutation);
/* Clears the hypervisor bit of CPUID leaf 1. */
void hide_hypervisor(struct profile *profile);
