/* Raw records as people have them: binary, hexadecimal bytes, or the `record:` lines of a log. */
#pragma once

#include "lib/text.h"

#include <glib.h>

#define DUMP_LIMIT (256U << 20)

/* An array of GByteArray, each a run of records. Returns NULL with the cause in `error` for text that is none. */
GPtrArray *dump_parse(const uint8_t *bytes, size_t size, struct text *error);
