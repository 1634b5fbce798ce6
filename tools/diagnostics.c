#include "tools/diagnostics.h"

#define NAME_LIMIT  160 /* characters; reports repeat a test's name for each finding */
#define HOST_LIMITS 16  /* more than run.sh knows; each is held against every test */

/* For one test. The kernel writes fewer than 64, and `diff` compares them in pairs. */
constexpr uint32_t FINDING_LIMIT = 256;

static void free_entry_list(void *list)
{
    free_entries(((struct entry_list *)list)->first);
    g_free(list);
}

void boot_start(struct boot *boot, struct log *log)
{
    *boot = (struct boot){
        .log = log,
        .next_test = &log->tests,
        .next_core = &log->cores,
        .next_limit = &log->limits,
        .next_filter = &log->filters,
        .provisional = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_entry_list),
    };
    log->foreign = true;
}

static bool is_in_header(const struct boot *boot)
{
    return !boot->log->running && !boot->results;
}

void boot_add_gap(struct boot *boot)
{
    struct log *log = boot->log;
    log->has_damaged_header |= is_in_header(boot);
    if (!log->lost_lines)
        log->lost_lines = log->running ? log_text(log, "in suite %s", log->running) : "before the first suite";
    if (boot->open_finding)
        boot->open_finding->precedes_gap = true;
    boot->open_finding = nullptr;
}

/* Moves `entries` into a new test. The findings decide between a failure and an error. */
static struct test *add_test(struct boot *boot, const char *title, enum result result, struct entry_list *entries)
{
    g_autofree char *name = g_utf8_substring(title, 0, MIN(g_utf8_strlen(title, -1), NAME_LIMIT));
    GStringChunk *store = boot->log->store;
    size_t length = strcspn(name, "@");
    struct test *test = g_new(struct test, 1);
    *test = (struct test){
        .name = g_string_chunk_insert(store, name),
        .suite = g_string_chunk_insert_len(store, name, (gssize)length),
        .reason = "",
        .stats = g_steal_pointer(&boot->stats),
        .entries = entries->first,
    };
    test->core = test->name + length + (name[length] == '@');
    for_each (entry, entry, test->entries)
        if (is_failure(entry))
            test->result = MAX(test->result, entry->kind == ENTRY_FAIL ? RESULT_FAIL : RESULT_ERROR);
    if (test->result == RESULT_PASS || (result == RESULT_FAIL && field_number(test->stats, "failed")))
        test->result = result;
    *boot->next_test = test;
    boot->next_test = &test->next;
    *entries = (struct entry_list){};
    boot->open_finding = nullptr;
    return test;
}

/* Keeps findings whose result line is lost from being attributed to the next test. */
static void close_pending_findings(struct boot *boot)
{
    if (boot->entries.first)
        add_test(boot, boot->log->running ?: "log", RESULT_ERROR, &boot->entries);
}

static void close_suite(struct boot *boot)
{
    close_pending_findings(boot);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, boot->provisional);
    for (void *core, *entries; g_hash_table_iter_next(&iterator, &core, &entries);)
        add_test(boot, log_text(boot->log, "%s@%s", boot->log->running ?: "log", (char *)core), RESULT_ERROR, entries);
    g_hash_table_remove_all(boot->provisional);
}

void boot_finish(struct boot *boot)
{
    if (boot->open_finding && !boot->open_finding->why)
        boot->open_finding->is_unverified = true;
    close_suite(boot);
    g_hash_table_unref(boot->provisional);
}

static void add_result(struct boot *boot, const struct ktap_line *line)
{
    boot->out_of_order |= line->number != ++boot->results;
    if (line->number != boot->last_result_number + 1)
        close_pending_findings(boot);
    boot->last_result_number = line->number;
    size_t length = strcspn(line->body, "#");
    g_autofree char *name = g_strstrip(g_strndup(line->body, length));
    /* This result is for plain KTAP parsers. The other results already say whether anything was tested. */
    if (!boot->log->foreign && g_str_equal(name, "tested"))
        return;
    bool skipped = !line->failed && starts_with(line->body + length, "# SKIP");
    struct test *test = add_test(boot, name,
                                 line->failed ? RESULT_FAIL
                                 : skipped    ? RESULT_SKIP
                                              : RESULT_PASS,
                                 &boot->entries);
    if (skipped)
        test->reason = g_strchug(g_string_chunk_insert(boot->log->store, line->body + length + strlen("# SKIP")));
    g_hash_table_remove(boot->provisional, test->core);
}

