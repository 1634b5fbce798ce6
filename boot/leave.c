/*
 * The exit needs the key of the current memory map, and the firmware's own events can change the map at any time. After
 * one failed exit nothing may be allocated, so the buffer has room to spare. The kernel never reads the map: it uses
 * only memory that it has allocated.
 */
#include "boot/leave.h"

#define SPARE_DESCRIPTORS 32
#define ATTEMPTS          128

bool leave_firmware(EFI_BOOT_SERVICES *services, EFI_HANDLE image)
{
    UINTN size = 0, key = 0, stride = 0;
    UINT32 version = 0;
    services->GetMemoryMap(&size, NULL, &key, &stride, &version);
    /* Some firmware gives no stride with a buffer that is too small. */
    UINTN capacity = size + SPARE_DESCRIPTORS * (stride ? stride : 2 * sizeof(EFI_MEMORY_DESCRIPTOR));
    void *map = NULL;
    if (EFI_ERROR(services->AllocatePool(EfiLoaderData, capacity, &map)))
        return false;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        size = capacity;
        if (!EFI_ERROR(services->GetMemoryMap(&size, map, &key, &stride, &version)) &&
            !EFI_ERROR(services->ExitBootServices(image, key)))
            return true;
    }
    return false;
}
