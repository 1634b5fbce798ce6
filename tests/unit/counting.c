/* Event tables, the judging of counts, and the errata that excuse them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/counting.h"
#include "lib/msr.h"

#define INTEL "GenuineIntel"
#define AMD   "AuthenticAMD"

static struct pmu part(const char *vendor, uint32_t family, uint32_t model)
{
    bool amd = !strcmp(vendor, AMD);
    struct pmu pmu = {
        .kind = amd ? PMU_AMD : PMU_INTEL,
        .family = family,
        .model = model,
        .core = core_find(vendor, family, model, 0),
        .counters = amd ? 0x3f : 0x70000000f,
        .events = amd ? 0 : 0x7f,
    };
    memcpy(pmu.vendor, vendor, strlen(vendor));
    return pmu;
}

static void events_follow_cpuid_and_the_vendor(void **state)
{
    struct pmu intel = part(INTEL, 6, 0x6a), bulldozer = part(AMD, 0x15, 1), zhaoxin = part("Shanghai", 7, 0x3b);
    (void)state;

    assert_int_equal(event_counters(&intel, ARCH_INSTRUCTIONS), 0x10000000f);
    assert_int_equal(steadiest_event(&intel, FIXED(2)), ARCH_REFERENCE_CYCLES);
    intel.events &= ~BIT(ARCH_INSTRUCTIONS);
    assert_int_equal(event_counters(&intel, ARCH_INSTRUCTIONS), BIT(FIXED(0)));
    assert_int_equal(steadiest_event(&intel, 0), ARCH_BRANCHES);
    intel.events = 0;
    assert_int_equal(steadiest_event(&intel, 0), NO_EVENT);

    assert_int_equal(event_code(&bulldozer, ARCH_BRANCHES), 0xc2);
    assert_int_equal(event_counters(&bulldozer, ARCH_CYCLES), 0x7);
    assert_int_equal(event_code(&zhaoxin, ARCH_CYCLES), 0x82);
    assert_int_equal(event_code(&zhaoxin, ARCH_BRANCHES), 0);
}

/* The outcome for a loop of `events` more events, whose longer run counted `error` too many. */
static enum outcome judged(const struct pmu *pmu, enum arch_event event, uint64_t events, int64_t error, bool retried)
{
    struct verdict verdict = {.pmu = pmu};
    struct counts counts = {{3014, 14}, 14 + events + (uint64_t)error, 10, 10 + events, 0};

    assert_int_equal(counts_judge(&verdict, CTR_DELTA, event, &counts) != nullptr, retried);
    assert_true(verdict.checks > 0);
    return verdict.count ? verdict.findings[0].outcome : OUTCOME_PASS;
}

static void intel_is_exact_and_only_an_excess_is_retried(void **state)
{
    struct pmu pmu = part(INTEL, 6, 0x6a);
    (void)state;
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100000, 0, false), OUTCOME_PASS);
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100000, 1, true), OUTCOME_FAIL);
    assert_int_equal(judged(&pmu, ARCH_BRANCHES, 100000, -1, false), OUTCOME_FAIL);
}

static void amd_has_bounds(void **state)
{
    struct pmu pmu = part(AMD, 0x19, 0x11);
    (void)state;
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100000, 0, false), OUTCOME_PASS);
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100000, 2000, false), OUTCOME_NOTE);
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100000, 2001, true), OUTCOME_FAIL);
    assert_int_equal(judged(&pmu, ARCH_BRANCHES, 100000, 10000, false), OUTCOME_NOTE);
    assert_int_equal(judged(&pmu, ARCH_BRANCHES, 100000, 10001, true), OUTCOME_FAIL);
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100, 26, false), OUTCOME_NOTE);
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100, 27, true), OUTCOME_FAIL);
    assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100000, -5, false), OUTCOME_FAIL);
}

static void errata_excuse_one_direction_on_their_own_parts(void **state)
{
    struct pmu milan = part(AMD, 0x19, 0x01), tremont = part(INTEL, 6, 0x86), clearwater = part(INTEL, 6, 0xdd);
    (void)state;
    assert_int_equal(judged(&milan, ARCH_INSTRUCTIONS, 100000, 5000, false), OUTCOME_KNOWN);
    assert_int_equal(judged(&milan, ARCH_INSTRUCTIONS, 100000, -5, false), OUTCOME_FAIL);

    assert_int_equal(judged(&tremont, ARCH_INSTRUCTIONS, 100, 1, true), OUTCOME_FAIL);
    tremont.guest = clearwater.guest = true;
    assert_int_equal(judged(&tremont, ARCH_BRANCHES, 100, 1, false), OUTCOME_KNOWN);
    assert_int_equal(judged(&tremont, ARCH_BRANCHES, 100, -1, false), OUTCOME_FAIL);
    assert_int_equal(judged(&clearwater, ARCH_INSTRUCTIONS, 100, 1, false), OUTCOME_KNOWN);
    assert_int_not_equal(judged(&clearwater, ARCH_BRANCHES, 100, 1, false), OUTCOME_KNOWN);
}

