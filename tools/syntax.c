#include "tools/syntax.h"

#include "lib/text.h"

#include <glib.h>

#define VERSION_LINE "KTAP version 1"

/* Reads decimal digits up to a space or the end of `text`. Returns what follows them, or nullptr. */
static const char *read_decimal(const char *text, uint64_t *number)
{
    size_t length = strspn(text, "0123456789");
    return (!text[length] || text[length] == ' ') && parse_number(text, length, number) ? text + length : nullptr;
}

static bool parse_plan(const char *text, struct ktap_line *line)
{
    const char *rest = starts_with(text, "1..") ? read_decimal(text + strlen("1.."), &line->number) : nullptr;
    return rest && (!*rest || starts_with(rest, " #"));
}

static bool parse_result(const char *text, struct ktap_line *line)
{
    line->failed = starts_with(text, "not ");
    text += line->failed ? strlen("not ") : 0;
    line->body = starts_with(text, "ok ") ? read_decimal(text + strlen("ok "), &line->number) : nullptr;
    return line->body;
}

static bool parse_diagnostic(const char *text, struct ktap_line *line)
{
    if (!starts_with(text, "# "))
        return false;
    text += strlen("# ");
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (!length || length >= sizeof(line->kind) || text[length] != ':')
        return false;
    memcpy(line->kind, text, length);
    line->body = text + length + 1 + strspn(text + length + 1, " ");
    line->has_fields = line->body[strcspn(line->body, " =")] == '=';
    return true;
}

static const char *skip_prefix_hashes(const char *text, uint32_t count)
{
    for (const char *hash; count > 0 && (hash = strstr(text, "# ")); count--)
        text = hash + strlen("# ");
    return text;
}

struct ktap_line parse_ktap_line(const char *text, uint32_t prefix_hashes)
{
    if (g_str_has_suffix(text, VERSION_LINE))
        return (struct ktap_line){.type = LINE_VERSION, .prefix_length = strlen(text) - strlen(VERSION_LINE)};
    struct ktap_line line = {};
    for (const char *at = skip_prefix_hashes(text, prefix_hashes); *(at += strcspn(at, "#1no")); at++) {
        if (at > text && (g_ascii_isalnum(at[-1]) || at[-1] == '.'))
            continue;
        line.prefix_length = (size_t)(at - text);
        line.type = parse_diagnostic(at, &line) ? LINE_DIAGNOSTIC
                    : parse_result(at, &line)   ? LINE_RESULT
                    : parse_plan(at, &line)     ? LINE_PLAN
                                                : LINE_OTHER;
        if (line.type != LINE_OTHER || (starts_with(at, "# ") && !starts_with(at, "# # ")))
            break;
    }
    return line;
}
