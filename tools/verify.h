/* Checks the lines of one boot against its `sum` lines. See "Checksums" in docs/log.md. */
#pragma once

#include "lib/run/checksum.h"
#include "tools/diagnostics.h"

/* Holds each line until the `sum` that covers it arrives, and then adds it to `boot`. */
struct verifier {
    struct boot *boot;
    GPtrArray *lines;            /* since the last `sum`, without their console prefix */
    uint64_t checked_line_count; /* the lines that the `sum` lines so far have covered */
    char totals_checksum[CHECKSUM_LENGTH + 1];
};

/* `text` is `line` without its console prefix. */
void verifier_add_line(struct verifier *verifier, const char *text, const struct ktap_line *line);
/* Adds the held lines to the boot without a check. */
void verifier_flush(struct verifier *verifier);
