/* A fuzz target aborts if its input breaks a property. libFuzzer calls it, and so do the seeded tests. */
#pragma once

#include "lib/base.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
