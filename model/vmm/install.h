/* Puts the model under the running firmware. */
#pragma once

#include "model/config.h"

#include <efi.h>

/* Zeroed pages below `limit` that no operating system will touch. */
void *reserve_memory(EFI_BOOT_SERVICES *services, size_t size, uint64_t limit);
/* Returns as the model's guest. */
void install_model(EFI_BOOT_SERVICES *services, const struct model_config *config);

#define BELOW_4_GIB BIT(32)
