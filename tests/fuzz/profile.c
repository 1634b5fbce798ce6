/* Any file gives profiles that can be enumerated, or a message. */
#include "lib/pmu.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct profile profiles[4];
    char message[256], description[512];
    struct text error = TEXT_IN(message);
    uint32_t count = profile_parse((const char *)bytes, size, profiles, COUNT_OF(profiles), &error);
    assert(count <= COUNT_OF(profiles));
    assert((count == 0) == (error.length > 0));
    for (uint32_t i = 0; i < count; i++) {
        struct pmu pmu;
        struct text text = TEXT_IN(description);
        pmu_enumerate(&pmu, &profiles[i], NULL);
        pmu_describe(&pmu, &text);
        assert(pmu.core && pmu_same_type(&pmu, &pmu));
        assert(pmu.kind != PMU_NONE || pmu.absent);
    }
    return 0;
}
