/* A log with any lines passes while it is intact, and does not after one line is deleted, cut or altered. */
#include "tests/fuzz/checksums.h"

#include "lib/run/checksum.h"
#include "tests/fuzz/target.h"
#include "tools/reader.h"

constexpr size_t MAX_BODY_BYTES = 200; /* of the input, each a character or a new line */

/* The start of the input. The rest gives the lines. */
struct damage {
    uint16_t position;
    uint8_t kind, replacement;
};

static void close_block(GString *log, struct checksum_block *block, const char *totals_line)
{
    char buffer[SUM_LINE_SIZE];
    struct text sum_line = TEXT_IN(buffer);
    if (checksum_block_close(block, totals_line, &sum_line))
        g_string_append_printf(log, "%s\n", buffer);
}

GString *add_checksums(const char *log)
{
    GString *result = g_string_new(nullptr);
    struct checksum_block block = {};
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        bool is_totals = starts_with(*line, "# totals:");
        if (is_totals || starts_with(*line, "# begin:"))
            close_block(result, &block, is_totals ? *line : nullptr);
        g_autofree char *text = g_strconcat(*line, starts_with(*line, "# pmutest:") ? " checksum=crc24" : "", nullptr);
        g_string_append_printf(result, "%s\n", text);
        bool is_from_host = starts_with(text, "# host:") || starts_with(text, "# limit:");
        if (!is_totals && !is_from_host && checksum_block_add(&block, text))
            close_block(result, &block, nullptr);
    }
    return result;
}

/* A small alphabet makes equal lines likely, which the reader must not confuse. */
static GString *generate_log(const uint8_t *bytes, size_t size)
{
    static const char *const starts[] = {"# trace: ", "# case: cpu=", "# record: 00",
                                         "# begin: suite=", "# stats: ms="};
    static const char alphabet[] = "0123456789abcdef";
    g_autoptr(GString) log = g_string_new("KTAP version 1\n1..1\n# pmutest: format=1\nok 1 counters.exact@big");
    for (size_t i = 0; i < MIN(size, MAX_BODY_BYTES); i++) {
        if (i == 0 || bytes[i] >= 'a')
            g_string_append_printf(log, "\n%s", starts[bytes[i] % COUNT_OF(starts)]);
        else
            g_string_append_c(log, alphabet[bytes[i] % strlen(alphabet)]);
    }
    return add_checksums(g_string_append(log, "\n# totals: cases=1 status=0\n")->str);
}

static enum status get_status(const GString *log)
{
    g_autoptr(GPtrArray) logs = parse_logs("input", log->str, log->len, false);
    return fleet_status(logs);
}

/* Returns false if the damage would change whitespace only. */
static bool apply_damage(GString *log, struct damage damage)
{
    size_t position = damage.position % log->len, end = position + strcspn(log->str + position, "\n");
    const char *previous_end = memrchr(log->str, '\n', position);
    size_t start = previous_end ? (size_t)(previous_end - log->str) + 1 : 0;
    char replacement = (char)('!' + damage.replacement % ('~' - '!'));
    if (g_ascii_isspace(log->str[position]) || log->str[position] == replacement)
        return false;
    if (damage.kind % 3 == 0)
        log->str[position] = replacement;
    else if (damage.kind % 3 == 1)
        g_string_erase(log, (gssize)position, (gssize)(end - position));
    else
        g_string_erase(log, (gssize)start, (gssize)(end - start));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct damage damage;
    if (size < sizeof(damage))
        return 0;
    memcpy(&damage, bytes, sizeof(damage));
    g_autoptr(GString) log = generate_log(bytes + sizeof(damage), size - sizeof(damage));
    assert(get_status(log) == STATUS_PASS);
    if (apply_damage(log, damage))
        assert(get_status(log) == STATUS_ERROR);
    return 0;
}
