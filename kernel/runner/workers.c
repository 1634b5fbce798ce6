/* The boot CPU hands work to all CPUs, does its own share, and watches the others until they finish or go silent. */
#include "kernel/console.h"
#include "kernel/runner/worker.h"

/* A CPU is given up after this long in one attempt, plus a multiple of the longest attempt that any has finished. */
#define PATIENCE_US     30000000ULL
#define PATIENCE_FACTOR 10
/* A longer gap between two looks means that the whole machine stood still, as a paused guest does. */
#define LONGEST_LOOK_US 100000ULL

struct worker *workers;
uint32_t worker_count;
struct core_type *core_types;
uint32_t core_type_count;
static struct seat *seats;

/* The CPU may still be running, so its own verdict is left alone. */
static void give_up(struct worker *worker, enum rule_id rule)
{
    worker->lost = true;
    worker->seat->usable = false;
    struct verdict verdict = {.pmu = &workers[0].pmu, .counter = NO_COUNTER};
    struct finding *finding = check_broken(&verdict, rule, "apic_id", worker->cpu->apic_id);
    if (worker->cpu->start_obstacle)
        finding_as(finding, OUTCOME_ERROR, worker->cpu->start_obstacle);
    tally_finding(&worker->tally, finding, &worker->where);
    tally_case(&worker->tally, finding->outcome, NULL);
}

static uint64_t patience_us(void)
{
    uint64_t longest = 0;
    for (uint32_t i = 0; i < worker_count; i++)
        longest = MAX(longest, workers[i].longest_us);
    return PATIENCE_US + PATIENCE_FACTOR * longest;
}

/* Whether the CPU is still worth waiting for. */
static bool watch(struct worker *worker, uint64_t waited_us)
{
    if (!worker->seat->usable || !cpu_busy(worker->cpu)) {
        worker->silent_us = 0;
        return false;
    }
    uint64_t attempts = worker->attempts;
    worker->silent_us = attempts == worker->attempts_seen ? worker->silent_us + waited_us : 0;
    worker->attempts_seen = attempts;
    if (worker->silent_us > PATIENCE_US && worker->silent_us > patience_us())
        give_up(worker, CPU_ANSWERS);
    return !worker->lost;
}

static void await_others(void)
{
    for (uint64_t last = time_us();; cpu_doze()) {
        heed_panic();
        uint64_t now = time_us();
        bool any = false;
        for (uint32_t i = 1; i < worker_count; i++)
            any |= watch(&workers[i], MIN(now - last, LONGEST_LOOK_US));
        if (!any)
            return;
        last = now;
    }
}

static void run_together(void (*work)(void *))
{
    for (uint32_t i = 1; i < worker_count; i++)
        if (seats[i].running)
            cpu_post(workers[i].cpu, work, &workers[i]);
    if (seats[0].running)
        work(&workers[0]);
    await_others();
}

/* For `list`, whose lines would otherwise mix. */
static void run_in_order(void (*work)(void *))
{
    if (seats[0].running)
        work(&workers[0]);
    for (uint32_t i = 1; i < worker_count; i++) {
        if (seats[i].running) {
            cpu_post(workers[i].cpu, work, &workers[i]);
            await_others();
        }
    }
}

void workers_run(void (*work)(void *), uint32_t flags)
{
    void (*run_turn)(void (*)(void *)) = workers[0].run.options->list ? run_in_order : run_together;
    while (turns_next(seats, worker_count, flags & SUITE_ONE_THREAD, flags & SUITE_NEEDS_PEER))
        run_turn(work);
}

struct worker *workers_find(uint32_t cpu_index)
{
    for (struct worker *worker = workers; worker < workers + worker_count; worker++)
        if (worker->cpu->index == cpu_index)
            return worker;
    return nullptr;
}

static void add_worker(struct cpu *cpu, const struct options *options)
{
    struct worker *worker = &workers[worker_count];
    worker->cpu = cpu;
    worker->seat = &seats[worker_count];
    worker->run = (struct run){.pmu = &worker->pmu, .options = options};
    worker->where = (struct whereabouts){.name = "cpus", .cpu = cpu->index};
    uint32_t first = 0;
    while (first < worker_count && !(workers[first].cpu->online && workers[first].cpu->core_id == cpu->core_id))
        first++;
    *worker->seat = (struct seat){.core = first, .usable = cpu->online, .waiting = cpu->index != 0};
    worker_count++;
}

/* Types that share a core's name, such as two steppings in one machine, are numbered from the second on. */
static struct core_type *add_type(struct worker *worker)
{
    uint32_t namesakes = 0;
    for (uint32_t i = 0; i < core_type_count; i++)
        namesakes += strcmp(core_types[i].pmu->core->name, worker->pmu.core->name) == 0;
    struct core_type *type = &core_types[core_type_count++];
    struct text name = TEXT_IN(type->name);
    text_add(&name, "%s", worker->pmu.core->name);
    if (namesakes)
        text_add(&name, "-%u", namesakes + 1);
    type->pmu = &worker->pmu;
    type->microcode = worker->microcode;
    worker->speaks = true;
    return type;
}

static void sort_worker(struct worker *worker)
{
    struct core_type *type = core_types;
    while (type < core_types + core_type_count && !pmu_same_type(type->pmu, &worker->pmu))
        type++;
    worker->type = type < core_types + core_type_count ? type : add_type(worker);
    cpu_set_add(&worker->type->cpus, worker->cpu->index);
}

void workers_start(const struct options *options)
{
    msr_init();
    const uint32_t used_cpus = cpu_count_used();
    seats = memory_take(used_cpus * sizeof(*seats), PAGE_SIZE);
    core_types = memory_take(used_cpus * sizeof(*core_types), PAGE_SIZE);
    workers = memory_take(used_cpus * sizeof(*workers), PAGE_SIZE);
    for (uint32_t i = 0; i < cpu_count(); i++)
        if (cpu_is_used(i))
            add_worker(cpu_at(i), options);
    worker_identify(&workers[0]);
    workers_run(worker_identify, 0);
    for (uint32_t i = 0; i < worker_count; i++) {
        if (!options_select_cpu(options, workers[i].cpu->index) || workers[i].lost)
            continue;
        if (seats[i].usable)
            sort_worker(&workers[i]);
        else
            give_up(&workers[i], CPU_STARTS);
    }
}
