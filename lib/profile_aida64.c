/*
 * Three kinds of line matter, and all others are ignored. Separators and headings differ between versions of AIDA64.
 *
 *   ------[ MSR Registers / Logical CPU #4 ]------
 *   CPUID 00000007: 44C009D7-00000003-00000000-00040430 [SL 01]
 *   MSR 000001A0: 0000-0000-0085-0089
 */
#include "lib/profile_aida64.h"

#include "lib/lines.h"
#include "lib/msr.h"

constexpr size_t LINE_SIZE = 256;
constexpr size_t REGISTER_DIGITS = 8;

struct parser {
    struct profile *profiles;
    uint32_t count, capacity;
    struct leaf_id previous_leaf;
    uint64_t first_cpu_number; /* the number that headings give to profiles[0]: 0 or 1, depending on the version */
    uint64_t msr_cpu_index;    /* the profile that the current MSR section describes */
};

/* Advances `*cursor` past any separators and a field of exactly `digits` hexadecimal digits. */
static bool read_hex_field(const char **cursor, size_t digits, uint32_t *value)
{
    const char *start = *cursor;
    while (*start == ' ' || *start == ':' || *start == '-')
        start++;
    uint64_t parsed;
    if (strlen(start) < digits || !parse_hex(start, digits, &parsed))
        return false;
    *value = (uint32_t)parsed;
    *cursor = start + digits;
    return true;
}

/* Returns the text after the first occurrence of `marker` in `line`, or nullptr. */
static const char *find_text_after(const char *line, const char *marker)
{
    for (; *line; line++)
        if (starts_with(line, marker))
            return line + strlen(marker);
    return nullptr;
}

/* Returns the rest of a line that starts with `keyword` and a register index, or nullptr for any other line. */
static const char *read_register_index(const char *line, const char *keyword, uint32_t *index)
{
    if (!starts_with(line, keyword))
        return nullptr;
    line += strlen(keyword);
    return read_hex_field(&line, REGISTER_DIGITS, index) ? line : nullptr;
}

/* This and read_msr() return an error message, or nullptr. */
static const char *read_leaf(struct parser *parser, uint32_t leaf, const char *cursor)
{
    uint32_t values[4];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!read_hex_field(&cursor, REGISTER_DIGITS, &values[i]))
            return "expected `CPUID LEAF: EAX-EBX-ECX-EDX` in this AIDA64 dump";
    if (leaf == 0 && parser->count == parser->capacity)
        return "too many CPUs; keep one of each core type";
    if (leaf == 0)
        parser->profiles[parser->count++] = (struct profile){};
    if (!parser->count)
        return "the first CPUID line of an AIDA64 dump must be leaf 0";
    /* Old versions have no [SL nn] tag, and repeat the leaf for each subleaf in order. */
    uint32_t subleaf = leaf && leaf == parser->previous_leaf.leaf ? parser->previous_leaf.subleaf + 1 : 0;
    const char *tag = find_text_after(cursor, "[SL ");
    if (tag && !read_hex_field(&tag, 2, &subleaf))
        return "expected a subleaf as `[SL nn]` in this AIDA64 dump";
    parser->previous_leaf = (struct leaf_id){leaf, subleaf};
    profile_set_cpuid(&parser->profiles[parser->count - 1], leaf, subleaf,
                      (struct cpuid){values[0], values[1], values[2], values[3]});
    return nullptr;
}

/* Keeps only the MSRs that enumerate the PMU. `< FAILED >` stands for a read that raised #GP. */
static const char *read_msr(struct parser *parser, uint32_t index, const char *cursor)
{
    bool enumerates_pmu = index == MSR_MICROCODE || index == MSR_MISC_ENABLE || index == MSR_PERF_CAPABILITIES;
    if (!enumerates_pmu || find_text_after(cursor, "FAILED") || parser->msr_cpu_index >= parser->count)
        return nullptr;
    uint64_t value = 0;
    for (uint32_t i = 0, quarter; i < 4; i++) {
        if (!read_hex_field(&cursor, 4, &quarter))
            return "expected `MSR INDEX: XXXX-XXXX-XXXX-XXXX` in this AIDA64 dump";
        value = value << 16 | quarter;
    }
    profile_set_msr(&parser->profiles[parser->msr_cpu_index], index, value);
    return nullptr;
}

/* An MSR section without a CPU number describes the first CPU. */
static void read_heading(struct parser *parser, const char *line)
{
    const char *digits = find_text_after(line, "CPU #");
    size_t length = 0;
    while (digits && digits[length] >= '0' && digits[length] <= '9')
        length++;
    uint64_t number = 0;
    bool has_number = length && parse_number(digits, length, &number);
    if (find_text_after(line, "MSR Registers"))
        parser->msr_cpu_index = has_number ? number - parser->first_cpu_number : 0;
    else if (has_number && !parser->count)
        parser->first_cpu_number = number;
}

static const char *read_line(struct parser *parser, const char *line)
{
    uint32_t index;
    const char *rest;
    if ((rest = read_register_index(line, "CPUID ", &index)))
        return read_leaf(parser, index, rest);
    if ((rest = read_register_index(line, "MSR ", &index)))
        return read_msr(parser, index, rest);
    read_heading(parser, line);
    return nullptr;
}

bool is_aida64_dump(const char *bytes, size_t size)
{
    char buffer[LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    uint32_t leaf;
    for (struct lines lines = lines_in(bytes, size); lines_next(&lines, &line);)
        if (read_register_index(buffer, "CPUID ", &leaf) && leaf == 0)
            return true;
    return false;
}

uint32_t aida64_parse(const char *bytes, size_t size, struct profile *profiles, uint32_t capacity, struct text *error)
{
    struct parser parser = {.profiles = profiles, .capacity = capacity};
    char buffer[LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    for (struct lines lines = lines_in(bytes, size); lines_next(&lines, &line);) {
        const char *message = read_line(&parser, buffer);
        if (message) {
            text_add(error, "line %u: %s: %.100s", lines.number, message, buffer);
            return 0;
        }
    }
    return parser.count;
}
