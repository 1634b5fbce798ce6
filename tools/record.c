#include "tools/record.h"

#include "lib/ibs/sample.h"
#include "lib/run/tally.h"

#define WORD          8U
#define COMMON_VALUES UINT16_MAX /* up to here, a field may hold a finding's value by chance */

constexpr uint32_t BYTES_PER_LINE = 64;

static void add_field(void *fields, const char *name, uint32_t offset, uint64_t value)
{
    struct record_field item = {.offset = offset};
    g_strlcpy(item.name, name, sizeof(item.name));
    g_snprintf(item.value, sizeof(item.value), "0x%lx", value);
    g_array_append_vals(fields, &item, 1);
}

/* Adds what follows the last field. */
static void add_words(GArray *fields, const uint8_t *bytes, uint32_t size)
{
    uint32_t from = fields->len ? g_array_index(fields, struct record_field, fields->len - 1).offset + WORD : 0;
    for (uint32_t offset = from; offset < size; offset += WORD) {
        uint64_t value = 0;
        memcpy(&value, bytes + offset, MIN(WORD, size - offset));
        add_field(fields, "word", offset, value);
    }
}

/* The log has an IBS sample as its registers in the order of their MSRs. Those of the other unit are 0. */
static void add_ibs_fields(GArray *fields, const struct pmu *pmu, const uint8_t *bytes)
{
    struct ibs_sample sample = {.part = {pmu->family, pmu->model, pmu->ibs_caps}};
    memcpy(sample.registers, bytes, sizeof(sample.registers));
    bool of_fetch = !sample.registers[IBS_OP_CTL] && sample.registers[IBS_FETCH_CTL];
    uint64_t fetch_registers = BITS(IBS_FETCH_PHYSICAL, 0) | BIT(IBS_FETCH_EXTENDED) | BIT(IBS_FETCH_CTL2);
    g_autoptr(GStringChunk) store = g_string_chunk_new(IBS_TEXT_LIMIT);
    for_each_bit (home, (of_fetch ? fetch_registers : ~fetch_registers) & low_bits(IBS_REGISTERS)) {
        char buffer[IBS_TEXT_LIMIT];
        struct text text = TEXT_IN(buffer);
        ibs_describe(&sample, BIT(home), &text);
        for_each_pair (pair, fields_parse(store, buffer)) {
            struct record_field item = {.offset = home * WORD};
            g_strlcpy(item.name, pair.key, sizeof(item.name));
            g_strlcpy(item.value, pair.value, sizeof(item.value));
            g_array_append_val(fields, item);
        }
    }
}

static int by_offset(const void *a, const void *b)
{
    uint32_t first = ((const struct record_field *)a)->offset, second = ((const struct record_field *)b)->offset;
    return (first > second) - (first < second);
}

GArray *sample_fields(const struct pmu *pmu, const struct pebs_sample *sample)
{
    GArray *fields = g_array_new(false, false, sizeof(struct record_field));
    pebs_list_fields(pmu, sample, add_field, fields);
    g_array_sort(fields, by_offset);
    return fields;
}

GArray *record_fields(const struct pmu *pmu, const uint8_t *bytes, uint32_t size)
{
    struct pebs_sample sample = {0};
    if (pmu->pebs != PEBS_NONE)
        pebs_decode(pmu, bytes, size, &sample);
    GArray *fields =
        sample.bytes ? sample_fields(pmu, &sample) : g_array_new(false, false, sizeof(struct record_field));
    if (pmu->ibs_caps && size == IBS_REGISTERS * WORD)
        add_ibs_fields(fields, pmu, bytes);
    else
        add_words(fields, bytes, size);
    return fields;
}

bool has_whole_record(const struct log *log, const struct entry *finding, const struct pmu *pmu)
{
    uint32_t size = finding->record->len;
    if (size == RECORD_LIMIT || (log->has_checksums && !finding->is_unverified && !finding->precedes_gap))
        return true;
    if (pmu->pebs == PEBS_NONE)
        return size == IBS_REGISTERS * WORD;
    struct pebs_sample sample;
    if (pebs_decode(pmu, finding->record->data, size, &sample) == PEBS_DECODED && sample.size == size)
        return true;
    /* A finding of a wrong size or index gives the length of a record that the CPU itself wrote short. */
    bool has_stated_length =
        field_number(finding->fields, "actual") == size || field_number(finding->fields, "expected") == size;
    return has_stated_length && (sample.size - size) % BYTES_PER_LINE != 0;
}

/* An offset settles the word. Among the fields that are left, the name counts most, and then the value. */
uint32_t wrong_field(const GArray *fields, const struct fields *finding)
{
    bool placed = has_field(finding, "offset");
    uint64_t offset = field_number(finding, "offset"), actual = field_number(finding, "actual");
    const char *name = field(finding, "field"), *value = field(finding, "actual");
    uint32_t found = NO_FIELD, best = 0;
    for (uint32_t i = 0; i < fields->len; i++) {
        const struct record_field *item = &g_array_index(fields, struct record_field, i);
        bool named = g_ascii_strcasecmp(item->name, name) == 0;
        bool holds = actual > COMMON_VALUES && g_str_equal(item->value, value);
        uint32_t score = named << 2 | holds << 1 | placed;
        if (score > best && (!placed || item->offset / WORD == offset / WORD)) {
            best = score;
            found = i;
        }
    }
    return found;
}
