/* The log's line checksums and its `sum` lines, as docs/log.md defines them. Writer and readers share this code. */
#pragma once

#include "lib/text.h"

constexpr size_t CHECKSUM_LENGTH = 4;       /* characters for one line */
constexpr size_t CHECKSUM_BLOCK_LINES = 12; /* at most in one `sum` line, which then fits in 80 columns */
constexpr size_t SUM_LINE_SIZE = 128;

struct checksum {
    char text[CHECKSUM_LENGTH + 1];
};

/* Returns the checksum of the `length` bytes at `line`, which has no console prefix. Trailing whitespace is ignored. */
struct checksum checksum_compute(const char *line, size_t length);

/* The lines written to one output since its last `sum` line. Starts zeroed. */
struct checksum_block {
    uint64_t previous_line_count;
    size_t line_count;
    char checksums[CHECKSUM_BLOCK_LINES * CHECKSUM_LENGTH];
};

/* Adds `line` unless it is empty. Returns true if `block` is then full, and checksum_block_close() must come next. */
bool checksum_block_add(struct checksum_block *block, const char *line);
/*
 * Formats the block's `sum` line in `sum_line`, and starts the next block. `totals_line` is the log's last line if that
 * comes next, else nullptr. Returns false if there is nothing to cover.
 */
bool checksum_block_close(struct checksum_block *block, const char *totals_line, struct text *sum_line);
