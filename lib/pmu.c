/* Reads a profile as SDM 21.2 and APM vol 2 13.2.2 say, and as Linux does where CPUID misleads. */
#include "lib/counter_msr.h"
#include "lib/pmu_cpuid.h"

#define FIRST_IBS_CAPS 0x7 /* of a part that does not list them */
#define GOLDEN_COVE_ID 0x40000001

/* Copies the text that registers spell, without the spaces around it and with nothing unprintable. */
static void spell(char *text, const uint32_t *words, size_t size)
{
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t letter = (uint8_t)(words[i / 4] >> 8 * (i % 4));
        if (!letter)
            break;
        if (length || letter != ' ')
            text[length++] = (char)(letter >= ' ' && letter <= '~' ? letter : '?');
    }
    while (length && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
}

static bool has_kvm_signature(const struct pmu *pmu, uint32_t base_leaf)
{
    struct cpuid signature = leaf(pmu, base_leaf, 0);
    return !memcmp((const uint32_t[]){signature.ebx, signature.ecx, signature.edx}, "KVMKVMKVM\0\0", 12);
}

static void identify(struct pmu *pmu)
{
    struct cpuid vendor = leaf(pmu, 0, 0), host = leaf(pmu, 0x40000000, 0), basic = leaf(pmu, 1, 0);
    uint32_t brand[12];
    for (uint32_t i = 0; i < 3; i++) {
        struct cpuid part = leaf(pmu, 0x80000002 + i, 0);
        memcpy(brand + 4 * i, &part, sizeof(part));
    }
    spell(pmu->brand, brand, sizeof(brand));
    spell(pmu->vendor, (const uint32_t[]){vendor.ebx, vendor.edx, vendor.ecx}, 12);
    spell(pmu->hypervisor, (const uint32_t[]){host.ebx, host.ecx, host.edx}, 12);
    pmu->guest = basic.ecx & CPUID_1_ECX_HYPERVISOR;
    pmu->kvm = pmu->guest && (has_kvm_signature(pmu, 0x40000000) || has_kvm_signature(pmu, 0x40000100));
    if (!pmu->guest)
        memcpy(pmu->hypervisor, "none", sizeof("none"));
    else if (!pmu->hypervisor[0])
        memcpy(pmu->hypervisor, "unnamed", sizeof("unnamed"));

    uint64_t family = bits_of(basic.eax, 11, 8);
    pmu->family = (uint32_t)(family + (family == 0xf ? bits_of(basic.eax, 27, 20) : 0));
    pmu->model = (uint32_t)(bits_of(basic.eax, 7, 4) | (family >= 6 ? bits_of(basic.eax, 19, 16) << 4 : 0));
    pmu->stepping = basic.eax & 0xf;
    pmu->hybrid_id = leaf(pmu, 0x1a, 0).eax;
}

static void enumerate_amd(struct pmu *pmu)
{
    struct cpuid extended = leaf(pmu, 0x80000001, 0), perfmon = leaf(pmu, 0x80000022, 0);
    uint32_t caps = leaf(pmu, 0x8000001b, 0).eax;
    pmu->kind = PMU_AMD;
    pmu->amd_extended = extended.ecx & AMD_1_ECX_SIX_COUNTERS;
    pmu->version = perfmon.eax & AMD_22_EAX_PERFMON_V2 ? 2 : 0;
    if (pmu->version)
        pmu->counters = low_bits(perfmon.ebx & 0xf);
    else
        pmu->counters = low_bits(pmu->amd_extended ? AMD_EXTENDED_COUNTERS : AMD_LEGACY_COUNTERS);
    pmu->common_counters = pmu->counters;
    pmu->gp_width = 48;
    pmu->select_options = AMD_EVENT_HIGH;
    pmu->freeze_on_pmi = pmu->version && perfmon.eax & AMD_22_EAX_FREEZE;
    pmu->amd_precise_retire = leaf(pmu, 0x80000021, 0).eax & AMD_21_EAX_PRECISE_RETIRE;
    pmu->no_pebs = "AMD has no PEBS";
    if (extended.ecx & AMD_1_ECX_IBS)
        pmu->ibs_caps = caps & AMD_1B_EAX_VALID ? caps : FIRST_IBS_CAPS;
}

