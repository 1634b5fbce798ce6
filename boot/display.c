/* Finds a frame buffer in the mode that the firmware has set. There need not be one. */
#include "boot/boot.h"

/* A mark without an interface, from EDK2 */
static EFI_GUID console_device = {0xd3b36f2c, 0xd551, 0x11d4, {0x9a, 0x46, 0x00, 0x90, 0x27, 0x3f, 0xc1, 0x4d}};

/* In embedded.asm */
extern const uint8_t *const screen_fonts[FONT_COUNT];

static bool read_masks(const EFI_GRAPHICS_OUTPUT_MODE_INFORMATION *info, struct pixel_masks *masks)
{
    const EFI_PIXEL_BITMASK *bits = &info->PixelInformation;
    switch (info->PixelFormat) {
    case PixelRedGreenBlueReserved8BitPerColor:
        *masks = (struct pixel_masks){0xff, 0xff00, 0xff0000, 0xff000000};
        return true;
    case PixelBlueGreenRedReserved8BitPerColor:
        *masks = (struct pixel_masks){0xff0000, 0xff00, 0xff, 0xff000000};
        return true;
    case PixelBitMask:
        *masks = (struct pixel_masks){bits->RedMask, bits->GreenMask, bits->BlueMask, bits->ReservedMask};
        return true;
    default:
        return false;
    }
}

static bool read_mode(EFI_HANDLE handle, struct framebuffer *framebuffer)
{
    const EFI_GRAPHICS_OUTPUT_PROTOCOL *output = protocol_of(handle, (EFI_GUID)EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID);
    if (!output || !output->Mode || !output->Mode->Info)
        return false;
    const EFI_GRAPHICS_OUTPUT_MODE_INFORMATION *info = output->Mode->Info;
    framebuffer->base = (uint8_t *)output->Mode->FrameBufferBase;
    framebuffer->width = MIN(info->HorizontalResolution, info->PixelsPerScanLine);
    framebuffer->height = info->VerticalResolution;
    framebuffer->stride = info->PixelsPerScanLine;
    return framebuffer->base && framebuffer->width && read_masks(info, &framebuffer->masks);
}

void boot_find_display(void)
{
    EFI_GUID guid = EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID;
    EFI_HANDLE *handles = NULL;
    UINTN count = 0;
    memcpy(handover.fonts, screen_fonts, sizeof(handover.fonts));
    if (EFI_ERROR(firmware->BootServices->LocateHandleBuffer(ByProtocol, &guid, NULL, &count, &handles)))
        return;
    /* Of several, one that carries the firmware's console is the one with a monitor. */
    for (UINTN i = 0; i < count; i++) {
        struct framebuffer found;
        void *marker;
        if (!read_mode(handles[i], &found))
            continue;
        bool is_console = !EFI_ERROR(firmware->BootServices->HandleProtocol(handles[i], &console_device, &marker));
        if (is_console || !handover.framebuffer.base)
            handover.framebuffer = found;
        if (is_console)
            return;
    }
}
