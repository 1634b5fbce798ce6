/*
 * A machine is identified by its SMBIOS serial number and UUID or, for a guest of run.sh, by its host's name. Guests,
 * the model and many boards have neither, so their identity is their product name and CPU model.
 */
#include "tools/diff/machines.h"

#include "tools/wording.h"

static bool is_placeholder(const char *text)
{
    static const char *const placeholders[] = {
        "default string",
        "to be filled by o.e.m.",
        "system serial number",
        "not specified",
        "not applicable",
        "none",
        "n/a",
        "unknown",
        "03000200-0400-0500-0006-000700080009",
        nullptr,
    };
    g_autofree char *lower = g_ascii_strdown(text, -1);
    bool counts_up = strlen(text) >= 8 && strstr("01234567890", text);
    return !lower[strspn(lower, "0f-. ")] || counts_up || g_strv_contains(placeholders, lower);
}

static bool has_serial_number(const struct log *log)
{
    return !is_placeholder(field(log->machine, "serial")) || !is_placeholder(field(log->machine, "uuid"));
}

/* Core names are left out, because a later version of pmutest may name a CPU model that this one does not list. */
static const char *format_identity(const struct log *log)
{
    g_autoptr(GString) text = g_string_new(log_machine(log));
    g_string_append_printf(text, "\n%s", field(log->machine, "uuid"));
    if (!has_serial_number(log) && log->cores)
        g_string_append_printf(text, "\n%s %s", field(log->cores->pmu, "family"), field(log->cores->pmu, "model"));
    return log_text(log, "%s", text->str);
}

const char *find_baseline_defect(const struct log *log)
{
    return run_trouble(log) ?: log->has_checksums && log->lost_lines ? describe_lost_lines(log) : nullptr;
}

static bool is_identified(const struct log *log)
{
    return !find_baseline_defect(log) || (log->machine && log->kind != KIND_UNKNOWN);
}

static void free_machine(void *machine)
{
    g_ptr_array_unref(((struct machine *)machine)->boots);
    g_free(machine);
}

/* `index` maps the identities of the current file to its machines. The kind tells a host from its guest. */
static struct machine *get_or_add_machine(GPtrArray *machines, GHashTable *index, const struct log *log)
{
    const char *identity = format_identity(log);
    const char *key = log_text(log, "%s\n%s", identity, kind_names[log->kind]);
    struct machine *machine = g_hash_table_lookup(index, key);
    if (machine)
        return machine;
    machine = g_new(struct machine, 1);
    *machine = (struct machine){g_ptr_array_new(), log, identity, has_serial_number(log)};
    g_ptr_array_add(machines, machine);
    g_hash_table_insert(index, (char *)key, machine);
    return machine;
}

/* Groups logs[first] up to logs[end - 1], which are the boots of one file. */
static void group_file(GPtrArray *machines, const GPtrArray *logs, uint32_t first, uint32_t end)
{
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t identified = first;
    while (identified + 1 < end && !is_identified(log_at(logs, identified)))
        identified++;
    struct machine *machine = get_or_add_machine(machines, index, log_at(logs, identified));
    for (uint32_t i = first; i < end; i++) {
        const struct log *log = log_at(logs, i);
        if (is_identified(log))
            machine = get_or_add_machine(machines, index, log);
        g_ptr_array_add(machine->boots, (void *)log);
        if (!find_baseline_defect(log))
            machine->log = log;
    }
}

GPtrArray *group_by_machine(const GPtrArray *logs)
{
    GPtrArray *machines = g_ptr_array_new_with_free_func(free_machine);
    for (uint32_t first = 0, end; first < logs->len; first = end) {
        for (end = first + 1; end < logs->len && log_at(logs, end)->boot > 1;)
            end++;
        group_file(machines, logs, first, end);
    }
    return machines;
}
