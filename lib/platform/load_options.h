/* Turns what a loader hands an EFI program into a line of options. */
#pragma once

#include "lib/text.h"

#define LOAD_OPTIONS_LIMIT 4096

enum load_options_result {
    LOAD_OPTIONS_TEXT,
    LOAD_OPTIONS_BINARY,
    LOAD_OPTIONS_TOO_LONG,
};

/* `line` stays empty unless the result is LOAD_OPTIONS_TEXT. */
enum load_options_result load_options_clean(const uint8_t *bytes, size_t size, struct text *line);
