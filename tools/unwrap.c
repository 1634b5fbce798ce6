/*
 * A line is continued if it is as long as the longest line of the log, the next line is no KTAP line, and the two
 * together have the syntax of one. The last condition keeps other console output from being joined to a long line.
 */
#include "tools/unwrap.h"

#include "tools/console.h"
#include "tools/syntax.h"

constexpr size_t MIN_TERMINAL_WIDTH = 72;

/* Returns the length of the prefix that `line` shares with `pending`, such as a timestamp with other digits, or 0. */
static size_t get_shared_prefix_length(const char *pending, size_t prefix_length, const char *line)
{
    for (size_t i = 0; i < prefix_length; i++)
        if (line[i] != pending[i] && !(g_ascii_isdigit(line[i]) && g_ascii_isdigit(pending[i])))
            return 0;
    return prefix_length;
}

/* Whether every word of `text` is `key=value`. With `may_be_cut`, the last word can be incomplete. */
static bool has_only_fields(const char *text, bool may_be_cut)
{
    bool is_quoted = false, has_key = true;
    for (; *text; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '"')
            is_quoted = !is_quoted;
        else if (*text == ' ' && !is_quoted && !has_key)
            return false;
        else if (*text == '=' || (*text == ' ' && !is_quoted && text[1] && text[1] != ' '))
            has_key = *text == '=';
    }
    return may_be_cut || (has_key && !is_quoted);
}

static bool is_valid_join(const struct unwrapper *unwrapper, const char *joined, bool may_be_cut)
{
    struct ktap_line line = parse_ktap_line(joined, 0);
    return line.has_fields ? has_only_fields(line.body, may_be_cut) : unwrapper->is_wrapped;
}

/* Appends `line` to the pending line and returns true if it continues that. Some terminals trim a trailing space. */
static bool join_line(struct unwrapper *unwrapper, const char *line)
{
    GString *pending = unwrapper->pending;
    bool lost_space = unwrapper->is_wrapped && unwrapper->last_length + 1 == unwrapper->longest_line;
    if (unwrapper->longest_line < MIN_TERMINAL_WIDTH || pending->len > CONSOLE_LINE_LIMIT ||
        (unwrapper->last_length != unwrapper->longest_line && !lost_space) || strlen(line) > unwrapper->longest_line ||
        !g_str_is_ascii(line))
        return false;
    struct ktap_line first = parse_ktap_line(pending->str, 0);
    const char *rest = line + get_shared_prefix_length(pending->str, first.prefix_length, line);
    struct ktap_line next = parse_ktap_line(rest, 0);
    /* Values such as `1..2` look like a plan. */
    bool starts_line = next.type == LINE_VERSION || next.type == LINE_DIAGNOSTIC || next.type == LINE_RESULT;
    if (first.type == LINE_OTHER || starts_line)
        return false;
    size_t old_length = pending->len;
    g_string_append(g_string_append(pending, lost_space ? " " : ""), rest);
    if (!is_valid_join(unwrapper, pending->str, strlen(line) + 1 >= unwrapper->longest_line)) {
        g_string_truncate(pending, old_length);
        return false;
    }
    unwrapper->is_wrapped = true;
    return true;
}

void unwrap_flush(struct unwrapper *unwrapper)
{
    if (unwrapper->pending->len)
        unwrapper->on_line(unwrapper->context, g_strchomp(unwrapper->pending->str));
    g_string_truncate(unwrapper->pending, 0);
}

void unwrap_add_line(void *context, const char *line)
{
    struct unwrapper *unwrapper = context;
    size_t length = strlen(line);
    if (!length)
        return;
    if (!join_line(unwrapper, line)) {
        unwrap_flush(unwrapper);
        g_string_append_len(unwrapper->pending, line, (gssize)length);
        enum line_type type = parse_ktap_line(line, 0).type;
        if (type == LINE_VERSION || (type != LINE_OTHER && length > unwrapper->longest_line)) {
            unwrapper->longest_line = length;
            unwrapper->is_wrapped = false;
        }
    }
    unwrapper->last_length = length;
}
