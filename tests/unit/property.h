/* What the seeded property tests share. Each links the fuzz target of its name. */
#pragma once

#include "tests/fuzz/target.h"

#include <glib.h>
#include <setjmp.h>

#include <cmocka.h>

static inline uint32_t pick(uint64_t *random, size_t count)
{
    return (uint32_t)(random_next(random) % count);
}

static inline GString *file_text(const char *path)
{
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_string_new_len(bytes, (gssize)size);
}

/* Changes a byte, drops a stretch, or copies a stretch elsewhere. */
static inline void mutate(GString *text, uint64_t *random)
{
    uint32_t at = pick(random, text->len), room = (uint32_t)text->len - at - 1;
    uint32_t length = pick(random, MIN(room, 80U) + 1);
    g_autofree char *stretch = g_memdup2(text->str + at, length + 1);
    uint32_t kind = pick(random, 3);
    if (kind == 0)
        text->str[at] = (char)random_next(random);
    else if (kind == 1)
        g_string_erase(text, at, length);
    else
        g_string_insert_len(text, pick(random, text->len), stretch, length);
}

static inline void fuzz_briefly(const char *path, uint32_t rounds)
{
    g_autoptr(GString) seed = file_text(path);
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t random = round;
        g_autoptr(GString) text = g_string_new_len(seed->str, (gssize)seed->len);
        for (uint32_t count = pick(&random, 8); count > 0; count--)
            mutate(text, &random);
        g_autofree uint8_t *exact = g_memdup2(text->str, text->len);
        LLVMFuzzerTestOneInput(exact, text->len);
    }
}

/* The same text as an editor might save it: with other line ends, blank lines, a byte-order mark, or in UTF-16. */
static inline GString *as_saved(const char *clean, uint64_t *random)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r", "\033[0m\n", " \t\n\n", "\u00a0# caf\u00e9\r\n"};
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    g_autoptr(GString) text = g_string_new(pick(random, 2) ? "\ufeff" : "");
    g_string_append_len(text, clean, (gssize)(strlen(clean) - pick(random, 2)));
    g_string_replace(text, "\n", line_ends[pick(random, COUNT_OF(line_ends))], 0);
    gsize size;
    g_autofree char *saved =
        g_convert(text->str, -1, encodings[pick(random, COUNT_OF(encodings))], "UTF-8", NULL, &size, NULL);
    return g_string_new_len(saved, (gssize)size);
}
