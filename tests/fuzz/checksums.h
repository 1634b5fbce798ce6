/* Writes the `sum` lines of a log, for the fuzz target and the tests of the reader's verification. */
#pragma once

#include "lib/base.h"

#include <glib.h>

/* Returns `log` with a `sum` line wherever the kernel writes one. Its last line is `totals`, unless it is cut. */
GString *add_checksums(const char *log);