static void enumerate_counters(struct pmu *pmu)
{
    struct cpuid base = leaf(pmu, 0xa, 0);
    uint32_t general = (uint32_t)bits_of(base.eax, 15, 8), fixed = pmu->version >= 2 ? base.edx & 0x1f : 0;
    pmu->gp_width = (uint32_t)bits_of(base.eax, 23, 16);
    pmu->fixed_width = (uint32_t)bits_of(base.edx, 12, 5);
    if (pmu->version == 2 && !fixed && !pmu->guest && !strcmp(pmu->core->name, "core2")) {
        /* Early Core 2 parts leave EDX empty. */
        fixed = 3;
        pmu->fixed_width = pmu->gp_width;
    }
    pmu->counters = counter_set(low_bits(general), low_bits(fixed) | (pmu->version >= 5 ? base.ecx : 0));
    pmu->common_counters = pmu->counters;
    pmu->events = (uint32_t)(~base.ebx & low_bits(MIN(base.eax >> 24, ARCH_EVENT_COUNT)));

    /* Alder and Raptor Lake give the E-cores' counters on every core, and have no leaf 0x23 to correct it. */
    bool hybrid = leaf(pmu, 7, 0).edx & CPUID_7_EDX_HYBRID && !pmu->guest;
    if (hybrid && pmu->hybrid_id == GOLDEN_COVE_ID && general <= 6 && fixed <= 3)
        pmu->counters = counter_set(low_bits(general + 2), low_bits(fixed + 1));
}

static void enumerate_true_view(struct pmu *pmu)
{
    struct cpuid more;
    if (extended_leaf(pmu, SUBLEAF_COUNTERS, &more))
        pmu->counters = counter_set(more.eax, more.ebx);
    if (extended_leaf(pmu, SUBLEAF_RELOAD, &more)) {
        pmu->reloadable = counter_set(more.eax, more.ebx);
        pmu->reload_causes = counter_set(more.ecx, more.edx);
    }
    if (extended_leaf(pmu, SUBLEAF_EVENTS, &more))
        pmu->events = (uint32_t)(more.eax & low_bits(ARCH_EVENT_COUNT));
}

/* The SDM promises AnyThread to cores with sibling threads, and says that Atoms ignore it. KVM refuses it. */
static uint64_t intel_select_options(const struct pmu *pmu)
{
    uint32_t offered = pmu->version >= 6 ? leaf(pmu, 0x23, 0).ebx : 0;
    uint64_t bits = pmu->pebs_baseline ? EVTSEL_ADAPTIVE : 0;
    bool big_core = pmu->core->known && !(pmu->core->traits & CORE_ATOM);

    if (pmu->version >= 3 && big_core && !pmu->guest && !(leaf(pmu, 0xa, 0).edx & CPUID_A_EDX_NO_ANY_THREAD))
        bits |= EVTSEL_ANY_THREAD;
    if (offered & CPUID_23_EBX_UMASK2)
        bits |= EVTSEL_UMASK2;
    if (offered & CPUID_23_EBX_EQUAL)
        bits |= EVTSEL_EQUAL;
    return bits;
}

static void enumerate_controls(struct pmu *pmu)
{
    uint32_t tsx = leaf(pmu, 7, 0).edx;
    pmu->select_options = intel_select_options(pmu);
    pmu->full_width_writes = pmu->capabilities & CAP_FULL_WIDTH;
    pmu->freeze_in_smm = pmu->capabilities & CAP_FREEZE_SMM;
    /* KVM refuses the DEBUGCTL bit, and no source gives it to Zhaoxin. */
    pmu->freeze_on_pmi = pmu->version >= 2 && has_capabilities(pmu) && !pmu->guest && !is_zhaoxin(pmu);
    pmu->tsx_takes_counter = tsx & CPUID_7_EDX_TSX_FORCE_ABORT && !(tsx & CPUID_7_EDX_RTM_ALWAYS_ABORT);
    pmu->metrics = pmu->counters & BIT(FIXED(3)) &&
                   (pmu->capabilities & CAP_METRICS || (pmu->core->traits & CORE_METRICS && !pmu->guest));
}

static void enumerate_intel(struct pmu *pmu)
{
    pmu->version = leaf(pmu, 0xa, 0).eax & 0xff;
    if (pmu->version)
        enumerate_counters(pmu);
    if (pmu->version >= 5)
        enumerate_true_view(pmu);
    if (!pmu->counters)
        return;
    pmu->kind = PMU_INTEL;
    if (has_capabilities(pmu))
        profile_msr(&pmu->profile, MSR_PERF_CAPABILITIES, &pmu->capabilities);
    enumerate_pebs(pmu);
    enumerate_controls(pmu);
}

