/* The built-in CPUs. */
#pragma once

#include "lib/profile.h"

/* Each in turn, then NULL. */
const char *builtin_name(uint32_t index);
const char *builtin_text(uint32_t index);
bool builtin_profile(const char *name, struct profile *profile);
