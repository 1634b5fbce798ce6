/* Suites whose cases miscount in their first attempt only, with and without a disturbance that explains it. */
#include "kernel/pmu/counters.h"
#include "kernel/suite.h"

constexpr uint64_t TRUE_COUNT = 1000;

struct scenario {
    uint32_t case_count, miscount_interval;
    uint64_t excess;
    bool sends_nmi;

    const uint64_t *case_index;
    bool is_retry;
};

static void run_case(struct run *run, void *context)
{
    struct scenario *scenario = context;
    const bool miscounts = !scenario->is_retry && *scenario->case_index % scenario->miscount_interval == 0;
    scenario->is_retry = miscounts;
    if (miscounts && scenario->sends_nmi) {
        const uint32_t nmi_count = this_cpu()->foreign_nmis;
        apic_send_nmi(this_cpu()->apic_id);
        while (this_cpu()->foreign_nmis == nmi_count)
            continue;
    }
    check_equal(&run->verdict, CTR_DELTA, "instructions", TRUE_COUNT, TRUE_COUNT + (miscounts ? scenario->excess : 0));
}

static void run_scenario(struct run *run, struct scenario scenario)
{
    uint64_t indexes[AXIS_VALUES];
    for (uint32_t i = 0; i < scenario.case_count; i++)
        indexes[i] = i;
    struct grid grid = {.name = "miscount"};
    scenario.case_index = grid_numbers(&grid, "index", AXIS_DECIMAL, indexes, scenario.case_count);
    run_grid(run, &grid, run_case, &scenario);
}

static void run_rare(struct run *run)
{
    run_scenario(run, (struct scenario){.case_count = 64, .miscount_interval = 16, .excess = 200, .sends_nmi = true});
}

static void run_frequent(struct run *run)
{
    run_scenario(run, (struct scenario){.case_count = 64, .miscount_interval = 1, .excess = 200, .sends_nmi = true});
}

static void run_gross(struct run *run)
{
    run_scenario(run, (struct scenario){.case_count = 1, .miscount_interval = 1, .excess = 100'000, .sends_nmi = true});
}

/* For an Intel machine that takes SMIs while a counter runs, and at no other time. */
static void run_counter(struct run *run, void *)
{
    counters_select(run->pmu, BIT(0), EVTSEL_COUNTING | 0xc0);
    counters_enable(run->pmu, BIT(0));
    for (uint32_t i = 0; i < 100; i++)
        __builtin_ia32_pause();
    counters_enable(run->pmu, 0);
    counters_select(run->pmu, 0, 0);
    case_drop(run);
}

static void run_after_smi(struct run *run)
{
    run_grid(run, &(struct grid){.name = "counter"}, run_counter, nullptr);
    run_scenario(run, (struct scenario){.case_count = 1, .miscount_interval = 1, .excess = 200});
}

SUITE(disturbed_rare) = {.name = "disturbed.rare", .summary = "A few NMIs add a little", .run = run_rare};
SUITE(disturbed_frequent) = {.name = "disturbed.frequent", .summary = "Many NMIs add a little", .run = run_frequent};
SUITE(disturbed_gross) = {.name = "disturbed.gross", .summary = "One NMI adds too much", .run = run_gross};
SUITE(disturbed_earlier) = {.name = "disturbed.earlier", .summary = "SMIs precede a miscount", .run = run_after_smi};
