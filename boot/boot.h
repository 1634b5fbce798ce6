/* The steps that need the firmware's boot services. Each leaves its results in `handover`. */
#pragma once

#include <efi.h>

#include "kernel/handover.h"

extern EFI_SYSTEM_TABLE *firmware;

/* The protocol on a handle, or NULL. */
static inline void *protocol_of(EFI_HANDLE handle, EFI_GUID guid)
{
    void *protocol = NULL;
    return handle && !EFI_ERROR(firmware->BootServices->HandleProtocol(handle, &guid, &protocol)) ? protocol : NULL;
}

/* Opens a file or folder, or gives NULL. */
static inline EFI_FILE *file_open(EFI_FILE *folder, const CHAR16 *path, uint64_t mode, uint64_t attributes)
{
    EFI_FILE *file = NULL;
    return folder && !EFI_ERROR(folder->Open(folder, &file, (CHAR16 *)path, mode, attributes)) ? file : NULL;
}

/* Copies ASCII, with its terminator. */
static inline CHAR16 *widen(CHAR16 *wide, const char *text)
{
    for (size_t i = 0; (wide[i] = (uint8_t)text[i]); i++)
        continue;
    return wide;
}

/* The firmware's timer resets the machine five minutes after a boot option starts. */
static inline void watchdog_off(void)
{
    firmware->BootServices->SetWatchdogTimer(0, 0, 0, NULL);
}

/* `volume` is the root of the one that the image was loaded from, or NULL if that has no file system. */
void boot_read_options(const EFI_LOADED_IMAGE *image, EFI_FILE *volume);
void boot_create_log(EFI_HANDLE device, EFI_FILE *volume);
void boot_read_tables(void);
void boot_time_tsc(void);
void boot_find_display(void);
/* Returns false if there is too little to run at all. */
bool boot_take_memory(void);
