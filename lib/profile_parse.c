/* Reads CPU profiles from the raw output of the cpuid program, with MSR values added by hand or by pmureport. */
#include "lib/glob.h"
#include "lib/lines.h"
#include "lib/profile_aida64.h"

#define LINE_LIMIT 256
#define LEAF_WORDS 10 /* leaf, subleaf, and a name and a value for each register; no line has more */

struct parser {
    struct profile *profiles;
    uint32_t count, capacity;
    bool has_leaves; /* the newest profile does, be they kept or not */
    struct span words[LEAF_WORDS];
    uint32_t word_count;
};

static bool is_separator(char letter)
{
    return letter == ' ' || letter == ':' || letter == '=' || letter == ',';
}

/* Words past the limit are counted, not kept. */
static void split(struct parser *parser, const char *line)
{
    parser->word_count = 0;
    while (*line && *line != '#') {
        size_t length = 0;
        while (line[length] && line[length] != '#' && !is_separator(line[length]))
            length++;
        if (length && parser->word_count++ < LEAF_WORDS)
            parser->words[parser->word_count - 1] = (struct span){line, length};
        line += MAX(length, 1U);
    }
}

static bool word_is(struct span word, const char *name)
{
    size_t same = 0;
    while (same < word.length && lower_case(word.data[same]) == name[same])
        same++;
    return same == word.length && !name[same];
}

static bool read_32(struct span word, uint32_t *value)
{
    uint64_t wide = 0;
    bool fits = parse_hex(word.data, word.length, &wide) && wide <= UINT32_MAX;
    *value = (uint32_t)wide;
    return fits;
}

/* Each reader returns what is wrong with its line, or NULL. */
static const char *read_heading(struct parser *parser)
{
    uint64_t number;
    const struct span *word = &parser->words[1];
    if (parser->word_count > 2 || (parser->word_count == 2 && !parse_number(word->data, word->length, &number)))
        return "expected `CPU:` or `CPU N:`";
    if (!parser->has_leaves)
        return NULL;
    if (parser->count == parser->capacity)
        return "too many CPUs; keep one of each core type";
    parser->profiles[parser->count++] = (struct profile){0};
    parser->has_leaves = false;
    return NULL;
}

static const char *read_msr(struct parser *parser)
{
    struct profile *profile = &parser->profiles[parser->count - 1];
    const struct span *words = parser->words;
    uint32_t index;
    uint64_t value, old;
    if (parser->word_count != 3 || !read_32(words[1], &index) || !parse_hex(words[2].data, words[2].length, &value))
        return "expected `msr 0xINDEX: 0xVALUE`";
    if (profile_msr(profile, index, &old) && old != value)
        return "this MSR already has another value";
    profile_set_msr(profile, index, value);
    return profile_msr(profile, index, &old) ? NULL : "too many MSRs for one CPU";
}

static bool has_leaf_0(const struct profile *profile)
{
    return profile_cpuid(profile, 0, 0).ebx != 0;
}

static uint32_t signature(const struct profile *profile)
{
    return profile_cpuid(profile, 1, 0).eax;
}

static const char *read_leaf(struct parser *parser)
{
    static const char *const names[] = {"eax", "ebx", "ecx", "edx"};
    struct profile *profile = &parser->profiles[parser->count - 1];
    const struct span *words = parser->words;
    uint32_t leaf, subleaf, values[4];
    if (!read_32(words[0], &leaf))
        return "not a line of `cpuid -1 -r` or of an AIDA64 dump; a comment starts with #";
    bool sound = parser->word_count == LEAF_WORDS && read_32(words[1], &subleaf);
    for (uint32_t i = 0; sound && i < COUNT_OF(names); i++)
        sound = word_is(words[2 + 2 * i], names[i]) && read_32(words[3 + 2 * i], &values[i]);
    if (!sound)
        return "expected `0xLEAF 0xSUBLEAF: eax=0x... ebx=0x... ecx=0x... edx=0x...`";
    if (leaf == 0 && subleaf == 0 && has_leaf_0(profile))
        return "leaf 0 comes twice; a `CPU:` line starts the next CPU";
    profile_set_cpuid(profile, leaf, subleaf, (struct cpuid){values[0], values[1], values[2], values[3]});
    parser->has_leaves = true;
    return NULL;
}

static const char *read_line(struct parser *parser, const char *line, bool cut)
{
    if (cut && !strchr(line, '#'))
        return "the line is too long";
    split(parser, line);
    if (!parser->word_count)
        return NULL;
    if (word_is(parser->words[0], "cpu"))
        return read_heading(parser);
    return word_is(parser->words[0], "msr") ? read_msr(parser) : read_leaf(parser);
}

/* MSR lines that were added once, above or below a dump of a whole machine, hold for all its CPUs. */
static void share_msrs(struct profile *profiles, uint32_t count)
{
    const struct profile *holder = profiles[0].msr_count ? &profiles[0] : &profiles[count - 1];
    for (const struct profile *other = profiles; other < profiles + count; other++)
        if (other != holder && other->msr_count)
            return;
    for (struct profile *other = profiles; other < profiles + count; other++)
        for (uint32_t i = 0; i < holder->msr_count && signature(other) == signature(holder); i++)
            profile_set_msr(other, holder->msrs[i].index, holder->msrs[i].value);
}

static bool check_identities(const struct profile *profiles, uint32_t count, struct text *error)
{
    for (uint32_t i = 0; i < count; i++) {
        if (has_leaf_0(&profiles[i]) && signature(&profiles[i]))
            continue;
        text_add(error, "CPU %u lacks CPUID leaf 0 or 1; a profile is the output of `cpuid -1 -r` or an AIDA64 dump",
                 i);
        return false;
    }
    return true;
}

static uint32_t parse_cpuid_output(const char *bytes, size_t size, struct profile *profiles, uint32_t capacity,
                                   struct text *error)
{
    struct parser parser = {.profiles = profiles, .count = 1, .capacity = capacity};
    struct lines lines = lines_in(bytes, size);
    char buffer[LINE_LIMIT];
    struct text line = TEXT_IN(buffer);
    profiles[0] = (struct profile){0};
    while (lines_next(&lines, &line)) {
        const char *message = read_line(&parser, buffer, lines.cut);
        if (message) {
            text_add(error, "line %u: %s: %.100s", lines.number, message, buffer);
            return 0;
        }
    }
    return parser.count;
}

uint32_t profile_parse(const char *bytes, size_t size, struct profile *profiles, uint32_t capacity, struct text *error)
{
    if (size > PROFILE_FILE_LIMIT) {
        text_add(error, "a profile file may have %u MiB at most", PROFILE_FILE_LIMIT >> 20);
        return 0;
    }
    if (!capacity) {
        text_add(error, "too many CPUs");
        return 0;
    }
    auto parse = is_aida64_dump(bytes, size) ? aida64_parse : parse_cpuid_output;
    uint32_t count = parse(bytes, size, profiles, capacity, error);
    if (!count)
        return 0;
    share_msrs(profiles, count);
    return check_identities(profiles, count, error) ? count : 0;
}
