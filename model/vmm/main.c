/* The model as an EFI program: it becomes the firmware's hypervisor, and starts the payload if there is one. */
#include "model/guest.h"
#include "model/vmm/cpuid.h"
#include "model/vmm/fw_cfg.h"
#include "model/vmm/initramfs.h"
#include "model/vmm/install.h"
#include "model/vmm/log.h"

#define LEAF_SVM      0x8000000aU
#define NESTED_PAGING BIT(0)

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

static const struct model_config *read_config(EFI_BOOT_SERVICES *services)
{
    struct fw_file file = fw_find("opt/pmutest/config");
    struct model_config *config = reserve_memory(services, sizeof(*config), BELOW_4_GIB);
    if (file.size == sizeof(*config))
        fw_read(file, config);
    if (config->magic != CONFIG_MAGIC)
        model_fail("the configuration is missing, or is not from this build's pmumodel");
    return config;
}

static void *allocate(EFI_BOOT_SERVICES *services, size_t size)
{
    void *bytes;
    if (services->AllocatePool(EfiLoaderData, size, &bytes))
        model_fail("no room for %zu bytes of the payload: give QEMU more memory", size);
    return bytes;
}

static void *read_file(EFI_BOOT_SERVICES *services, struct fw_file file)
{
    void *bytes = allocate(services, file.size);
    fw_read(file, bytes);
    return bytes;
}

/* From UTF-8 to the UCS-2 of UEFI. Returns the size in bytes, with the terminator. */
static uint32_t widen(const uint8_t *bytes, uint32_t size, CHAR16 *wide)
{
    uint32_t length = 0;
    for (uint32_t i = 0; i < size; i++) {
        if (length && bytes[i] >> 6 == 2)
            wide[length - 1] = wide[length - 1] << 6 | (bytes[i] & 0x3f);
        else
            wide[length++] = bytes[i] < 0x80 ? bytes[i] : bytes[i] & 0x1f;
    }
    wide[length] = 0;
    return (length + 1) * sizeof(*wide);
}

static void pass_options(EFI_BOOT_SERVICES *services, EFI_HANDLE payload)
{
    struct fw_file file = fw_find("opt/pmutest/options");
    EFI_LOADED_IMAGE *loaded;
    if (!file.size || services->HandleProtocol(payload, &(EFI_GUID)LOADED_IMAGE_PROTOCOL, (void **)&loaded))
        return;
    loaded->LoadOptions = allocate(services, (file.size + 1) * sizeof(CHAR16));
    loaded->LoadOptionsSize = widen(read_file(services, file), file.size, loaded->LoadOptions);
}

static EFI_HANDLE load_payload(EFI_BOOT_SERVICES *services, EFI_HANDLE parent)
{
    struct fw_file file = fw_find("opt/pmutest/payload");
    EFI_HANDLE payload = NULL;
    if (!file.size)
        return NULL;
    void *bytes = read_file(services, file);
    EFI_STATUS status = services->LoadImage(FALSE, parent, NULL, bytes, file.size, &payload);
    if (status)
        model_fail("the firmware does not take the payload as an EFI program: status %#lx", status);
    services->FreePool(bytes);
    pass_options(services, payload);
    offer_initramfs(services);
    return payload;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    EFI_BOOT_SERVICES *services = system->BootServices;
    if (host_cpuid(LEAF_SVM & BIT(31), 0).eax < LEAF_SVM || !(host_cpuid(LEAF_SVM, 0).edx & NESTED_PAGING))
        model_fail("QEMU's CPU needs +svm and +npt");
    const struct model_config *config = read_config(services);
    EFI_HANDLE payload = load_payload(services, image);
    model_log("pmutest model %s: cpus=%u threads=%u", PMUTEST_VERSION, config->cpu_count, config->threads);
    install_model(services, config);
    /* After a boot option that succeeds, EDK2 shows its menu and does not try the next. */
    if (!payload)
        return EFI_NOT_FOUND;

    model_log("the payload returned status %#lx", services->StartImage(payload, NULL, NULL));
    system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
    return EFI_ABORTED;
}
