#include "tools/profile.h"

#include "tools/commands.h"
#include "tools/pebs_format.h"

#define PMU_LINE_LIMIT 512

/* Reads exactly `count` hexadecimal numbers with the separator between them. */
static bool read_words(const char *text, const char *separator, uint32_t *words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        size_t length = strcspn(text, separator);
        uint64_t value;
        if (!parse_hex(text, length, &value) || value > UINT32_MAX || (text[length] == '\0') != (i + 1 == count))
            return false;
        words[i] = (uint32_t)value;
        text += length + 1;
    }
    return true;
}

static void read_profile(const struct core_type *core, struct profile *profile)
{
    uint32_t id[2], words[4];
    uint64_t value;
    for (uint32_t i = 0; i < core->cpuid->len; i++)
        for_each_pair (pair, core->cpuid->pdata[i])
            if (read_words(pair.key, ".", id, 2) && read_words(pair.value, ",", words, 4))
                profile_set_cpuid(profile, id[0], id[1], (struct cpuid){words[0], words[1], words[2], words[3]});
    for (uint32_t i = 0; i < core->msr->len; i++)
        for_each_pair (pair, core->msr->pdata[i])
            if (read_words(pair.key, ".", id, 1) && parse_hex(pair.value, strlen(pair.value), &value))
                profile_set_msr(profile, id[0], value);
}

bool core_enumerate(const struct core_type *core, struct pmu *pmu)
{
    struct profile profile = {0};
    if (core)
        read_profile(core, &profile);
    if (!profile_cpuid(&profile, 0, 0).ebx || !profile_cpuid(&profile, 1, 0).eax)
        return false;
    pmu_enumerate(pmu, &profile, NULL);
    return true;
}

/* The `pmu` line decides the kind of PEBS, because the version that wrote the log may have enumerated it otherwise. */
bool enumerate_record_layout(const struct core_type *core, struct pmu *pmu)
{
    if (!core_enumerate(core, pmu))
        return false;
    if (!core->pmu)
        return !lacks_pebs_format(pmu);
    if (field_is(core->pmu, "pebs", "none"))
        return true;
    pmu->pebs = field_is(core->pmu, "pebs", "arch") ? PEBS_ARCH : PEBS_DS;
    return !lacks_pebs_format(pmu) && pmu->pebs_format == field_number(core->pmu, "pebs_format");
}

/* Without checksums, a lost or damaged `cpuid` or `msr` line shows as a difference from the `pmu` line. */
static bool has_whole_profile(const struct log *log, const struct core_type *core)
{
    struct pmu pmu;
    if (!core_enumerate(core, &pmu))
        return false;
    if (log->has_checksums)
        return !log->has_damaged_header;
    char line[PMU_LINE_LIMIT];
    struct text text = TEXT_IN(line);
    pmu_describe(&pmu, &text);
    /* With `core=`, the kernel enumerated the PMU from another row of the core table. */
    for_each_pair (pair, core->pmu && !has_field(log->options, "core") ? fields_parse(log->store, line) : nullptr)
        if (!field_is(core->pmu, pair.key, pair.value))
            return false;
    return !lacks_pebs_format(&pmu);
}

static void write_core(FILE *out, const struct core_type *core, const struct profile *profile, uint32_t index)
{
    fprintf(out, "# %s: CPUs %s, %s\nCPU %u:\n", core->name, field(core->pmu, "cpus"), field(core->cpu, "brand"),
            index);
    for (uint32_t i = 0; i < profile->leaf_count; i++) {
        const struct profile_leaf *leaf = &profile->leaves[i];
        fprintf(out, "   0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x\n", leaf->leaf, leaf->subleaf,
                leaf->value.eax, leaf->value.ebx, leaf->value.ecx, leaf->value.edx);
    }
    for (uint32_t i = 0; i < profile->msr_count; i++)
        fprintf(out, "   msr 0x%08x: 0x%016lx\n", profile->msrs[i].index, profile->msrs[i].value);
}

const struct log *last_log_with_cores(const GPtrArray *logs)
{
    uint32_t index = logs->len - 1;
    while (index > 0 && !log_at(logs, index)->cores)
        index--;
    return logs->pdata[index];
}

const char *write_profile(FILE *out, const GPtrArray *logs)
{
    const struct log *log = last_log_with_cores(logs);
    if (!g_str_equal(log_at(logs, 0)->path, log_at(logs, logs->len - 1)->path))
        return "the folder has several logs; name one of them";
    if (!log->cores)
        return log_text(log, "%s describes no CPU", log->path);
    for_each (core_type, core, log->cores)
        if (!has_whole_profile(log, core))
            return log_text(log, "%s has lost cpuid or msr lines of core type '%s'", log->path, core->name);
    /* A profile is made to be shared, so it has no serial number, UUID or host name. */
    fprintf(out, "# %s (%s): one CPU of each core type\n",
            format_machine_fields(log, (const char *const[]){"maker", "product", nullptr}), kind_names[log->kind]);
    uint32_t index = 0;
    struct pmu pmu;
    for_each (core_type, core, log->cores)
        if (core_enumerate(core, &pmu))
            write_core(out, core, &pmu.profile, index++);
    return NULL;
}
