#include "tools/fields.h"

/* Copies a value without its quotes and escapes. Returns what follows it, or nullptr if the closing quote is lost. */
static const char *copy_value(GString *packed, const char *text)
{
    if (*text != '"') {
        size_t length = strcspn(text, " ");
        g_string_append_len(packed, text, (gssize)length);
        return text + length;
    }
    for (text++; *text && *text != '"'; text++) {
        text += text[0] == '\\' && (text[1] == '"' || text[1] == '\\');
        g_string_append_c(packed, *text);
    }
    return *text ? text + 1 : nullptr;
}

const struct fields *fields_parse(GStringChunk *store, const char *text)
{
    g_autoptr(GString) packed = g_string_sized_new(strlen(text) + 2);
    while (*(text += strspn(text, " ="))) {
        size_t length = strcspn(text, " ="), pair_start = packed->len;
        g_string_append_c(g_string_append_len(packed, text, (gssize)length), '\0');
        text += length;
        if (*text == '=' && !(text = copy_value(packed, text + 1))) {
            g_string_truncate(packed, pair_start);
            break;
        }
        g_string_append_c(packed, '\0');
    }
    return (const struct fields *)g_string_chunk_insert_len(store, packed->str, (gssize)packed->len);
}

static struct pair pair_at(const char *key)
{
    return (struct pair){key, *key ? key + strlen(key) + 1 : ""};
}

struct pair first_pair(const struct fields *fields)
{
    return pair_at(fields ? (const char *)fields : "");
}

struct pair next_pair(struct pair pair)
{
    return pair_at(pair.value + strlen(pair.value) + 1);
}

static struct pair find_pair(const struct fields *fields, const char *key)
{
    struct pair pair = first_pair(fields);
    while (*pair.key && !g_str_equal(pair.key, key))
        pair = next_pair(pair);
    return pair;
}

bool has_field(const struct fields *fields, const char *key)
{
    return *find_pair(fields, key).key;
}

const char *field(const struct fields *fields, const char *key)
{
    return find_pair(fields, key).value;
}

uint64_t field_number(const struct fields *fields, const char *key)
{
    const char *digits = field(fields, key);
    uint64_t value = 0;
    parse_number(digits, strlen(digits), &value);
    return value;
}

bool field_is(const struct fields *fields, const char *key, const char *value)
{
    return g_str_equal(field(fields, key), value);
}

GStrv subtract_list(const char *list, const char *excluded)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_auto(GStrv) excluded_items = g_strsplit(excluded, ",", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) remaining = g_strv_builder_new();
    for (char **item = excluded_items; *item; item++)
        g_hash_table_add(seen, *item);
    for (char **item = items; *item; item++)
        if (**item && !g_str_equal(*item, "-") && g_hash_table_add(seen, *item))
            g_strv_builder_add(remaining, *item);
    return g_strv_builder_end(remaining);
}
