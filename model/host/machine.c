#include "model/host/machine.h"

#include "model/host/cpus.h"
#include "model/host/hint.h"
#include "model/host/needs.h"
#include "model/intel/part.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DUMP_CPU_LIMIT 8192U
#define MICROCODE_MSR  0x8bU
/* Later than any revision that a driver distrusts */
#define MICROCODE_REVISION (0x1000ULL << 32)
#define MISC_USUAL         0x850009U

static bool is_modelled_width(uint32_t bits)
{
    return bits >= 32 && bits <= 64;
}

/* A plain `cpuid -r` dump has no MSRs, so they get the values that are usual for the core. */
static void complete_intel_profile(struct profile *profile, const char *name)
{
    struct intel_part part;
    uint64_t value;
    intel_enumerate(&part, profile);
    if (part.version && (!is_modelled_width(part.general_width) ||
                         (part.counters & ~GENERAL_BITS && !is_modelled_width(part.fixed_width))))
        errx(EXIT_USAGE, "%s: leaf 0xa gives a counter width outside 32 to 64 bits", name);
    if (part.has_capabilities && !profile_msr(profile, PROFILE_CAPABILITIES, &value)) {
        value = part.guest && part.version <= 2 ? CAN_WRITE_WIDE : part.core->capabilities;
        profile_set_msr(profile, PROFILE_CAPABILITIES, value);
        warnx("%s has no line for msr 0x345 (PERF_CAPABILITIES); assuming %#lx", name, value);
        intel_enumerate(&part, profile);
    }
    bool ds_pebs = part.debug_store && part.capabilities & CAN_TRAP && !part.arch_pebs;
    if (!profile_msr(profile, PROFILE_MISC_ENABLE, &value))
        profile_set_msr(profile, PROFILE_MISC_ENABLE,
                        MISC_USUAL | MISC_NO_BTS | (part.version ? MISC_PERFMON : 0) | (ds_pebs ? 0 : MISC_NO_PEBS));
    if (!profile_msr(profile, MICROCODE_MSR, &value))
        profile_set_msr(profile, MICROCODE_MSR, MICROCODE_REVISION);
}

/* Leaf 1 EBX holds the APIC id, which is no part of a core type. */
static void forget_apic_id(struct profile *profile)
{
    struct cpuid identity = profile_cpuid(profile, 1, 0);
    identity.ebx = 0;
    profile_set_cpuid(profile, 1, 0, identity);
}

static bool same_profile(const struct profile *a, const struct profile *b)
{
    for (uint32_t i = 0; i < profile_leaf_id_count; i++) {
        struct leaf_id id = profile_leaf_ids[i];
        struct cpuid in_a = profile_cpuid(a, id.leaf, id.subleaf), in_b = profile_cpuid(b, id.leaf, id.subleaf);
        if (memcmp(&in_a, &in_b, sizeof(in_a)) != 0)
            return false;
    }
    uint64_t of_a = 0, of_b = 0;
    profile_msr(a, PROFILE_CAPABILITIES, &of_a);
    profile_msr(b, PROFILE_CAPABILITIES, &of_b);
    return of_a == of_b;
}

static void add_cpu(struct model_config *config, struct profile *profile, const char *name)
{
    if (config->nested && needs_met(profile) & NEED_GUEST)
        errx(EXIT_USAGE, "%s is a guest's CPU, and a hypervisor on the model needs a bare-metal one", name);
    if (!is_amd(profile))
        complete_intel_profile(profile, name);
    if (config->profile_count && profile_cpuid(profile, 0, 0).ebx != profile_cpuid(config->profiles, 0, 0).ebx)
        errx(EXIT_USAGE, "%s: the CPUs of one machine must have one vendor", name);
    uint32_t type = 0;
    while (type < config->profile_count && !same_profile(&config->profiles[type], profile))
        type++;
    if (type == CONFIG_PROFILES || config->cpu_count == CONFIG_CPUS)
        errx(EXIT_USAGE, "%s: a machine has at most %u core types and %u CPUs", name, CONFIG_PROFILES, CONFIG_CPUS);
    if (type == config->profile_count)
        config->profiles[config->profile_count++] = *profile;
    config->profile_of[config->cpu_count++] = type;
}

static uint32_t read_dump(const char *path, struct profile *profiles)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        err(EXIT_USAGE, "'%s' is no built-in CPU of --list-models%s, and cannot be read as a file", path,
            hint(path, builtin_name));
    char *bytes = malloc(PROFILE_FILE_LIMIT + 1), message[256];
    size_t size = bytes ? fread(bytes, 1, PROFILE_FILE_LIMIT + 1, file) : 0;
    if (!bytes || ferror(file))
        err(EXIT_USAGE, "%s", path);
    fclose(file);
    if (size > PROFILE_FILE_LIMIT)
        errx(EXIT_USAGE, "%s is larger than %u MiB", path, PROFILE_FILE_LIMIT >> 20);
    struct text error = TEXT_IN(message);
    uint32_t count = profile_parse(bytes, size, profiles, DUMP_CPU_LIMIT, &error);
    free(bytes);
    if (!count)
        errx(EXIT_USAGE, "%s: %s", path, message);
    return count;
}

/* A dump of a whole machine gives one CPU of each of its core types. */
static void add_dump(struct model_config *config, const char *path)
{
    static struct profile profiles[DUMP_CPU_LIMIT];
    uint32_t count = read_dump(path, profiles), types = 0;
    for (uint32_t i = 0; i < count; i++) {
        forget_apic_id(&profiles[i]);
        uint32_t type = 0;
        while (type < types && !same_profile(&profiles[type], &profiles[i]))
            type++;
        if (type < types)
            continue;
        struct profile completed = profiles[types++] = profiles[i];
        add_cpu(config, &completed, path);
    }
}

static void add_named(struct model_config *config, const char *name)
{
    struct profile profile;
    if (builtin_profile(name, &profile))
        add_cpu(config, &profile, name);
    else
        add_dump(config, name);
}

static bool pairs_up(const struct model_config *config)
{
    for (uint32_t cpu = 0; cpu < config->cpu_count; cpu += 2)
        if (cpu + 1 == config->cpu_count || config->profile_of[cpu] != config->profile_of[cpu + 1] ||
            !has_sibling_threads(config_profile(config, cpu)))
            return false;
    return true;
}

void choose_cpus(struct model_config *config, const char *list, uint32_t cpu_count)
{
    char *names = strdup(list), *rest = names;
    const char *separators = access(list, F_OK) == 0 ? "" : ","; /* a file's name may hold a comma */
    config->cpu_count = config->profile_count = 0;
    while (rest)
        add_named(config, strsep(&rest, separators));
    free(names);

    for (uint32_t cpu = config->cpu_count; cpu < cpu_count; cpu++)
        config->profile_of[cpu] = config->profile_of[cpu - config->cpu_count];
    if (cpu_count)
        config->cpu_count = cpu_count;
    config->threads = pairs_up(config) ? 2 : 1;
}
