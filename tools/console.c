#include "tools/console.h"

#define ESCAPE 0x1b
#define DELETE 0x7f
/* XML forbids these two. */
#define NOT_A_MARK      0xfffe
#define NOT_A_CHARACTER 0xffff

char *printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool forbidden = g_unichar_iscntrl(character) || character == NOT_A_MARK || character == NOT_A_CHARACTER;
        g_string_append_unichar(result, forbidden ? '?' : g_unichar_isspace(character) ? ' ' : character);
    }
    return g_string_free(result, false);
}

/* LAVA logs each quote as \". No line of pmutest has a backslash before its first quote. */
static void restore_quotes(GString *line)
{
    const char *quote = strchr(line->str, '"');
    if (quote && quote > line->str && quote[-1] == '\\')
        g_string_replace(line, "\\\"", "\"", 0);
}

/* Removes the CR, LF or colour reset at the end of `line` that rsyslog, `cat -v` or a logger has written as text. */
static void strip_escaped_line_end(GString *line)
{
    static const char *const suffixes[] = {"#012", "#015", "#033[0m", "\\n", "\\r", "^M", "^[[0m"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i]);
        while (line->len >= length && !memcmp(line->str + line->len - length, suffixes[i], length))
            g_string_truncate(line, line->len - length);
    }
}

static void end_line(struct console *console)
{
    strip_escaped_line_end(console->line);
    restore_quotes(console->line);
    g_autofree char *cleaned = g_str_is_ascii(console->line->str) ? NULL : printable(console->line->str);
    console->on_line(console->context, cleaned ? cleaned : console->line->str);
    g_string_truncate(console->line, 0);
    console->state = CONSOLE_TEXT;
}

/* ECMA-48: a control sequence is ESC [ and ends with a byte from @ on. Other escapes end with a byte from 0 on. */
static void follow_escape(struct console *console, uint8_t byte)
{
    if (console->state == CONSOLE_ESCAPE && byte == '[')
        console->state = CONSOLE_SEQUENCE;
    else if (byte >= (console->state == CONSOLE_ESCAPE ? '0' : '@'))
        console->state = CONSOLE_TEXT;
}

/* Dropping NUL bytes, which an idle serial line gives, also reads a capture that was saved as UTF-16. */
void console_feed(struct console *console, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i] == '\t' ? ' ' : bytes[i];
        if (byte == '\n' || byte == '\r')
            end_line(console);
        else if (byte == ESCAPE)
            console->state = CONSOLE_ESCAPE;
        else if (console->state != CONSOLE_TEXT)
            follow_escape(console, byte);
        else if (byte >= ' ' && byte != DELETE && console->line->len < CONSOLE_LINE_LIMIT)
            g_string_append_c(console->line, (char)byte);
    }
}
