#pragma once

#include <efi.h>

#include "lib/base.h"

/* Calls ExitBootServices. Whatever the result, no boot service may be used afterwards. */
bool leave_firmware(EFI_BOOT_SERVICES *services, EFI_HANDLE image);
