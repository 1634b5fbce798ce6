/* The errata of PEBS excuse their own symptom on their own parts, and nothing beside it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/verdict.h"

#define EXPECTED 5
#define LESS     4
#define MORE     6

static const struct example {
    uint32_t model, counter;
    enum rule_id rule;
    enum outcome outcome;
    const char *field;
    uint64_t actual;
} examples[] = {
    {0x3a, 0, PEBS_SHADOW, OUTCOME_KNOWN, "rip", MORE},
    {0x6a, 0, PEBS_SHADOW, OUTCOME_FAIL, "rip", MORE},
    {0xaa, 0, PEBS_EARLY, OUTCOME_FAIL, "event", LESS},
    {0x3d, 1, PEBS_COUNT_MAX, OUTCOME_KNOWN, "records", MORE},
    {0x3d, 0, PEBS_COUNT_MAX, OUTCOME_FAIL, "records", MORE},
    {0x3e, 0, PEBS_OVF_CLEAR, OUTCOME_KNOWN, "status", MORE},
    {0x3e, 0, PEBS_OVF_CLEAR, OUTCOME_FAIL, "status", LESS},
    {0x5e, 0, PEBS_COUNTS, OUTCOME_KNOWN, "value", LESS},
    {0x5e, 0, PEBS_COUNTS, OUTCOME_FAIL, "value", MORE},
    {0x1e, 0, PEBS_SKID_MIN, OUTCOME_KNOWN, "event", LESS},
    {0x1a, 3, PEBS_LAT_ADDRESS, OUTCOME_KNOWN, "data_address", MORE},
    {0x25, 3, PEBS_LAT_ADDRESS, OUTCOME_FAIL, "data_address", MORE},
    {0x9e, 3, PEBS_LAT_LIVE, OUTCOME_KNOWN, "loads", LESS},
    {0x9e, 3, PEBS_LAT_LIVE, OUTCOME_FAIL, "stores", LESS},
    {0x37, NO_COUNTER, EXTRA_MSR, OUTCOME_NOTE, "offcore0", MORE},
    {0x5c, NO_COUNTER, EXTRA_MSR, OUTCOME_FAIL, "offcore0", MORE},
};

static void each_symptom_has_its_outcome(void **state)
{
    (void)state;
    for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++) {
        struct pmu pmu = {.vendor = "GenuineIntel", .family = 6, .model = example->model};
        pmu.core = core_find(pmu.vendor, pmu.family, pmu.model, 0);
        struct verdict verdict = {.pmu = &pmu, .counter = example->counter};
        enum outcome outcome = check_equal(&verdict, example->rule, example->field, EXPECTED, example->actual)->outcome;
        if (outcome != example->outcome)
            fail_msg("example %td has outcome %d", example - examples, outcome);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_symptom_has_its_outcome)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
