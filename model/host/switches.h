/* From `--fault` to the switches of a configuration, and to a machine that can show them. */
#pragma once

#include "model/config.h"

void list_faults(void);
/* A mistake ends the program with status 2. `models` is NULL to let the faults choose. */
void choose_machine(struct model_config *config, const char *models, uint32_t cpu_count, char *const *faults,
                    uint32_t fault_count);
