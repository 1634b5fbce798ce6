/* Matches findings against the table of tolerances, and enforces each row's bound. */
#include "lib/tolerance.h"

#include "lib/counting.h"
#include "lib/msr.h"

static bool is_guest(const struct pmu *pmu, enum rule_id)
{
    return pmu->guest;
}

static bool is_bare_metal(const struct pmu *pmu, enum rule_id)
{
    return !pmu->guest;
}

static bool is_kvm_guest(const struct pmu *pmu, enum rule_id)
{
    return pmu->kvm;
}

static bool is_atom(const struct pmu *pmu, enum rule_id)
{
    return pmu->core->traits & CORE_ATOM;
}

static bool is_atom_guest(const struct pmu *pmu, enum rule_id rule)
{
    return is_atom(pmu, rule) && pmu->guest;
}

/* On bare metal only the workload of CTR-FAR has a far transfer. In a guest any workload can meet a VM exit. */
static bool has_transitions(const struct pmu *pmu, enum rule_id rule)
{
    return pmu->guest || rule == CTR_FAR;
}

static bool has_unread_atom_errata(const struct pmu *pmu, enum rule_id rule);

static bool may_lack_event(const struct pmu *pmu, enum rule_id)
{
    return pmu->guest || !pmu->core->known;
}

static bool is_unlisted(const struct pmu *pmu, enum rule_id)
{
    return !pmu->core->known;
}

static bool is_unlisted_before_format_4(const struct pmu *pmu, enum rule_id)
{
    return !pmu->core->known && pmu->pebs_format < 4;
}

static bool is_format_3(const struct pmu *pmu, enum rule_id)
{
    return pmu->pebs_format == 3;
}

static bool has_arch_pebs(const struct pmu *pmu, enum rule_id)
{
    return pmu->pebs == PEBS_ARCH;
}

static bool is_bare_metal_before_perfmon_v2(const struct pmu *pmu, enum rule_id)
{
    return !pmu->guest && !pmu->version;
}

/* clang-format off */
#define ARRAY(type, ...) ((const type[]){__VA_ARGS__})
#define LIST(...)        {ARRAY(uint32_t, __VA_ARGS__), COUNT_OF(ARRAY(uint32_t, __VA_ARGS__))}
#define RULES(...)       .rules = LIST(__VA_ARGS__)
#define CPUS(...)        .cpus = ARRAY(struct cpu_match, __VA_ARGS__), .cpu_count = COUNT_OF(ARRAY(struct cpu_match, __VA_ARGS__))
#define MODELS(...)      .vendor = "GenuineIntel", .family = 6, .models = LIST(__VA_ARGS__)
#define INTEL(...)       CPUS({MODELS(__VA_ARGS__)})
#define AMD(number, low, high) {"AuthenticAMD", number, .first_model = (low), .model_count = (high) - (low) + 1}
#define HYGON            {"HygonGenuine", .family = 0x18}
#define ZHAOXIN(number)  CPUS({"CentaurHauls", .family = (number)}, {"Shanghai", .family = (number)})

#define SIZE(...)     .size = {__VA_ARGS__}
#define ANY_SIZE      .size = {.unbounded = true}
#define RATE(percent) .rate_percent = (percent)
#define ANY_RATE      RATE(100)
/* For a source that says "rare" or "under certain conditions", and gives no figure */
#define RARE          RATE(6)
/* For a count that a source calls inexact: the 2% of kvm-unit-tests x86/pmu.c, and 4 events for a short loop */
#define INEXACT       SIZE(.amount = 4, .percent = 2)
/* The basis of a row that is bounded in kind alone */
#define ALWAYS        "The source sets no condition, so only the kind is bounded"

#define EXACT_COUNTS   RULES(CTR_DELTA, CTR_STRING, CTR_FAR, CTR_CPL, CTR_ABS)
#define RETIRED_COUNTS RULES(CTR_DELTA, CTR_STRING, CTR_FAR, CTR_CPL, CTR_ABS, CTR_ORDER)
#define POSITIONS      RULES(PEBS_EARLY, PEBS_SKID_MIN, PEBS_SKID_ONE, PEBS_PDIST)

#define CORE_2       0x0f, 0x16, 0x17, 0x1d
#define NEHALEM_45NM 0x1a, 0x1e, 0x1f, 0x2e
#define NEHALEM      NEHALEM_45NM, 0x25, 0x2c, 0x2f /* with Westmere */
#define SANDY_BRIDGE 0x2a, 0x2d
#define IVY_BRIDGE   0x3a, 0x3e
#define HASWELL      0x3c, 0x3f, 0x45, 0x46
#define BROADWELL    0x3d, 0x47, 0x4f, 0x56
#define SKYLAKE      0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6
#define ALDER_TO_ARROW_LAKE 0x97, 0x9a, 0xbe, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5, 0xc5, 0xc6

