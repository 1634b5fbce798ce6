/* Any text gives profiles that can be enumerated, or a message, when it is read as an AIDA64 dump. */
#include "lib/pmu.h"
#include "lib/profile_aida64.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct profile profiles[4];
    char message[256];
    struct text error = TEXT_IN(message);
    uint32_t count = aida64_parse((const char *)bytes, size, profiles, COUNT_OF(profiles), &error);
    assert(count <= COUNT_OF(profiles) && !(count && error.length));
    assert(count || error.length || !is_aida64_dump((const char *)bytes, size));
    for (uint32_t i = 0; i < count; i++) {
        struct pmu pmu;
        assert(profiles[i].msr_count <= 3);
        pmu_enumerate(&pmu, &profiles[i], nullptr);
        assert(pmu.core && (pmu.kind != PMU_NONE || pmu.absent));
    }
    return 0;
}
