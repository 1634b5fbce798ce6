/*
 * Compares the tables of lib/cores.c and lib/pebs/constraints.c with one of Intel's event lists, and prints each
 * difference. The arguments are the CPU's family, model and CPUID leaf 0x1A EAX. Each line of the standard input is an
 * event of the list, as "CODE COUNTERS PEBS_COUNTERS NAME" with masks of general counters.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/pebs/constraints.h"

/* By event code: the counters that any variant of the event allows. */
static struct listed_event {
    uint64_t counters, pebs_counters;
} listed[UINT16_MAX + 1];

static uint32_t difference_count;

static void report_extra_counters(const char *kind, uint32_t code, uint64_t table, uint64_t list)
{
    if (table & ~list) {
        printf("event 0x%04x: the table allows %s 0x%lx, the list 0x%lx\n", code, kind, table, list);
        difference_count++;
    }
}

/* Sets `*taken_listed` if the list has the event of all taken near branches. Returns all counters of the list. */
static uint64_t read_list(bool *taken_listed)
{
    uint64_t all = 0;
    char line[512];
    while (fgets(line, sizeof(line), stdin)) {
        char *rest = line;
        struct listed_event *event = &listed[(uint16_t)strtoul(rest, &rest, 0)];
        event->counters |= strtoul(rest, &rest, 0);
        event->pebs_counters |= strtoul(rest, &rest, 0);
        *taken_listed |= strcmp(rest, " BR_INST_RETIRED.NEAR_TAKEN\n") == 0;
        all |= event->counters;
    }
    return all;
}

static void compare_core_event(const struct pmu *pmu, struct precise_event event)
{
    if (event.code)
        report_extra_counters("suites to sample on", event.code, event.counters & pmu->counters,
                              listed[event.code].pebs_counters);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: event_limits FAMILY MODEL HYBRID_ID <EVENTS");
    bool taken_listed = false;
    uint64_t counters = read_list(&taken_listed);
    const struct core *core = core_find("GenuineIntel", strtoul(argv[1], nullptr, 0), strtoul(argv[2], nullptr, 0),
                                        strtoul(argv[3], nullptr, 0));
    if (!counters || !core->known)
        errx(2, "the list is empty, or the CPU is in no table");
    const struct pmu pmu = {
        .core = core, .counters = counters, .pebs_counters = core->traits & CORE_PEBS_GP0_ONLY ? BIT(0) : counters};

    for (uint32_t code = 0; code < COUNT_OF(listed); code++) {
        if (listed[code].counters)
            report_extra_counters("counters", code, allowed_counters(&pmu, code), listed[code].counters);
        if (listed[code].pebs_counters)
            report_extra_counters("PEBS counters", code, allowed_pebs_counters(&pmu, code), listed[code].pebs_counters);
    }
    for (uint32_t kind = 0; kind < EVENT_KINDS; kind++)
        compare_core_event(&pmu, core->events[kind]);
    compare_core_event(&pmu, core->load_latency);
    compare_core_event(&pmu, core->store_latency);
    if (taken_listed && !core->events[EVENT_TAKEN].code)
        errx(1, "the list has BR_INST_RETIRED.NEAR_TAKEN, and the row of %s has no taken-branch event", core->name);
    return difference_count != 0;
}
