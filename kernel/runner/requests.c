/* Answers what a suite and its cases ask of the runner. */
#include "kernel/console.h"
#include "kernel/runner/worker.h"

struct block {
    struct block *next;
    const void *key;
    size_t size;
    void *memory;
};

void run_skip(struct run *run, const char *name, const char *reason)
{
    struct worker *worker = worker_of(run);
    if (walk_selects_name(run->options, name) && !run->options->list)
        tally_skip(&worker->tally, &(struct whereabouts){.name = worker->suite->name}, name, reason);
}

void *run_memory(struct run *run, const void *key, size_t size)
{
    struct worker *worker = worker_of(run);
    struct block *block = worker->blocks;
    while (block && block->key != key)
        block = block->next;
    if (block && size > block->size)
        panic(NULL, "%s asks for %zu bytes where it had %zu", worker->suite->name, size, block->size);
    if (!block) {
        block = memory_take(sizeof(*block), _Alignof(struct block));
        size_t pages = round_up(size, PAGE_SIZE);
        *block = (struct block){worker->blocks, key, pages, memory_take(pages, PAGE_SIZE)};
        worker->blocks = block;
    }
    return block->memory;
}

struct cpu *run_peer(struct run *run)
{
    uint32_t peer = worker_of(run)->seat->peer;
    return peer == NO_PEER ? NULL : workers[peer].cpu;
}

void case_skip(struct run *run, const char *reason)
{
    worker_of(run)->requests.skip = reason;
}

void case_drop(struct run *run)
{
    worker_of(run)->requests.drop = true;
}

bool case_retry(struct run *run, uint32_t limit, bool for_record)
{
    struct requests *requests = &worker_of(run)->requests;
    if (run->attempt >= limit)
        return false;
    requests->retry = true;
    requests->retry_for_record |= for_record;
    return true;
}

void case_sampled(struct run *run, uint32_t records, const char *source, const char *const *group_names,
                  uint32_t groups)
{
    struct figures *figures = &worker_of(run)->figures;
    figures->records += records;
    if (source && (records || groups))
        figures_cover(figures, source, group_names, groups);
}

void case_covered(struct run *run, enum feature feature)
{
    worker_of(run)->figures.features |= BIT(feature);
}

void case_tally(struct run *run, const char *table, const char *row, const char *column, uint64_t amount)
{
    figures_count(&worker_of(run)->figures, table, row, column, amount);
}

void case_measured(struct run *run, enum rule_id rule, const char *field, const char *key, uint64_t value)
{
    run->verdict.checks++;
    figures_measure(&worker_of(run)->figures, rule, field, key, value);
}

void case_trace(struct run *run, const char *format, ...)
{
    if (!run->tracing)
        return;
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# trace: cpu=%u ", this_cpu()->index);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    msr_log_trace();
    log_line("%s", line);
}
