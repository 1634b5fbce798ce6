/* `pmureport diff`: compares every boot of the new logs with the baseline of its machine. */
#include "tools/commands.h"
#include "tools/diff/compare.h"
#include "tools/diff/pairs.h"
#include "tools/wording.h"

constexpr uint64_t REGRESSIONS_SHOWN = 20;

struct diff {
    GString *text;
    uint32_t worse_count, refused_count;
};

/* Returns the machines that have a log which can be a baseline, and refuses the others. */
static GPtrArray *select_usable_baselines(struct diff *diff, const GPtrArray *machines)
{
    GPtrArray *usable = g_ptr_array_new();
    for (uint32_t i = 0; i < machines->len; i++) {
        const struct log *log = ((const struct machine *)machines->pdata[i])->log;
        const char *defect = find_baseline_defect(log);
        if (defect)
            g_string_append_printf(diff->text, "%s cannot be a baseline: %s\n", log_title(log), defect);
        else
            g_ptr_array_add(usable, machines->pdata[i]);
        diff->refused_count += defect != nullptr;
    }
    return usable;
}

static void add_first_lines(GString *text, const GString *lines)
{
    uint64_t count = 0;
    for (const char *at = lines->str, *end; (end = strchr(at, '\n')); at = end + 1)
        if (count++ < REGRESSIONS_SHOWN)
            g_string_append_len(text, at, end + 1 - at);
    if (count > REGRESSIONS_SHOWN)
        g_string_append_printf(text, "  and %lu more\n", count - REGRESSIONS_SHOWN);
}

static void add_heading(struct diff *diff, const struct log *log)
{
    g_string_append_printf(diff->text, "%s: %s (%s)\n", log_title(log), log_machine(log), kind_names[log->kind]);
}

static void diff_log(struct diff *diff, const struct log *baseline, const struct log *log)
{
    g_autoptr(GString) worse = g_string_new(nullptr);
    g_autoptr(GString) remarks = g_string_new(baseline ? "" : "  the baseline has no log of this machine\n");
    bool kinds_differ = baseline && log->kind != baseline->kind;
    if (kinds_differ && log->kind != KIND_UNKNOWN) {
        g_string_append_printf(remarks, "  %s is a %s log, which is no baseline for a %s log\n", baseline->path,
                               kind_names[baseline->kind], kind_names[log->kind]);
        diff->refused_count++;
    } else {
        compare_logs(&(struct comparison){baseline, log, worse, remarks});
        if (kinds_differ && !run_trouble(log))
            g_string_append(worse, "  incomplete run: the log has lost the lines that say what it ran on\n");
    }
    diff->worse_count += worse->len > 0;
    if (worse->len || remarks->len)
        add_heading(diff, log);
    add_first_lines(diff->text, worse);
    g_string_append(diff->text, remarks->str);
}

/* Boots without a serial number may be of different machines, so two files with equally many are paired in order. */
static void diff_machine(struct diff *diff, const struct machine *baseline, const struct machine *machine)
{
    bool pairs_in_order = baseline && !baseline->has_serial_number && baseline->boots->len == machine->boots->len;
    for (uint32_t i = 0; i < machine->boots->len; i++) {
        const struct log *accepted = baseline ? baseline->log : nullptr;
        if (pairs_in_order && !find_baseline_defect(log_at(baseline->boots, i)))
            accepted = log_at(baseline->boots, i);
        diff_log(diff, accepted, log_at(machine->boots, i));
    }
}

static void diff_machines(struct diff *diff, const GPtrArray *accepted, const GPtrArray *machines, bool is_one_machine)
{
    struct pairs pairs = pair_by_machine(accepted, machines);
    for (uint32_t i = 0; i < machines->len; i++)
        diff_machine(diff, g_hash_table_lookup(pairs.baselines, machines->pdata[i]), machines->pdata[i]);
    for (uint32_t i = 0; !is_one_machine && i < pairs.missing->len; i++) {
        add_heading(diff, ((const struct machine *)pairs.missing->pdata[i])->log);
        g_string_append(diff->text, "  missing machine: it has no new log\n");
        diff->worse_count++;
    }
    /* With --one-machine, a complete run that has no baseline is a usage error. */
    const struct machine *first = machines->pdata[0];
    diff->refused_count += is_one_machine && !g_hash_table_size(pairs.baselines) && !run_trouble(first->log);
    pairs_free(pairs);
}

static void write_summary(FILE *out, const struct diff *diff, const GPtrArray *logs)
{
    const char *verdict = diff->worse_count     ? "WORSE than"
                          : diff->refused_count ? "CANNOT COMPARE with"
                                                : "NO WORSE than";
    fprintf(out, "%s the baseline: %u log%s (", verdict, logs->len, plural(logs->len));
    uint64_t kinds = 0;
    for (uint32_t i = 0; i < logs->len; i++)
        kinds |= BIT(log_at(logs, i)->kind);
    for_each_bit (kind, kinds)
        fprintf(out, "%s%s", kind_names[kind], kinds >> kind > 1 ? ", " : ")\n");
}

enum status write_diff(FILE *out, const GPtrArray *baseline, const GPtrArray *logs, struct diff_options options)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    struct diff diff = {.text = text};
    g_autoptr(GPtrArray) baseline_machines = group_by_machine(baseline);
    g_autoptr(GPtrArray) accepted = select_usable_baselines(&diff, baseline_machines);
    g_autoptr(GPtrArray) machines = group_by_machine(logs);
    if (options.are_files && baseline_machines->len == 1 && accepted->len == 1 && machines->len == 1)
        diff_machine(&diff, accepted->pdata[0], machines->pdata[0]);
    else if (accepted->len)
        diff_machines(&diff, accepted, machines, options.is_one_machine);
    write_summary(out, &diff, logs);
    fputs(text->str, out);
    return diff.worse_count ? STATUS_FAIL : diff.refused_count ? STATUS_USAGE : STATUS_PASS;
}
