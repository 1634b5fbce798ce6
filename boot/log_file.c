/*
 * The log on the boot volume: a new file for each run. The volume must be a removable one or bear the stick's label,
 * so that an image started from a machine's own system partition writes nothing there.
 */
#include "boot/boot.h"

#define LABEL      L"PMUTEST"
#define FOLDER     "logs"
#define LAST_RUN   9999
#define LEAST_ROOM (16U << 10)
#define READ_WRITE (EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE)

#define IS_FULL      "the boot volume is full"
#define IS_READ_ONLY "the boot volume is read-only"

static EFI_FILE *log_file;

static const char *explain(EFI_STATUS status)
{
    if (status == EFI_VOLUME_FULL)
        return IS_FULL;
    return status == EFI_WRITE_PROTECTED ? IS_READ_ONLY : "the boot volume cannot be written";
}

static const char *append(const char *bytes, size_t size)
{
    watchdog_off();
    UINTN written = size;
    EFI_STATUS status = log_file->Write(log_file, &written, (void *)bytes);
    EFI_STATUS flushed = log_file->Flush(log_file);
    status = EFI_ERROR(status) ? status : flushed;
    return EFI_ERROR(status) || written != size ? explain(status) : NULL;
}

static const char *why_unfit(EFI_HANDLE device, EFI_FILE *volume)
{
    union {
        EFI_FILE_SYSTEM_INFO info;
        uint8_t with_label[512];
    } about = {0};
    UINTN size = sizeof(about);
    EFI_GUID guid = EFI_FILE_SYSTEM_INFO_ID;
    const EFI_BLOCK_IO *blocks = protocol_of(device, (EFI_GUID)BLOCK_IO_PROTOCOL);
    if (!volume || !blocks || EFI_ERROR(volume->GetInfo(volume, &guid, &size, &about)))
        return "the image was not loaded from a disk";
    if (about.info.ReadOnly || blocks->Media->ReadOnly)
        return IS_READ_ONLY;
    bool labelled = !memcmp(about.with_label + offsetof(EFI_FILE_SYSTEM_INFO, VolumeLabel), LABEL, sizeof(LABEL));
    if (!labelled && !blocks->Media->RemovableMedia)
        return "the boot volume is neither removable nor labelled PMUTEST";
    return about.info.FreeSpace < LEAST_ROOM ? IS_FULL : NULL;
}

static const char *create(EFI_FILE *folder)
{
    char machine[sizeof(handover.log_name)];
    struct text name = TEXT_IN(machine);
    identity_file_name(&handover.identity, &name);
    for (uint32_t run = 1; run <= LAST_RUN; run++) {
        struct text path = TEXT_IN(handover.log_name);
        text_add(&path, FOLDER "/%s-%03u.ktap", machine, run);
        CHAR16 wide[sizeof(handover.log_name)];
        widen(wide, handover.log_name + sizeof(FOLDER));
        EFI_FILE *earlier;
        EFI_STATUS status = folder->Open(folder, &earlier, wide, EFI_FILE_MODE_READ, 0);
        if (!EFI_ERROR(status)) {
            earlier->Close(earlier);
            continue;
        }
        if (status == EFI_NOT_FOUND)
            status = folder->Open(folder, &log_file, wide, READ_WRITE | EFI_FILE_MODE_CREATE, 0);
        return EFI_ERROR(status) ? explain(status) : NULL;
    }
    return FOLDER "/ holds too many logs of this machine";
}

static const char *open_log(EFI_HANDLE device, EFI_FILE *volume)
{
    const char *problem = handover.options.log ? why_unfit(device, volume) : "log=off";
    if (problem)
        return problem;
    void *buffer;
    if (EFI_ERROR(firmware->BootServices->AllocatePool(EfiLoaderData, LOG_BUFFER_SIZE, &buffer)))
        return "there is no memory for it";
    EFI_FILE *folder;
    EFI_STATUS status =
        volume->Open(volume, &folder, (CHAR16 *)L"" FOLDER, READ_WRITE | EFI_FILE_MODE_CREATE, EFI_FILE_DIRECTORY);
    if (EFI_ERROR(status))
        return explain(status);
    problem = create(folder);
    folder->Close(folder);
    handover.log_buffer = problem ? NULL : buffer;
    return problem;
}

void boot_create_log(EFI_HANDLE device, EFI_FILE *volume)
{
    handover.no_log = open_log(device, volume);
    handover.append_log = append;
}