static struct entry *create_entry(const struct boot *boot, enum entry_kind kind, const struct fields *fields)
{
    return g_memdup2(&(struct entry){.kind = kind, .fields = fields, .is_unverified = boot->is_unverified},
                     sizeof(struct entry));
}

static struct entry_list *select_entry_list(struct boot *boot, const struct fields *fields)
{
    if (!has_field(fields, "provisional"))
        return &boot->entries;
    const char *core = field(fields, "provisional");
    if (!g_hash_table_contains(boot->provisional, core))
        g_hash_table_insert(boot->provisional, (char *)core, g_new0(struct entry_list, 1));
    return g_hash_table_lookup(boot->provisional, core);
}

static void add_test_entry(struct boot *boot, enum entry_kind kind, const struct fields *fields)
{
    struct entry_list *list = select_entry_list(boot, fields);
    if (kind <= ENTRY_SKIP && list->finding_count++ >= FINDING_LIMIT) {
        boot_add_gap(boot);
        return;
    }
    struct entry *entry = create_entry(boot, kind, fields);
    *(list->last ? &list->last->next : &list->first) = entry;
    list->last = entry;
    boot->open_finding = is_failure(entry) ? entry : nullptr;
}

static void add_log_entry(struct boot *boot, enum entry_kind kind, const struct fields *fields)
{
    struct entry ***tail = kind == ENTRY_LIMIT ? &boot->next_limit : &boot->next_filter;
    if (kind == ENTRY_LIMIT && boot->limit_count++ >= HOST_LIMITS)
        return;
    **tail = create_entry(boot, kind, fields);
    *tail = &(**tail)->next;
}

/* Other programs write `error:` and `note:` too, but name no rule. */
static bool add_entry_line(struct boot *boot, const struct ktap_line *line)
{
    for (enum entry_kind kind = 0; kind < ENTRY_KINDS; kind++) {
        if (!g_str_equal(line->kind, entry_names[kind]))
            continue;
        const struct fields *fields = fields_parse(boot->log->store, line->body);
        if (kind >= ENTRY_LIMIT)
            add_log_entry(boot, kind, fields);
        else if (kind >= ENTRY_SKIP || has_field(fields, "rule"))
            add_test_entry(boot, kind, fields);
        return has_field(fields, "rule");
    }
    return false;
}

static void add_record(struct boot *boot, const char *hex)
{
    struct entry *finding = boot->open_finding;
    if (!finding->record)
        finding->record = g_byte_array_new();
    for (uint64_t value; hex[0] && parse_hex(hex, 2, &value); hex += 2)
        g_byte_array_append(finding->record, &(uint8_t){(uint8_t)value}, 1);
    if (*hex)
        boot_add_gap(boot);
}

/* Without checksums, only its `rerun` shows that a `why` line belongs to another failure. */
static bool is_why_of(const struct boot *boot, const struct fields *why, const struct entry *finding)
{
    g_autofree char *option = g_strdup_printf("case=%s ", field(finding->fields, "case"));
    return !finding->why &&
           (boot->log->has_checksums || !has_field(why, "rerun") || starts_with(field(why, "rerun"), option));
}

/* A `why` line that follows no failure of its own stands for one whose line was lost. */
static void add_why(struct boot *boot, const struct fields *why)
{
    if (!boot->open_finding || !is_why_of(boot, why, boot->open_finding)) {
        boot_add_gap(boot);
        add_test_entry(boot, ENTRY_FAIL, fields_parse(boot->log->store, "rule=\"a rule whose line was lost\""));
    }
    if (boot->open_finding)
        boot->open_finding->why = why;
}

