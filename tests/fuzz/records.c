/* Any bytes decode, in every PEBS layout and as IBS registers, into fields that lie within them and hold their bits. */
#include "lib/ibs/sample.h"
#include "lib/pebs/source.h"
#include "tests/fuzz/target.h"
#include "tools/dump.h"
#include "tools/record.h"

#define LAST_DS_FORMAT 6

static void check_field(void *context, const char *name, uint32_t offset, uint64_t value)
{
    const GByteArray *record = context;
    uint64_t word;
    assert(name[0] && offset + sizeof(word) <= record->len);
    memcpy(&word, record->data + offset, sizeof(word));
    assert(value == word || value == (uint32_t)word || value == (uint16_t)word || value == word >> 48 ||
           value == bits_of(word, 47, 32));
}

static void check_pebs(const struct pmu *pmu, const uint8_t *bytes, size_t size)
{
    struct pebs_sample sample;
    if (pebs_decode(pmu, bytes, size, &sample) == PEBS_DECODED)
        assert(sample.size > 0 && sample.size <= size);
    pebs_list_fields(pmu, &sample, check_field, &(GByteArray){(uint8_t *)bytes, (guint)size});
    for (enum memory_event event = MEMORY_OTHER; event <= MEMORY_STORE_LATENCY; event++)
        assert(pebs_source_decode(pmu, event, sample.source.value, sample.latency.value, sample.tsx.value).name);
}

static void check_ibs(const uint8_t *bytes, size_t size)
{
    struct ibs_sample sample = {0};
    memcpy(&sample, bytes, MIN(size, sizeof(sample)));
    char buffer[IBS_TEXT_LIMIT];
    struct text text = TEXT_IN(buffer);
    ibs_describe(&sample, low_bits(IBS_REGISTERS), &text);
    assert(strstr(buffer, " data_src=0x") && text.length + 1 < sizeof(buffer));
}

/* The last byte picks the core. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!size)
        return 0;
    const struct core *core = core_at(bytes[size - 1] % 64);
    struct pmu pmu = {.core = core ? core : core_at(0), .pebs = PEBS_DS, .pebs_timed = size % 2};
    for (pmu.pebs_format = 0; pmu.pebs_format <= LAST_DS_FORMAT; pmu.pebs_format++)
        check_pebs(&pmu, bytes, size);
    pmu.pebs = PEBS_ARCH;
    check_pebs(&pmu, bytes, size);
    g_array_unref(record_fields(&pmu, bytes, (uint32_t)size));
    check_ibs(bytes, size);

    char message[256];
    struct text error = TEXT_IN(message);
    g_autoptr(GPtrArray) runs = dump_parse(bytes, size, &error);
    assert((runs == NULL) == (error.length > 0));
    return 0;
}
