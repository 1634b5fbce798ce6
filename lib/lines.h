/* The lines of a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, any line end. */
#pragma once

#include "lib/text.h"

struct lines {
    const uint8_t *bytes;
    size_t size, position;
    bool wide, big_endian;
    uint32_t number; /* of the last line, from 1 */
    bool cut;        /* the last line did not fit */
};

struct lines lines_in(const void *bytes, size_t size);

/*
 * Replaces `line` with the next one, in ASCII and without the blanks around it. Tabs and typographic spaces, quotes
 * and dashes become plain ones, colour codes go, and any other character becomes '?'. Returns false at the end.
 */
bool lines_next(struct lines *lines, struct text *line);