const struct tolerance tolerances[TOLERANCE_TOTAL] = {
#define TOLERANCE(id, result, reason, source, ...) \
    {#id, result, reason, source, "larger than tolerance " #id " allows", "more frequent than tolerance " #id " allows", __VA_ARGS__},
#include "lib/tolerances/all.def"
};
/* clang-format on */

/* Returns list->count if `value` is absent. */
static uint32_t find_index(const struct id_list *list, uint32_t value)
{
    uint32_t index = 0;
    while (index < list->count && list->values[index] != value)
        index++;
    return index;
}

static bool matches_cpu(const struct cpu_match *match, const struct pmu *pmu)
{
    uint64_t microcode = 0;
    profile_msr(&pmu->profile, MSR_MICROCODE, &microcode);
    return strcmp(match->vendor, pmu->vendor) == 0 && (!match->family || match->family == pmu->family) &&
           (!match->models.count || find_index(&match->models, pmu->model) < match->models.count) &&
           (!match->model_count || pmu->model - match->first_model < match->model_count) &&
           (!match->steppings || match->steppings & BIT(pmu->stepping)) &&
           (!match->fixed_microcode || microcode >> 32 < match->fixed_microcode);
}

static bool affects_cpu(const struct tolerance *row, const struct pmu *pmu)
{
    for (uint32_t i = 0; i < row->cpu_count; i++)
        if (matches_cpu(&row->cpus[i], pmu))
            return true;
    return !row->cpu_count;
}

/* The specification updates that list MTL013 and its like have no such erratum of the instruction event. */
static bool has_unread_atom_errata(const struct pmu *pmu, enum rule_id rule)
{
    return is_atom(pmu, rule) && has_transitions(pmu, rule) && !affects_cpu(&tolerances[TOLERANCE_MTL013], pmu);
}

static enum direction get_direction(const struct finding *finding)
{
    return finding->actual > finding->high ? EXCESS : SHORTFALL;
}

static bool matches_kind(const struct tolerance *row, const struct pmu *pmu, const struct finding *finding)
{
    return find_index(&row->rules, finding->rule) < row->rules.count &&
           (row->direction == EITHER || row->direction == get_direction(finding)) &&
           (!row->counters || (finding->counter != NO_COUNTER && row->counters & BIT(finding->counter))) &&
           (!row->field || strcmp(row->field, finding->field) == 0) && affects_cpu(row, pmu) &&
           (!row->when || row->when(pmu, finding->rule));
}

static bool is_within_size(const struct size_bound *bound, const struct finding *finding, uint64_t microcoded)
{
    /* A finding without an expected value has no size. */
    if (finding->low > finding->high)
        return false;
    uint64_t nearest = get_direction(finding) == EXCESS ? finding->high : finding->low;
    if (bound->bits)
        return !((finding->actual ^ nearest) & ~bound->bits);
    uint64_t share = nearest / 100 * bound->percent + nearest % 100 * bound->percent / 100;
    return finding_get_size(finding) <= bound->amount + share + microcoded * bound->per_microcoded;
}

/* Returns the violations of `rule` under row `id`, this one included. */
static uint64_t count_violation(struct rates *rates, enum tolerance_id id, enum rule_id rule)
{
    return ++rates->violations[id][find_index(&tolerances[id].rules, rule)];
}

static uint64_t get_allowed_violations(const struct rates *rates, enum tolerance_id id, enum rule_id rule)
{
    return TOLERANCE_BURST + (uint64_t)rates->checks[rule] * tolerances[id].rate_percent / 100;
}

static void apply_bound(struct rates *rates, struct finding *finding, enum tolerance_id id, bool within_size)
{
    const struct tolerance *row = &tolerances[id];
    bool over_rate =
        within_size && count_violation(rates, id, finding->rule) > get_allowed_violations(rates, id, finding->rule);
    bool over_bound = !within_size || over_rate;
    /* Of the rows that refuse a finding, the first names it, unless a later one refuses it for its rate alone. */
    if (!within_size && finding->over_bound)
        return;
    finding->over_rate = over_rate;
    finding->over_bound = over_bound;
    finding->why = over_rate ? row->over_rate : over_bound ? row->over_size : row->why;
    if (!over_bound)
        finding->outcome = row->outcome;
}

struct finding *finding_tolerate(struct verdict *verdict, struct finding *finding, enum tolerance_id id, uint64_t size)
{
    const struct tolerance *row = &tolerances[id];
    if (!finding || finding->outcome != OUTCOME_FAIL || !matches_kind(row, verdict->pmu, finding))
        return finding;
    bool within_size = row->size.unbounded || (row->measure ? size <= row->size.amount
                                                            : is_within_size(&row->size, finding, verdict->microcoded));
    apply_bound(&verdict->rates, finding, id, within_size);
    return finding;
}

void tolerance_apply_first(struct verdict *verdict, struct finding *finding)
{
    for (enum tolerance_id id = 0; id < TOLERANCE_TOTAL; id++)
        if (!tolerances[id].measure)
            finding_tolerate(verdict, finding, id, 0);
}

void check_retry_rate(struct verdict *verdict, enum tolerance_id id)
{
    struct rates *rates = &verdict->rates;
    uint64_t retried = count_violation(rates, id, RETRY_RATE), cases = MAX(rates->checks[RETRY_RATE], 1);
    if (retried <= get_allowed_violations(rates, id, RETRY_RATE))
        return;
    struct finding *finding = check_range(verdict, RETRY_RATE, "percent_retried", 0, tolerances[id].rate_percent,
                                          (100 * retried + cases - 1) / cases);
    finding->over_bound = finding->over_rate = true;
    finding->why = tolerances[id].over_rate;
}
