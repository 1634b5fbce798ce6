/* The rules that checks name. Each is one row of a file in lib/rules/, and docs/rules.md is made from them. */
#pragma once

#include "lib/base.h"

enum standing {
    ARCH,   /* the vendor's manual says so */
    DRIVER, /* Linux, KVM or a vendor's erratum depends on it */
    UNSURE, /* gives a note, within the bound of its row in lib/tolerances/unsure.def */
};

enum rule_flag {
    RULE_COUNT = 1 << 0,       /* an SMI or a foreign NMI can break it, so a disturbed case is run again */
    RULE_MEASUREMENT = 1 << 1, /* has no expected value: it names what case_measured() reports */
};

enum outcome {
    OUTCOME_PASS,
    OUTCOME_NOTE,
    OUTCOME_KNOWN,
    OUTCOME_FAIL,
    OUTCOME_ERROR, /* the test could not be trusted */
};

enum rule_id {
#define RULE(id, name, standing, flags, text, source) id,
#include "lib/rules/all.def"
#undef RULE
    RULE_TOTAL,
};

struct rule {
    const char *name;
    enum standing standing;
    uint32_t flags;
    const char *text; /* what must hold, as one sentence that explains a failure to its reader */
    const char *source;
};

extern const struct rule rules[RULE_TOTAL];
