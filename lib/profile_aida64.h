/* Reads the "CPUID & MSR Dump" of AIDA64 and EVEREST, the format of the InstLatx64 collection. */
#pragma once

#include "lib/profile.h"

/* Returns whether the file has a line in AIDA64's syntax for CPUID leaf 0. */
bool is_aida64_dump(const char *bytes, size_t size);
/* Fills one profile for each logical CPU. Returns their count, or 0 with the cause in `error`. */
uint32_t aida64_parse(const char *bytes, size_t size, struct profile *profiles, uint32_t capacity, struct text *error);