static void recent_e_cores_add_only_branches_and_only_in_guests(void **)
{
    static const struct {
        uint32_t model, hybrid_id;
    } cpus[] = {{0xb7, 0x20000001}, {0xaa, 0x20000002}, {0xc5, 0x20000002}, {0xc6, 0x20000003}};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        struct pmu pmu = part(INTEL, 6, cpus[i].model);
        pmu.core = core_find(INTEL, 6, cpus[i].model, cpus[i].hybrid_id);
        assert_int_equal(judged(&pmu, ARCH_BRANCHES, 100, 1, true), OUTCOME_FAIL);
        assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100, -1, false), OUTCOME_FAIL);
        pmu.guest = true;
        assert_int_equal(judged(&pmu, ARCH_BRANCHES, 100, 1, false), OUTCOME_KNOWN);
        assert_int_equal(judged(&pmu, ARCH_BRANCHES, 100, -1, false), OUTCOME_FAIL);
        assert_int_equal(judged(&pmu, ARCH_INSTRUCTIONS, 100, 1, true), OUTCOME_FAIL);
    }
}

static void no_erratum_excuses_a_dead_counter(void **state)
{
    struct pmu haswell = part(INTEL, 6, 0x3f);
    (void)state;
    assert_int_equal(judged(&haswell, ARCH_INSTRUCTIONS, 100, -1, false), OUTCOME_KNOWN);
    assert_int_equal(judged(&haswell, ARCH_INSTRUCTIONS, 48, -36, false), OUTCOME_FAIL);
    assert_int_equal(judged(&haswell, ARCH_INSTRUCTIONS, 100, -113, false), OUTCOME_FAIL);
    assert_int_equal(judged(&haswell, ARCH_INSTRUCTIONS, 100, -114, false), OUTCOME_FAIL);
}

static enum outcome outcome_of(const struct pmu *pmu, enum rule_id rule, uint32_t counter, uint64_t actual)
{
    struct verdict verdict = {.pmu = pmu, .counter = counter};
    return check_equal(&verdict, rule, "count", 0, actual)->outcome;
}

static void errata_keep_to_their_counter_and_size(void **state)
{
    struct pmu haswell = part(INTEL, 6, 0x3c), broadwell = part(INTEL, 6, 0x4f);
    (void)state;
    assert_int_equal(outcome_of(&haswell, CTR_GATE, FIXED(0), 32), OUTCOME_KNOWN);
    assert_int_equal(outcome_of(&haswell, CTR_GATE, FIXED(0), 33), OUTCOME_FAIL);
    assert_int_equal(outcome_of(&haswell, CTR_GATE, FIXED(1), 32), OUTCOME_FAIL);
    assert_int_equal(outcome_of(&haswell, CTR_GATE, NO_COUNTER, 32), OUTCOME_FAIL);
    assert_int_equal(outcome_of(&broadwell, CTR_USER, 4, 1), OUTCOME_KNOWN);
    assert_int_equal(outcome_of(&broadwell, CTR_USER, 3, 1), OUTCOME_FAIL);
}

/* Each finding is an excess. The first part has the erratum, and the second does not. */
static void errata_end_with_their_generation(void **state)
{
    static const struct {
        enum rule_id rule;
        const char *field;
        uint32_t counter, affected, spared;
    } rows[] = {
        {CTR_DELTA, "branches", 0, 0x17, 0x2a},      {CTR_LIVE, "reference-cycles", 0, 0x1a, 0x25},
        {CTR_MISSES, "mispredicts", 0, 0x1a, 0x25},  {CTR_DELTA, "instructions", 0, 0x3e, 0x55},
        {CTR_STRING, "instructions", 0, 0x55, 0x6a}, {CTR_CPL, "instructions", 0, 0x9e, 0x6a},
        {ENUM_MSR, "control", 4, 0x3a, 0x3c},        {PMI_RAISE, "pmis", FIXED(2), 0x3a, 0x3c},
        {PMI_REPEAT, "pmis", 0, 0x4f, 0x55},         {FRZ_PMI, "count", 7, 0x55, 0x6a},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct pmu affected = part(INTEL, 6, rows[i].affected), spared = part(INTEL, 6, rows[i].spared);
        struct verdict verdict = {.pmu = &affected, .counter = rows[i].counter, .microcoded = 1};
        assert_int_equal(check_equal(&verdict, rows[i].rule, rows[i].field, 0, 1)->outcome, OUTCOME_KNOWN);
        verdict.pmu = &spared;
        assert_int_equal(check_equal(&verdict, rows[i].rule, rows[i].field, 0, 1)->outcome, OUTCOME_FAIL);
    }
}

static void errata_keep_to_their_stepping_and_microcode(void **state)
{
    struct pmu goldmont = part(INTEL, 6, 0x5c);
    (void)state;
    goldmont.stepping = 9;
    profile_set_msr(&goldmont.profile, MSR_MICROCODE, 0x2dULL << 32);
    assert_int_equal(outcome_of(&goldmont, FRZ_PMI, 0, 1), OUTCOME_KNOWN);
    goldmont.stepping = 10;
    assert_int_equal(outcome_of(&goldmont, FRZ_PMI, 0, 1), OUTCOME_FAIL);
    goldmont.stepping = 9;
    profile_set_msr(&goldmont.profile, MSR_MICROCODE, 0x2eULL << 32);
    assert_int_equal(outcome_of(&goldmont, FRZ_PMI, 0, 1), OUTCOME_FAIL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_follow_cpuid_and_the_vendor),
        cmocka_unit_test(intel_is_exact_and_only_an_excess_is_retried),
        cmocka_unit_test(amd_has_bounds),
        cmocka_unit_test(errata_excuse_one_direction_on_their_own_parts),
        cmocka_unit_test(recent_e_cores_add_only_branches_and_only_in_guests),
        cmocka_unit_test(no_erratum_excuses_a_dead_counter),
        cmocka_unit_test(errata_keep_to_their_counter_and_size),
        cmocka_unit_test(errata_end_with_their_generation),
        cmocka_unit_test(errata_keep_to_their_stepping_and_microcode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
