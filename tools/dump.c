#include "tools/dump.h"

#include "lib/lines.h"

#define RECORD_MARK "# record: "

/* So many characters tell UTF-16 from a record. Two may be a byte-order mark and something odd. */
#define WIDE_SAMPLE 32
#define WIDE_ODD    2

static bool is_text_byte(uint8_t byte)
{
    return byte >= ' ' || g_ascii_isspace(byte) || byte == '\033';
}

static bool is_wide_text(const uint8_t *bytes, size_t size)
{
    struct lines lines = lines_in(bytes, size);
    if (!lines.wide || size / 2 < WIDE_SAMPLE)
        return false;
    uint32_t odd = 0;
    for (size_t i = 0; i < WIDE_SAMPLE; i++)
        odd += !is_text_byte(bytes[2 * i + lines.big_endian]) || bytes[2 * i + !lines.big_endian];
    return odd <= WIDE_ODD;
}

/* A real record has control characters, such as zero bytes. A serial capture may have them too. */
static bool is_text(const uint8_t *bytes, size_t size)
{
    size_t plain = 0;
    while (plain < size && is_text_byte(bytes[plain]))
        plain++;
    return plain == size || is_wide_text(bytes, size) || memmem(bytes, size, RECORD_MARK, strlen(RECORD_MARK));
}

/* Takes pairs of digits, with or without spaces, and returns what follows them. */
static const char *add_hex(GByteArray *run, const char *text)
{
    for (; g_ascii_isxdigit(*(text += strspn(text, " "))) && g_ascii_isxdigit(text[1]); text += 2) {
        uint8_t byte = (uint8_t)(g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]));
        g_byte_array_append(run, &byte, 1);
    }
    return text;
}

/*
 * Whether `line` groups its digits into words, as `od -tx8` and `hexdump` do in little-endian order and `xxd -g8` does
 * in memory order. The text does not show which. A record is longer than one word, so a first line is too.
 */
static bool has_words(const char *line, bool is_first_line)
{
    constexpr size_t WORD_DIGITS = 16;
    for (const char *at = line; g_ascii_isxdigit(*at);) {
        size_t length = strspn(at, "0123456789abcdefABCDEF");
        const char *next = at + length + strspn(at + length, " ");
        if (length > 2 && (at > line || g_ascii_isxdigit(*next) || (is_first_line && length <= WORD_DIGITS)))
            return true;
        at = next;
    }
    return false;
}

static GByteArray *new_run(GPtrArray *runs)
{
    g_ptr_array_add(runs, g_byte_array_new());
    return runs->pdata[runs->len - 1];
}

/* Returns the number of a line that is wrong, or 0. In a log, any other line ends a run of records. */
static uint32_t read_text(GPtrArray *runs, const uint8_t *bytes, size_t size, bool as_log)
{
    g_autofree char *buffer = g_malloc(size + 2);
    struct text line = text_in(buffer, size + 2);
    GByteArray *run = NULL;
    for (struct lines lines = lines_in(bytes, size); lines_next(&lines, &line);) {
        const char *mark = strstr(buffer, RECORD_MARK);
        if (!line.length || (!as_log && buffer[0] == '#'))
            continue;
        if (as_log && !mark) {
            run = NULL;
            continue;
        }
        if (!as_log && has_words(buffer, !run))
            return lines.number;
        run = run ? run : new_run(runs);
        const char *rest = add_hex(run, as_log ? mark + strlen(RECORD_MARK) : buffer);
        if (*rest && *rest != '#')
            return lines.number;
    }
    return 0;
}

GPtrArray *dump_parse(const uint8_t *bytes, size_t size, struct text *error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    uint32_t wrong = 0;
    if (is_text(bytes, size))
        wrong = read_text(runs, bytes, size, true);
    else
        g_byte_array_append(new_run(runs), bytes, (guint)size);
    if (!runs->len)
        wrong = read_text(runs, bytes, size, false);
    if (wrong)
        text_add(error,
                 "line %u is neither bytes in hexadecimal, as `xxd -p` and `od -An -v -tx1` print them, nor a log's "
                 "record; words of several bytes have no known byte order",
                 wrong);
    else if (!runs->len)
        text_add(error, "it holds no record");
    return error->length ? NULL : g_steal_pointer(&runs);
}
