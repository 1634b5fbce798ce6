#include "kernel/suites/pebs_raw.h"

#include "lib/msr.h"
#include "lib/pebs/source.h"

#define AUXILIARY_EVENT 0x8203

/* In PEBS_ENABLE */
#define LOAD_LATENCY(counter) BIT(32 + (counter))
#define PRECISE_STORE         BIT(63)

/* The window's own few loads and stores are past by then. */
#define PERIOD 12
/* A PMI ends the run at its record, so a long workload costs nothing where the event is frequent. */
#define FIRST_EVENTS 512
#define LAST_EVENTS  4096
/* Events past the overflow within which silicon may still owe its record */
#define ARMING_EVENTS 16

bool pebs_takes_any_event(const struct pmu *pmu)
{
    return pmu->pebs == PEBS_ARCH || pmu->pebs_baseline || pmu->core->traits & CORE_NON_PRECISE;
}

/* A hypervisor need not offer the MSR, and a part that borrows its row need not have it. */
static bool write_extra(struct run *run, uint32_t index, uint64_t value)
{
    uint64_t held;
    if (!run->pmu->guest && run->options->core == NULL) {
        msr_set(index, value);
        return true;
    }
    if (msr_try_write(index, value) && msr_try_read(index, &held) && held == value)
        return true;
    case_skip(run, "the MSR that the event needs is not offered");
    return false;
}

bool event_prepare(struct run *run, uint16_t code, uint64_t latency_threshold)
{
    if (memory_event_of(run->pmu->core, code) == MEMORY_LOAD_LATENCY)
        return write_extra(run, MSR_PEBS_LD_LAT, latency_threshold);
    for (uint32_t i = 0; i < EXTRA_REGISTERS; i++) {
        struct extra_register extra = extra_register_at(run->pmu, i);
        if (extra.event && extra.event == code)
            return write_extra(run, extra.msr, extra.usual);
    }
    return true;
}

static struct pebs_event event_of(const struct pmu *pmu, uint32_t counter, uint16_t code)
{
    enum event_kind kind = event_kind_of(pmu->core, code);
    if (is_fixed(counter))
        return pebs_usual_event(pmu, counter);
    if (kind < EVENT_KINDS && pebs_event_kinds(pmu, counter) & BIT(kind))
        return pebs_event(pmu, counter, kind);
    enum memory_event memory = memory_event_of(pmu->core, code);
    uint32_t causes = memory == MEMORY_LOAD_LATENCY ? IS_LOAD : memory == MEMORY_STORE_LATENCY ? IS_STORE : 0;
    return (struct pebs_event){code, code == CYCLES_EVENT && pebs_takes_any_event(pmu) ? NON_PRECISE : OCCASIONAL,
                               causes};
}

static void add_companions(struct pebs_plan *plan, const struct pmu *pmu, uint32_t counter, uint16_t code)
{
    enum memory_event memory = memory_event_of(pmu->core, code);
    uint32_t traits = pmu->core->traits;
    if (memory == MEMORY_STORE_LATENCY && traits & CORE_PRECISE_STORE)
        plan->extra_enable = PRECISE_STORE;
    if (memory == MEMORY_LOAD_LATENCY && traits & CORE_LATENCY_ENABLE)
        plan->extra_enable = LOAD_LATENCY(counter);
    uint32_t spare = next_bit(allowed_counters(pmu, AUXILIARY_EVENT) & ~plan->sampling, 0);
    if (memory == MEMORY_LOAD_LATENCY && traits & CORE_LATENCY_AUX && spare != NO_COUNTER) {
        plan->counting |= BIT(spare);
        plan->counters[spare] = (struct pebs_counter){{AUXILIARY_EVENT, OCCASIONAL, 0}, EVTSEL_OS | EVTSEL_USR, 0, 0};
    }
}

void pebs_raw_plan(struct run *run, struct pebs_case *test, uint32_t counter, uint16_t code, uint32_t groups)
{
    const struct pmu *pmu = run->pmu;
    struct pebs_event event = event_of(pmu, counter, code);
    pebs_case_init(test, pmu, groups);
    pebs_case_expect(run, test, counter, event, pebs_short_period(pmu, PERIOD));
    if (event.precision == OCCASIONAL)
        test->events = run->attempt < RECORD_RETRIES ? FIRST_EVENTS : LAST_EVENTS;
    add_companions(&test->plan, pmu, counter, code);
    pebs_case_stop_at_first(test, pmu);
}

/* Why a counter that overflowed may rightly have no record, or NULL. */
static const char *excuse_for(const struct pmu *pmu, const struct pebs_case *test, uint32_t counter)
{
    if (!test->plan.counters[counter].event.causes && !pebs_takes_any_event(pmu))
        return "the event gave no record, and this core samples only precise ones";
    return test->result->finals[counter] < ARMING_EVENTS ? "too few events followed the overflow" : NULL;
}

bool pebs_raw_run(struct run *run, struct pebs_case *test)
{
    uint32_t counter = pebs_plan_get_first_counter(&test->plan);
    if (!pebs_case_run(run, test))
        return false;
    struct pebs_event event = test->plan.counters[counter].event;
    for (uint32_t i = 0; event.precision == OCCASIONAL && i < run->verdict.count; i++) {
        struct finding *finding = &run->verdict.findings[i];
        const char *excuse = finding->rule == PEBS_NONPRECISE ? excuse_for(run->pmu, test, counter) : NULL;
        if (excuse) {
            finding->outcome = OUTCOME_PASS;
            case_skip(run, excuse);
        } else if (finding->rule == PEBS_NONPRECISE && event.causes) {
            finding->rule = PEBS_LIVE;
        }
    }
    return true;
}
