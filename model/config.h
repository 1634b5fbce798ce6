/* The machine to model. build/pmumodel checks the user's choices and writes this structure, and the model reads it. */
#pragma once

#include "lib/profile.h"

#define CONFIG_MAGIC     0x316c65646f6d7570ULL
#define CONFIG_CPUS      255U /* what 8-bit APIC ids allow */
#define CONFIG_PROFILES  8U
#define CONFIG_FAULTS    32U
#define CONFIG_EVERY_CPU UINT32_MAX

enum switch_kind {
    SWITCH_NAMED,  /* `target` is an enum fault */
    SWITCH_RECORD, /* `target` is a byte offset in a PEBS record */
    SWITCH_READ,   /* `target` is an MSR, by the address that its device gives for all of its aliases */
    SWITCH_DROP,
};

/* One `--fault` */
struct fault_switch {
    enum switch_kind kind;
    uint32_t target, bit;
    uint32_t cpu;    /* or CONFIG_EVERY_CPU */
    uint32_t odds;   /* `/N`: it acts one time in N. 0 if not given. */
    uint32_t amount; /* `=N`: its size, for the faults that have one. 0 if not given. */
};

struct model_config {
    uint64_t magic;
    uint32_t cpu_count;
    uint32_t threads; /* for each core: 1, or 2 where CPUs 2n and 2n + 1 are siblings */
    bool x2apic;      /* the payload finds x2APIC mode on */
    bool nested;      /* CPUID offers VMX or SVM */
    bool noisy;
    uint64_t seed;
    uint32_t switch_count, profile_count;
    struct fault_switch switches[CONFIG_FAULTS];
    uint8_t profile_of[CONFIG_CPUS];
    /* With the overrides of the faults: a guest has the hypervisor bit and leaf. */
    struct profile profiles[CONFIG_PROFILES];
};

static inline const struct profile *config_profile(const struct model_config *config, uint32_t cpu)
{
    return &config->profiles[config->profile_of[cpu]];
}

/* Hygon's parts are too. */
static inline bool is_amd(const struct profile *profile)
{
    uint32_t vendor = profile_cpuid(profile, 0, 0).ebx;
    return !memcmp(&vendor, "Auth", sizeof(vendor)) || !memcmp(&vendor, "Hygo", sizeof(vendor));
}
