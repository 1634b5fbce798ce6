/* From `--model` and `--smp` to the CPUs of a configuration. A mistake ends the program with status 2. */
#pragma once

#include "model/config.h"

#define EXIT_USAGE 2

/* `cpu_count` is 0 for one CPU of each name or core type in the list. */
void choose_cpus(struct model_config *config, const char *list, uint32_t cpu_count);