bool is_zhaoxin(const struct pmu *pmu)
{
    return !strcmp(pmu->vendor, "CentaurHauls") || !strcmp(pmu->vendor, "Shanghai");
}

static bool is_amd(const struct pmu *pmu)
{
    return !strcmp(pmu->vendor, "AuthenticAMD") || !strcmp(pmu->vendor, "HygonGenuine");
}

void pmu_enumerate(struct pmu *pmu, const struct profile *profile, const struct core *borrowed)
{
    *pmu = (struct pmu){.profile = *profile};
    identify(pmu);
    pmu->core = borrowed ? borrowed : core_find(pmu->vendor, pmu->family, pmu->model, pmu->hybrid_id);
    if (is_amd(pmu))
        enumerate_amd(pmu);
    else
        enumerate_intel(pmu);
    if (!pmu->counters)
        pmu_disown(pmu, pmu->guest ? "the hypervisor offers no PMU" : "CPUID shows no PMU");
}

void pmu_disown(struct pmu *pmu, const char *reason)
{
    pmu->kind = PMU_NONE;
    pmu->absent = pmu->no_pebs = reason;
    pmu->counters = pmu->common_counters = 0;
    pmu->ibs_caps = 0;
}

bool pmu_same_type(const struct pmu *a, const struct pmu *b)
{
    return !strcmp(a->vendor, b->vendor) && a->family == b->family && a->model == b->model &&
           a->stepping == b->stepping && a->hybrid_id == b->hybrid_id && a->guest == b->guest &&
           a->version == b->version && a->counters == b->counters && a->events == b->events &&
           a->capabilities == b->capabilities && a->pebs_counters == b->pebs_counters &&
           a->pebs_counters_group == b->pebs_counters_group && a->arch_pebs_groups == b->arch_pebs_groups &&
           a->lbr_depths == b->lbr_depths && a->ibs_caps == b->ibs_caps;
}

static void describe_number(struct text *text, const char *key, bool applies, uint32_t value)
{
    if (applies)
        text_add(text, " %s=%u", key, value);
    else
        text_add(text, " %s=-", key);
}

void pmu_describe(const struct pmu *pmu, struct text *text)
{
    static const char *const pebs_names[] = {"none", "ds", "arch"};
    text_add(text, "vendor=%s family=0x%x model=0x%x pmu_version=%u gp_mask=0x%x", pmu->vendor, pmu->family, pmu->model,
             pmu->version, (uint32_t)pmu->counters);
    describe_number(text, "gp_width", pmu->counters & GP_COUNTERS, pmu->gp_width);
    text_add(text, " fixed_mask=0x%x", (uint32_t)(pmu->counters >> FIXED(0)));
    describe_number(text, "fixed_width", pmu->counters & FIXED_COUNTERS, pmu->fixed_width);
    text_add(text, " pebs=%s", pebs_names[pmu->pebs]);
    describe_number(text, "pebs_format", pmu->pebs != PEBS_NONE, pmu->pebs_format);
    describe_number(text, "pebs_baseline", pmu->pebs == PEBS_DS, pmu->pebs_baseline);
    if (is_amd(pmu))
        text_add(text, " ibs_caps=0x%x", pmu->ibs_caps);
    else
        text_add(text, " ibs_caps=-");
}

const char *counter_name(uint32_t counter)
{
    static const char names[COUNTER_SLOTS][8] = {
        "gp0",    "gp1",    "gp2",     "gp3",     "gp4",     "gp5",     "gp6",     "gp7",     "gp8",    "gp9",
        "gp10",   "gp11",   "gp12",    "gp13",    "gp14",    "gp15",    "gp16",    "gp17",    "gp18",   "gp19",
        "gp20",   "gp21",   "gp22",    "gp23",    "gp24",    "gp25",    "gp26",    "gp27",    "gp28",   "gp29",
        "gp30",   "gp31",   "fixed0",  "fixed1",  "fixed2",  "fixed3",  "fixed4",  "fixed5",  "fixed6", "fixed7",
        "fixed8", "fixed9", "fixed10", "fixed11", "fixed12", "fixed13", "fixed14", "fixed15",
    };
    return counter < COUNTER_SLOTS ? names[counter] : "none";
}
