#include "model/vmm/initramfs.h"
#include "model/vmm/fw_cfg.h"
#include "model/vmm/log.h"

static struct fw_file initramfs;

static EFI_STATUS EFIAPI load_initramfs(EFI_LOAD_FILE_PROTOCOL *, EFI_DEVICE_PATH *, BOOLEAN, UINTN *size, void *buffer)
{
    UINTN capacity = buffer ? *size : 0;
    *size = initramfs.size;
    if (capacity < initramfs.size)
        return EFI_BUFFER_TOO_SMALL;
    fw_read(initramfs, buffer);
    return EFI_SUCCESS;
}

void offer_initramfs(EFI_BOOT_SERVICES *services)
{
    static EFI_GUID device_path = DEVICE_PATH_PROTOCOL;
    static EFI_GUID load_file_2 = {0x4006c0c1, 0xfcb3, 0x403e, {0x99, 0x6d, 0x4a, 0x6c, 0x87, 0x24, 0xe0, 0x6d}};
    static EFI_LOAD_FILE_PROTOCOL loader = {load_initramfs};
    /* LINUX_EFI_INITRD_MEDIA_GUID */
    static struct {
        VENDOR_DEVICE_PATH vendor;
        EFI_DEVICE_PATH end;
    } path = {
        {{MEDIA_DEVICE_PATH, MEDIA_VENDOR_DP, {sizeof(VENDOR_DEVICE_PATH)}},
         {0x5568e427, 0x68fc, 0x4f3d, {0xac, 0x74, 0xca, 0x55, 0x52, 0x31, 0xcc, 0x68}}},
        {END_DEVICE_PATH_TYPE, END_ENTIRE_DEVICE_PATH_SUBTYPE, {sizeof(EFI_DEVICE_PATH)}},
    };
    EFI_HANDLE handle = nullptr;
    initramfs = fw_find("opt/pmutest/initramfs");
    if (initramfs.size && (services->InstallProtocolInterface(&handle, &device_path, EFI_NATIVE_INTERFACE, &path) ||
                           services->InstallProtocolInterface(&handle, &load_file_2, EFI_NATIVE_INTERFACE, &loader)))
        model_fail("the firmware does not install the protocol for the initramfs");
}