static bool add_detail_line(struct boot *boot, const struct ktap_line *line)
{
    struct entry *finding = boot->open_finding;
    if (is_diagnostic(line, "why") && !boot->log->foreign)
        add_why(boot, fields_parse(boot->log->store, line->body));
    else if (is_diagnostic(line, "scope") && finding && !finding->scope)
        finding->scope = fields_parse(boot->log->store, line->body);
    else if (is_diagnostic(line, "registers") && finding && !finding->registers && !finding->record)
        finding->registers = fields_parse(boot->log->store, line->body);
    else if (g_str_equal(line->kind, "record") && finding)
        add_record(boot, line->body);
    else
        return false;
    if (boot->open_finding)
        boot->open_finding->is_unverified |= boot->is_unverified;
    return true;
}

static struct core_type *get_or_add_core(struct boot *boot, const char *name)
{
    struct core_type *core = log_core(boot->log, name);
    if (core)
        return core;
    core = g_new(struct core_type, 1);
    *core = (struct core_type){.name = name, .cpuid = g_ptr_array_new(), .msr = g_ptr_array_new()};
    g_hash_table_insert(boot->log->cores_by_name, (char *)core->name, core);
    *boot->next_core = core;
    boot->next_core = &core->next;
    return core;
}

static bool add_core_line(struct boot *boot, const struct ktap_line *line)
{
    static const char *const kinds[] = {"pmu", "cpu", "features", "tolerated", "cpuid", "msr", nullptr};
    if (!g_strv_contains(kinds, line->kind))
        return false;
    const struct fields *fields = fields_parse(boot->log->store, line->body);
    if (!has_field(fields, "core")) {
        boot_add_gap(boot);
        return false;
    }
    struct core_type *core = get_or_add_core(boot, field(fields, "core"));
    const struct fields **slots[] = {&core->pmu, &core->cpu, &core->features, &core->tolerated};
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (g_str_equal(line->kind, kinds[i])) {
            *slots[i] = fields;
            return true;
        }
    }
    g_ptr_array_add(g_str_equal(line->kind, "msr") ? core->msr : core->cpuid, (void *)fields);
    return true;
}

/* The lines that come once. A user may type those that are not `is_specific` above a log, so they identify none. */
static bool add_single_line(struct boot *boot, const struct ktap_line *line)
{
    struct log *log = boot->log;
    const struct {
        const char *kind;
        const struct fields **slot;
        bool is_specific;
    } slots[] = {
        {"pmutest", &log->header, true},  {"options", &log->options, false}, {"machine", &log->machine, false},
        {"boot", &log->boot_line, false}, {"host", &log->host, false},       {"offer", &log->offer, false},
        {"usage", &log->usage, true},     {"panic", &log->panic, true},      {"totals", &log->totals, true},
        {"stats", &boot->stats, true},
    };
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (g_str_equal(line->kind, slots[i].kind)) {
            *slots[i].slot = fields_parse(log->store, line->body);
            return slots[i].is_specific;
        }
    }
    return false;
}

/* Returns whether the line identifies the log as pmutest's. */
static bool add_diagnostic(struct boot *boot, const struct ktap_line *line)
{
    if (add_detail_line(boot, line))
        return true;
    if (is_diagnostic(line, "begin")) {
        close_suite(boot);
        boot->log->running = field(fields_parse(boot->log->store, line->body), "suite");
        return true;
    }
    bool is_comment = !line->has_fields && *line->body;
    return !is_comment && (add_entry_line(boot, line) || add_single_line(boot, line) || add_core_line(boot, line));
}

void boot_add_line(struct boot *boot, const char *text, bool is_unverified)
{
    struct ktap_line line = parse_ktap_line(text, 0);
    boot->is_unverified = is_unverified;
    boot->log->has_damaged_header |= is_unverified && is_in_header(boot);
    if (line.type == LINE_PLAN) {
        boot->has_plan = true;
        boot->planned = line.number;
    } else if (line.type == LINE_RESULT) {
        add_result(boot, &line);
    } else if (line.type == LINE_DIAGNOSTIC && add_diagnostic(boot, &line)) {
        boot->log->foreign = false;
    }
}
