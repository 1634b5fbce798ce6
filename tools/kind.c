#include "tools/kind.h"

#include "tools/profile.h"

#define MODEL_BRAND "pmutest model"

/* The `cpuid` line repeats the brand and the hypervisor bit, which reveals damage in a log without checksums too. */
static enum log_kind detect_core_kind(const struct core_type *core)
{
    struct pmu pmu = {};
    bool has_cpuid = core_enumerate(core, &pmu);
    const char *brand = field(core->cpu, "brand");
    if (starts_with(brand, MODEL_BRAND) || starts_with(pmu.brand, MODEL_BRAND))
        return KIND_MODEL;
    if (!has_field(core->cpu, "brand") || (*pmu.brand && !g_str_equal(pmu.brand, brand)))
        return KIND_UNKNOWN;
    return has_cpuid && !pmu.guest ? KIND_SILICON : KIND_GUEST;
}

enum log_kind detect_log_kind(const struct log *log)
{
    uint64_t core_kinds = 0;
    for_each (core_type, core, log->cores)
        core_kinds |= BIT(detect_core_kind(core));
    if (core_kinds & BIT(KIND_MODEL))
        return log->host ? KIND_MODEL_GUEST : KIND_MODEL;
    if (!(core_kinds & ~BIT(KIND_UNKNOWN)) || !has_field(log->header, "hypervisor"))
        return KIND_UNKNOWN;
    if (!field_is(log->header, "hypervisor", "none") || log->host)
        return KIND_GUEST;
    /* QEMU can hide the hypervisor bit, and the model does. */
    bool is_in_doubt = log->has_damaged_header || field_is(log->machine, "maker", "QEMU");
    return core_kinds == BIT(KIND_SILICON) && !is_in_doubt ? KIND_SILICON : KIND_UNKNOWN;
}
