/* Splits a capture into boots. Its bytes pass through console.c, unwrap.c, this file, verify.c and diagnostics.c. */
#include "tools/reader.h"

#include "tools/console.h"
#include "tools/damage.h"
#include "tools/unwrap.h"
#include "tools/verify.h"

constexpr uint32_t PREFIX_HASH_LIMIT = 3;

/* What has arrived of the current boot. The boot itself lags by the lines that the verifier holds. */
struct progress {
    bool has_version, has_plan, has_result, has_diagnostic;
    uint32_t prefix_hashes; /* the number of `# ` in the prefix of the plan line */
    size_t prefix_letters;  /* the number of letters in it */
    bool has_garbled_result;
};

struct reader {
    struct console console;
    struct unwrapper unwrapper;
    struct verifier verifier;
    struct boot boot;
    struct progress progress;
    char *path, *name;
    bool any_ktap;
    GPtrArray *logs;
    uint32_t first; /* the index of this capture's first log */
};

GPtrArray *log_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)log_free);
}

static void end_boot(struct reader *reader)
{
    struct boot *boot = &reader->boot;
    struct log *log = boot->log;
    if (!log)
        return;
    verifier_flush(&reader->verifier);
    boot_finish(boot);
    const char *damage = find_structural_damage(boot);
    if (!damage && log->foreign && reader->progress.has_garbled_result)
        damage = "an `ok` line has a prefix that the plan lacks, and may be a damaged `not ok`";
    if (!damage && !log->has_checksums && !log->lost_lines)
        log->lost_lines = find_count_mismatch(log);
    log_conclude(log, damage);
    if (!log->foreign || (reader->progress.has_version && (reader->any_ktap || !boot->results)))
        g_ptr_array_add(reader->logs, log);
    else
        log_free(log);
    *boot = (struct boot){};
    reader->verifier = (struct verifier){.boot = boot, .lines = reader->verifier.lines};
    reader->progress = (struct progress){};
}

static bool starts_next_boot(const struct progress *progress, const struct ktap_line *line)
{
    if (line->type == LINE_PLAN)
        return progress->has_plan || progress->has_result;
    if (is_diagnostic(line, "pmutest"))
        return progress->has_diagnostic || progress->has_result;
    return line->type == LINE_VERSION;
}

/* The plan directly follows the version line, so it shows whether the capture's prefix contains `# `. */
static struct ktap_line parse_prefixed_line(struct progress *progress, const char *text)
{
    bool awaits_plan = progress->has_version && !progress->has_plan && !progress->has_result;
    for (uint32_t hashes = 0; awaits_plan && hashes <= PREFIX_HASH_LIMIT; hashes++) {
        if (parse_ktap_line(text, hashes).type == LINE_PLAN) {
            progress->prefix_hashes = hashes;
            break;
        }
    }
    return parse_ktap_line(text, progress->prefix_hashes);
}

static size_t count_letters(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += g_ascii_isalpha(text[i]);
    return count;
}

static void update_progress(struct progress *progress, const char *text, const struct ktap_line *line)
{
    progress->has_version |= line->type == LINE_VERSION;
    progress->has_plan |= line->type == LINE_PLAN;
    progress->has_result |= line->type == LINE_RESULT;
    progress->has_diagnostic |= line->has_fields;
    if (line->type == LINE_PLAN)
        progress->prefix_letters = count_letters(text, line->prefix_length);
    if (line->type == LINE_RESULT && !line->failed)
        progress->has_garbled_result |= count_letters(text, line->prefix_length) > progress->prefix_letters;
}

static void read_line(void *context, const char *text)
{
    struct reader *reader = context;
    if (reader->any_ktap && reader->progress.has_version && text[0] == ' ')
        return; /* a nested test, which its parent sums up */
    struct ktap_line line = parse_prefixed_line(&reader->progress, text);
    if (line.type == LINE_OTHER)
        return;
    if (starts_next_boot(&reader->progress, &line))
        end_boot(reader);
    if (!reader->boot.log)
        boot_start(&reader->boot, log_new(reader->path, reader->name));
    update_progress(&reader->progress, text, &line);
    verifier_add_line(&reader->verifier, text + line.prefix_length, &line);
    if (is_diagnostic(&line, "totals"))
        end_boot(reader);
}

struct reader *reader_new(const char *path, const char *name, bool any_ktap, GPtrArray *logs)
{
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){
        .console = {.line = g_string_new(nullptr), .on_line = unwrap_add_line, .context = &reader->unwrapper},
        .unwrapper = {.pending = g_string_new(nullptr), .on_line = read_line, .context = reader},
        .verifier = {.boot = &reader->boot, .lines = g_ptr_array_new_with_free_func(g_free)},
        .path = printable(path),
        .name = printable(name),
        .any_ktap = any_ktap,
        .logs = logs,
        .first = logs->len,
    };
    return reader;
}

void reader_feed(struct reader *reader, const void *bytes, size_t size)
{
    console_feed(&reader->console, bytes, size);
}

static void add_damaged_log(struct reader *reader, const char *damage, bool is_foreign)
{
    struct log *log = log_new(reader->path, reader->name);
    g_autofree char *message = printable(damage);
    log->foreign = is_foreign;
    log_conclude(log, log_text(log, "%s", message));
    g_ptr_array_add(reader->logs, log);
}

void reader_finish(struct reader *reader, const char *read_error)
{
    reader_feed(reader, "\n", 1);
    unwrap_flush(&reader->unwrapper);
    end_boot(reader);
    GPtrArray *logs = reader->logs;
    if (read_error)
        add_damaged_log(reader, read_error, false);
    else if (logs->len == reader->first)
        add_damaged_log(reader, reader->any_ktap ? "the output holds no KTAP log" : "no pmutest log was found", true);
    uint32_t boots = logs->len - reader->first;
    for (uint32_t i = 0; boots > 1 && i < boots; i++)
        ((struct log *)logs->pdata[reader->first + i])->boot = i + 1;
    g_string_free(reader->console.line, true);
    g_string_free(reader->unwrapper.pending, true);
    g_ptr_array_unref(reader->verifier.lines);
    g_free(reader->path);
    g_free(reader->name);
    g_free(reader);
}

GPtrArray *parse_logs(const char *path, const void *bytes, size_t size, bool any_ktap)
{
    GPtrArray *logs = log_list_new();
    struct reader *reader = reader_new(path, path, any_ktap, logs);
    reader_feed(reader, bytes, size);
    reader_finish(reader, nullptr);
    return logs;
}
