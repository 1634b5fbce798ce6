#include "tools/verify.h"

/* Five blocks. Past it no `sum` line is awaited, as in a log without checksums. */
constexpr size_t HELD_LINE_LIMIT = 5 * CHECKSUM_BLOCK_LINES;
constexpr size_t NO_LINE = SIZE_MAX;

static void add_unchecked_lines(struct verifier *verifier, size_t count)
{
    for (size_t i = 0; i < count; i++)
        boot_add_line(verifier->boot, verifier->lines->pdata[i], verifier->boot->log->has_checksums);
}

void verifier_flush(struct verifier *verifier)
{
    add_unchecked_lines(verifier, verifier->lines->len);
    g_ptr_array_set_size(verifier->lines, 0);
}

/*
 * Sets line_indexes[i] to the line that has checksum i of `checksums`, or to NO_LINE. It takes the longest common
 * subsequence, because a log repeats lines and a greedy match could pass over intact ones.
 */
static void match_lines(const GPtrArray *lines, const char *checksums, size_t checksum_count, size_t *line_indexes)
{
    uint8_t lengths[HELD_LINE_LIMIT + 1][CHECKSUM_BLOCK_LINES + 1] = {};
    bool matches[HELD_LINE_LIMIT][CHECKSUM_BLOCK_LINES] = {};
    for (size_t line = 0; line < lines->len; line++) {
        struct checksum actual = checksum_compute(lines->pdata[line], strlen(lines->pdata[line]));
        for (size_t sum = 0; sum < checksum_count; sum++) {
            matches[line][sum] = !memcmp(actual.text, checksums + sum * CHECKSUM_LENGTH, CHECKSUM_LENGTH);
            lengths[line + 1][sum + 1] =
                matches[line][sum] ? lengths[line][sum] + 1 : MAX(lengths[line][sum + 1], lengths[line + 1][sum]);
        }
    }
    for (size_t line = lines->len, sum = checksum_count; sum > 0; sum--) {
        while (line && !matches[line - 1][sum - 1] && lengths[line - 1][sum] > lengths[line][sum - 1])
            line--;
        line_indexes[sum - 1] = line && matches[line - 1][sum - 1] ? --line : NO_LINE;
    }
}

static bool has_log_syntax(const char *text)
{
    struct ktap_line line = parse_ktap_line(text, 0);
    return line.has_fields || g_str_equal(line.kind, "record") || g_str_equal(line.kind, "trace");
}

/*
 * Drops each line that matches no checksum, since it is either damaged or another program's output. Returns whether
 * one of those has the syntax of a pmutest line.
 */
static bool check_block(struct verifier *verifier, uint64_t first_line_number, const char *checksums)
{
    size_t count = strlen(checksums) / CHECKSUM_LENGTH, line_indexes[CHECKSUM_BLOCK_LINES];
    match_lines(verifier->lines, checksums, count, line_indexes);
    if (first_line_number != verifier->checked_line_count + 1) {
        size_t block_start = verifier->lines->len;
        for (size_t i = 0; i < count; i++)
            block_start = MIN(block_start, line_indexes[i]);
        add_unchecked_lines(verifier, block_start);
        boot_add_gap(verifier->boot);
    }
    for (size_t i = 0; i < count; i++) {
        g_autofree char *text =
            line_indexes[i] == NO_LINE ? nullptr : g_steal_pointer(&verifier->lines->pdata[line_indexes[i]]);
        if (text)
            boot_add_line(verifier->boot, text, false);
        else
            boot_add_gap(verifier->boot);
    }
    bool dropped_log_line = false;
    for (size_t i = 0; i < verifier->lines->len; i++)
        dropped_log_line |= verifier->lines->pdata[i] && has_log_syntax(verifier->lines->pdata[i]);
    verifier->checked_line_count = first_line_number - 1 + count;
    g_ptr_array_set_size(verifier->lines, 0);
    return dropped_log_line;
}

/* A malformed `sum` line is ignored. The next one, or the `totals` line, then shows that it is missing. */
static void read_sum(struct verifier *verifier, const char *text)
{
    g_autoptr(GStringChunk) store = g_string_chunk_new(SUM_LINE_SIZE);
    const struct fields *sum = fields_parse(store, text);
    size_t length = strlen(field(sum, "crc"));
    if (!has_field(sum, "first") || length % CHECKSUM_LENGTH || length > CHECKSUM_BLOCK_LINES * CHECKSUM_LENGTH)
        return;
    verifier->boot->log->has_checksums = true;
    /* No later `first` can show that the last `sum` line has lost some of its checksums. */
    if (check_block(verifier, field_number(sum, "first"), field(sum, "crc")) && has_field(sum, "totals"))
        boot_add_gap(verifier->boot);
    g_strlcpy(verifier->totals_checksum, field(sum, "totals"), sizeof(verifier->totals_checksum));
}

static void read_totals(struct verifier *verifier, const char *text)
{
    struct boot *boot = verifier->boot;
    if (!*verifier->totals_checksum) {
        verifier_flush(verifier);
        if (boot->log->has_checksums)
            boot_add_gap(boot);
    } else if (!g_str_equal(checksum_compute(text, strlen(text)).text, verifier->totals_checksum)) {
        text = "# totals: status=damaged";
    }
    g_ptr_array_set_size(verifier->lines, 0);
    boot_add_line(boot, text, false);
}

void verifier_add_line(struct verifier *verifier, const char *text, const struct ktap_line *line)
{
    static const char *const host_kinds[] = {"host", "limit", "offer", nullptr}; /* run.sh inserts these */
    if (is_diagnostic(line, "pmutest") && strstr(line->body, " checksum="))
        verifier->boot->log->has_checksums = true;
    if (g_strv_contains(host_kinds, line->kind)) {
        boot_add_line(verifier->boot, text, false);
    } else if (is_diagnostic(line, "sum")) {
        read_sum(verifier, line->body);
    } else if (is_diagnostic(line, "totals")) {
        read_totals(verifier, text);
    } else {
        if (verifier->lines->len == HELD_LINE_LIMIT)
            verifier_flush(verifier);
        g_ptr_array_add(verifier->lines, g_strdup(text));
    }
}
