/* Machines are paired by identity. Among those that share one, the file name decides. */
#include "tools/diff/pairs.h"

static const char *get_identity(const struct machine *machine)
{
    return machine->identity;
}

static const char *get_identity_and_kind(const struct machine *machine)
{
    return log_text(machine->log, "%s\n%s", machine->identity, kind_names[machine->log->kind]);
}

static const char *get_identity_and_name(const struct machine *machine)
{
    return log_text(machine->log, "%s\n%s", get_identity_and_kind(machine), machine->log->name);
}

static const char *get_name_if_anonymous(const struct machine *machine)
{
    return machine->has_serial_number ? nullptr : machine->log->name;
}

static const char *get_name_if_unidentified(const struct machine *machine)
{
    return machine->log->machine ? nullptr : machine->log->name;
}

static const char *get_name(const struct machine *machine)
{
    return machine->log->name;
}

/* From the strictest match to the loosest. Only a step that `shares` uses a baseline that is already paired. */
static const struct step {
    const char *(*get_accepted_key)(const struct machine *), *(*get_new_key)(const struct machine *);
    bool shares;
} steps[] = {
    {get_identity_and_name, get_identity_and_name, true},
    {get_identity_and_kind, get_identity_and_kind, false},
    {get_name_if_anonymous, get_name_if_anonymous, false},
    {get_identity_and_kind, get_identity_and_kind, true},
    {get_identity, get_identity, true},
    {get_name, get_name_if_unidentified, true},
};

/* Maps each key to a stack of accepted machines, with the last by file name on top. */
static GHashTable *index_baseline(const GPtrArray *accepted, const struct step *step, GHashTable *paired)
{
    GHashTable *stacks = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)g_queue_free);
    for (uint32_t i = 0; i < accepted->len; i++) {
        const char *key = step->get_accepted_key(accepted->pdata[i]);
        if (!key || (!step->shares && g_hash_table_contains(paired, accepted->pdata[i])))
            continue;
        if (!g_hash_table_contains(stacks, key))
            g_hash_table_insert(stacks, (char *)key, g_queue_new());
        g_queue_push_head(g_hash_table_lookup(stacks, key), accepted->pdata[i]);
    }
    return stacks;
}

static void run_step(const struct step *step, const GPtrArray *accepted, const GPtrArray *machines,
                     GHashTable *baselines, GHashTable *paired)
{
    g_autoptr(GHashTable) stacks = index_baseline(accepted, step, paired);
    for (uint32_t i = machines->len; i-- > 0;) {
        struct machine *machine = machines->pdata[i];
        const char *key = g_hash_table_contains(baselines, machine) ? nullptr : step->get_new_key(machine);
        GQueue *stack = key ? g_hash_table_lookup(stacks, key) : nullptr;
        if (!stack || g_queue_is_empty(stack))
            continue;
        bool shares = step->shares || machine->has_serial_number;
        struct machine *match = shares ? g_queue_peek_head(stack) : g_queue_pop_head(stack);
        g_hash_table_insert(baselines, machine, match);
        g_hash_table_add(paired, match);
    }
}

/* The identity, and the file name without what tells one machine's logs apart: a boot number, a date, a rotation. */
static const char *get_series(const struct machine *machine, const GRegex *series_suffix)
{
    g_autofree char *stem = g_regex_replace_literal(series_suffix, machine->log->name, -1, 0, "", 0, nullptr);
    return log_text(machine->log, "%s\n%s", get_identity_and_kind(machine), stem);
}

/*
 * An unpaired baseline with the serial number of a paired one is an older log of that machine, or a second machine
 * whose firmware repeats the number. It counts as a second machine if the pair has equal file names, which shows that
 * names stand for machines here, and its own name is of another series.
 */
static GPtrArray *find_missing(const GPtrArray *accepted, GHashTable *baselines, GHashTable *paired)
{
    g_autoptr(GRegex) series_suffix = g_regex_new(
        "-\\d{3}(?=\\.ktap)|[-_.]?20\\d\\d-?\\d\\d-?\\d\\d|(\\.\\d+)?(\\.(gz|xz|zst|bz2|lz4))?$", 0, 0, nullptr);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, baselines);
    for (void *machine, *baseline; g_hash_table_iter_next(&iterator, &machine, &baseline);) {
        bool is_named = g_str_equal(get_name(machine), get_name(baseline));
        g_hash_table_add(present,
                         (char *)(is_named ? get_series(baseline, series_suffix) : get_identity_and_kind(baseline)));
    }
    GPtrArray *missing = g_ptr_array_new();
    for (uint32_t i = 0; i < accepted->len; i++) {
        struct machine *machine = accepted->pdata[i];
        if (g_hash_table_contains(paired, machine))
            continue;
        if (!machine->has_serial_number || (!g_hash_table_contains(present, get_identity_and_kind(machine)) &&
                                            g_hash_table_add(present, (char *)get_series(machine, series_suffix))))
            g_ptr_array_add(missing, machine);
    }
    return missing;
}

struct pairs pair_by_machine(const GPtrArray *accepted, const GPtrArray *machines)
{
    GHashTable *baselines = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) paired = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        run_step(&steps[i], accepted, machines, baselines, paired);
    return (struct pairs){baselines, find_missing(accepted, baselines, paired)};
}

void pairs_free(struct pairs pairs)
{
    g_hash_table_unref(pairs.baselines);
    g_ptr_array_unref(pairs.missing);
}
