/* Runs a suite on one CPU, between two resets of its PMU. */
#include "kernel/pmu/reset.h"
#include "kernel/runner/worker.h"
#include "kernel/storm.h"

/* The second byte of instructions that start with 0F */
#define OPCODE_WRMSR 0x30
#define OPCODE_RDMSR 0x32
#define OPCODE_RDPMC 0x33

void worker_reset_pmu(struct worker *worker)
{
    interrupts_off();
    msr_forget();
    counters_reset(&worker->pmu);
    pebs_reset(&worker->pmu);
    ibs_reset(&worker->pmu);
}

void worker_clear_verdict(struct worker *worker)
{
    struct verdict *verdict = &worker->run.verdict;
    verdict->pmu = &worker->pmu;
    verdict->counter = worker->where.walk ? walk_counter(worker->where.walk) : NO_COUNTER;
    verdict->record = NULL;
    verdict->record_size = verdict->checks = verdict->count = 0;
}

void worker_check_fault(struct worker *worker, const struct trap_frame *fault)
{
    struct verdict *verdict = &worker->run.verdict;
    const uint8_t *code = (const uint8_t *)fault->rip;
    uint8_t opcode = code[0] == 0x0f ? code[1] : 0;
    verdict->record = NULL;
    if (opcode != OPCODE_WRMSR && opcode != OPCODE_RDMSR && opcode != OPCODE_RDPMC) {
        finding_because(check_broken(verdict, NO_FAULT, "rip", fault->rip), "the instruction there raised #GP");
        return;
    }
    char field[sizeof(verdict->spare.field)];
    struct text text = TEXT_IN(field);
    const char *name = opcode == OPCODE_WRMSR ? "wrmsr" : opcode == OPCODE_RDMSR ? "rdmsr" : "rdpmc";
    text_add(&text, "%s:0x%x", name, (uint32_t)fault->rcx);
    uint64_t written = opcode == OPCODE_WRMSR ? fault->rdx << 32 | (uint32_t)fault->rax : 0;
    finding_because(check_broken(verdict, NO_FAULT, field, written), "the access raised #GP");
}

bool worker_check_storm(struct worker *worker)
{
    const uint32_t count = storm_reset_count();
    return count &&
           check_range(&worker->run.verdict, INTERRUPT_STORM, "interrupts", 0, STORM_INTERRUPT_COUNT - 1, count);
}

enum outcome worker_keep(struct worker *worker, uint32_t finding_index)
{
    struct finding finding = worker->run.verdict.findings[finding_index];
    if (finding.outcome == OUTCOME_KNOWN && worker->run.options->strict)
        finding.outcome = OUTCOME_FAIL;
    if (finding.outcome == OUTCOME_PASS)
        return OUTCOME_PASS;
    struct group *started = tally_finding(&worker->tally, &finding, &worker->where);
    if (!started || finding.outcome < OUTCOME_FAIL)
        return finding.outcome;
    msr_get_programmed(finding_index, &started->registers);
    if (worker->run.options->loops > 1 && !worker->replayed_group)
        report_provisional_failure(worker, started);
    return finding.outcome;
}

static void reset_pmu(void *worker)
{
    worker_reset_pmu(worker);
}

static void call_suite(void *argument)
{
    struct worker *worker = argument;
    worker->suite->run(&worker->run);
}

/* A #GP between the cases ends the work. That or an interrupt storm counts as a failed case of its own. */
static void guard(struct worker *worker, void (*work)(void *))
{
    struct trap_frame fault;
    msr_begin_attempt(&worker->run.verdict, false);
    const bool finished = trap_guard(work, worker, &fault);
    worker->where.walk = nullptr;
    worker->where.serial++;
    worker_clear_verdict(worker);
    if (!finished)
        worker_check_fault(worker, &fault);
    if (finished && !worker_check_storm(worker))
        return;
    tally_case(&worker->tally, worker_keep(worker, 0), nullptr);
    worker->where.follows_failure = true;
}

static void remove_handlers(struct cpu *cpu)
{
    cpu->nmi_writes[0].index = cpu->nmi_writes[1].index = 0;
    cpu->nmi_handler = cpu->pmi_handler = NULL;
}

void worker_run_suite(void *argument)
{
    struct worker *worker = argument;
    const struct options *options = worker->run.options;
    cpu_set_add(&worker->tally.cpus, worker->cpu->index);
    if (options->list) {
        guard(worker, call_suite);
        return;
    }
    /*
     * With FREEZE_WHILE_SMM, RSM sets the enable bits of IA32_PERF_GLOBAL_CTRL. The reset undoes that for any SMI up
     * to here, and a later SMI shows in the count.
     */
    worker_count_new_smis(worker);
    if (!(worker->suite->flags & SUITE_ENTRY_STATE))
        guard(worker, reset_pmu);
    verdict_reset_rates(&worker->run.verdict);
    worker->run.seed = options->seed + worker->where.loop;
    worker->attempts++;
    guard(worker, call_suite);
    remove_handlers(worker->cpu);
    guard(worker, reset_pmu);
    worker_count_new_smis(worker); /* for the totals */
}
