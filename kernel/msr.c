#include "kernel/msr.h"

#include "kernel/console.h"
#include "kernel/machine.h"

#define SLOT_BITS   9
#define SLOTS       (1U << SLOT_BITS)
#define TRACE_LIMIT 512

struct slot {
    uint32_t index;
    bool used;
    uint64_t era;     /* `value` is what the register holds only if this is the current one */
    uint64_t attempt; /* in which it got its entry in `ledger.programmed` */
    uint32_t programmed_index;
    uint64_t value;
};

struct access {
    uint32_t index;
    bool write, faulted;
    uint64_t value;
};

/* The programmed registers as they were before the first write that followed a finding */
struct snapshot {
    uint64_t attempt;
    struct finding finding;
    struct programmed registers;
};

/* One for each CPU in use */
struct ledger {
    uint64_t era, attempt;
    uint32_t used;
    struct slot slots[SLOTS];
    struct slot overflow; /* stands in when the table is nearly full, and remembers nothing */
    struct programmed programmed;
    const struct verdict *verdict;
    struct snapshot snapshots[VERDICT_FINDINGS];
    bool tracing;
    uint32_t traced;
    struct access trace[TRACE_LIMIT + 1];
};

static struct ledger **ledgers; /* by CPU index */

void msr_init(void)
{
    ledgers = (struct ledger **)memory_take(cpu_count() * sizeof(*ledgers), alignof(struct ledger *));
    for (uint32_t i = 0; i < cpu_count(); i++) {
        if (cpu_is_used(i)) {
            ledgers[i] = memory_take(sizeof(*ledgers[i]), PAGE_SIZE);
            ledgers[i]->era = ledgers[i]->attempt = 1;
        }
    }
}

static struct ledger *own_ledger(void)
{
    return ledgers[this_cpu()->index];
}

static struct slot *slot_of(struct ledger *ledger, uint32_t index)
{
    uint32_t at = index * 0x9e3779b1U >> (32 - SLOT_BITS);
    while (ledger->slots[at].used && ledger->slots[at].index != index)
        at = (at + 1) % SLOTS;
    struct slot *slot = &ledger->slots[at];
    if (slot->used)
        return slot;
    if (ledger->used >= SLOTS * 7 / 8) {
        ledger->overflow = (struct slot){.index = index};
        return &ledger->overflow;
    }
    ledger->used++;
    slot->index = index;
    slot->used = true;
    return slot;
}

/* An access stands as faulted until it has finished. The last entry takes those that are not kept. */
static struct access *begin_access(struct ledger *ledger, uint32_t index, bool write, uint64_t value)
{
    uint32_t at = ledger->tracing ? ledger->traced++ : TRACE_LIMIT;
    struct access *access = &ledger->trace[MIN(at, TRACE_LIMIT)];
    *access = (struct access){index, write, true, value};
    return access;
}

/* A full verdict replaces findings in place, so the index alone does not identify one. */
static bool has_snapshot(const struct ledger *ledger, uint32_t finding_index)
{
    const struct snapshot *snapshot = &ledger->snapshots[finding_index];
    const struct finding *finding = &ledger->verdict->findings[finding_index];
    return snapshot->attempt == ledger->attempt && snapshot->finding.rule == finding->rule &&
           snapshot->finding.actual == finding->actual && strcmp(snapshot->finding.field, finding->field) == 0;
}

static void note_programmed(struct ledger *ledger, struct slot *slot, uint64_t value)
{
    if (!value)
        return;
    for (uint32_t i = 0; ledger->verdict && i < ledger->verdict->count; i++)
        if (ledger->verdict->findings[i].outcome >= OUTCOME_KNOWN && !has_snapshot(ledger, i))
            ledger->snapshots[i] = (struct snapshot){ledger->attempt, ledger->verdict->findings[i], ledger->programmed};
    if (slot->attempt != ledger->attempt) {
        if (ledger->programmed.count == REGISTERS_LIMIT)
            return;
        slot->attempt = ledger->attempt;
        slot->programmed_index = ledger->programmed.count++;
    }
    ledger->programmed.values[slot->programmed_index] = (struct profile_msr){slot->index, value};
}

