/* The UEFI entry point. It gathers all that needs the firmware, and hands over to the kernel for good. */
#include "boot/boot.h"
#include "boot/leave.h"

EFI_SYSTEM_TABLE *firmware;

/* shim loads nothing that lacks this section. */
static const char sbat[] __attribute__((used, section(".sbat"))) =
    "sbat,1,SBAT Version,sbat,1,https://github.com/rhboot/shim/blob/main/SBAT.md\n"
    "pmutest,1,pmutest,pmutest," PMUTEST_VERSION ",-\n";

EFI_STATUS efi_main(EFI_HANDLE handle, EFI_SYSTEM_TABLE *table);

/* Firmware may copy its console to the serial port, so this is only for what the kernel cannot show. */
static void say(const char *first, const char *second)
{
    char line[256];
    CHAR16 wide[sizeof(line)];
    struct text text = TEXT_IN(line);
    text_add(&text, "pmutest: %s%s\r\n", first, second);
    if (firmware->ConOut)
        firmware->ConOut->OutputString(firmware->ConOut, widen(wide, line));
}

static void reset(enum ending ending)
{
    firmware->RuntimeServices->ResetSystem(ending == END_POWEROFF ? EfiResetShutdown : EfiResetCold, 0, 0, NULL);
}

static EFI_FILE *open_volume(EFI_HANDLE device)
{
    EFI_FILE_IO_INTERFACE *files = protocol_of(device, (EFI_GUID)SIMPLE_FILE_SYSTEM_PROTOCOL);
    EFI_FILE *root = NULL;
    return files && !EFI_ERROR(files->OpenVolume(files, &root)) ? root : NULL;
}

EFI_STATUS efi_main(EFI_HANDLE handle, EFI_SYSTEM_TABLE *table)
{
    firmware = table;
    watchdog_off();
    const EFI_LOADED_IMAGE *image = protocol_of(handle, (EFI_GUID)LOADED_IMAGE_PROTOCOL);
    if (!image)
        return EFI_LOAD_ERROR;
    EFI_FILE *volume = open_volume(image->DeviceHandle);
    boot_read_options(image, volume);
    boot_read_tables();
    boot_time_tsc();
    boot_find_display();
    if (!boot_take_memory()) {
        say("too little free memory; ", "choose fewer CPUs with cpus=");
        return EFI_OUT_OF_RESOURCES;
    }
    boot_create_log(image->DeviceHandle, volume);
    if (!handover.framebuffer.base)
        say("no frame buffer, so the results are only on the serial port", handover.log_buffer ? " and in logs/" : "");
    watchdog_off();
    if (!handover.log_buffer && !leave_firmware(firmware->BootServices, handle))
        notice("ExitBootServices failed; the kernel took the machine all the same");
    handover.reset = reset;
    kernel_start();
}