enum write_kind {
    WRITE_PLAIN,
    WRITE_SAFE,
    WRITE_DONE,
};

/* The old value is forgotten first, because a #GP does not come back here. */
static inline bool write_msr(uint32_t index, uint64_t value, enum write_kind kind)
{
    struct ledger *ledger = own_ledger();
    struct slot *slot = slot_of(ledger, index);
    struct access *access = begin_access(ledger, index, true, value);
    note_programmed(ledger, slot, value);
    slot->era = 0;
    slot->value = value;
    if (kind == WRITE_PLAIN)
        wrmsr(index, value);
    else if (kind == WRITE_SAFE && !wrmsr_safe(index, value))
        return false;
    access->faulted = false;
    slot->era = ledger->era;
    return true;
}

void msr_write(uint32_t index, uint64_t value)
{
    write_msr(index, value, WRITE_PLAIN);
}

bool msr_try_write(uint32_t index, uint64_t value)
{
    return write_msr(index, value, WRITE_SAFE);
}

void msr_written(uint32_t index, uint64_t value)
{
    write_msr(index, value, WRITE_DONE);
}

void msr_set(uint32_t index, uint64_t value)
{
    struct ledger *ledger = own_ledger();
    struct slot *slot = slot_of(ledger, index);
    if (slot->era == ledger->era && slot->value == value)
        note_programmed(ledger, slot, value);
    else
        msr_write(index, value);
}

uint64_t msr_read(uint32_t index)
{
    struct access *access = begin_access(own_ledger(), index, false, 0);
    uint64_t value = rdmsr(index);
    *access = (struct access){.index = index, .value = value};
    return value;
}

bool msr_try_read(uint32_t index, uint64_t *value)
{
    struct access *access = begin_access(own_ledger(), index, false, 0);
    if (!rdmsr_safe(index, value))
        return false;
    *access = (struct access){.index = index, .value = *value};
    return true;
}

void msr_forget(void)
{
    own_ledger()->era++;
}

void msr_begin_attempt(const struct verdict *verdict, bool tracing)
{
    struct ledger *ledger = own_ledger();
    ledger->attempt++;
    ledger->verdict = verdict;
    ledger->programmed.count = 0;
    ledger->tracing = tracing;
    ledger->traced = 0;
}

void msr_get_programmed(uint32_t finding_index, struct programmed *registers)
{
    const struct ledger *ledger = own_ledger();
    const struct programmed *unsorted =
        has_snapshot(ledger, finding_index) ? &ledger->snapshots[finding_index].registers : &ledger->programmed;
    for (registers->count = 0; registers->count < unsorted->count; registers->count++) {
        const struct profile_msr *msr = &unsorted->values[registers->count];
        uint32_t at = registers->count;
        for (; at > 0 && registers->values[at - 1].index > msr->index; at--)
            registers->values[at] = registers->values[at - 1];
        registers->values[at] = *msr;
    }
}

void msr_log_trace(void)
{
    struct ledger *ledger = own_ledger();
    uint32_t cpu = this_cpu()->index;
    for (const struct access *access = ledger->trace; access < ledger->trace + MIN(ledger->traced, TRACE_LIMIT);
         access++)
        log_line("# trace: cpu=%u %s=0x%x value=0x%lx%s", cpu, access->write ? "wrmsr" : "rdmsr", access->index,
                 access->value, access->faulted ? " fault=#GP" : "");
    if (ledger->traced > TRACE_LIMIT)
        log_line("# trace: cpu=%u further_accesses=%u", cpu, ledger->traced - TRACE_LIMIT);
    ledger->traced = 0;
}
