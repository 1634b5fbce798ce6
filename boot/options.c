/* Fetches the options: those built in, then pmutest.cfg, then the loader's. */
#include "boot/boot.h"

#include "lib/platform/bytes.h"
#include "lib/platform/load_options.h"

#define FILE_NAME  "pmutest.cfg"
#define PATH_LIMIT 512
#define NODE_SIZE  4

/* In embedded.asm */
extern const char built_in_options[];

/* Joins the file nodes of the image's device path, and returns the length of the folder's part, last slash included. */
static size_t image_folder(const EFI_LOADED_IMAGE *image, CHAR16 path[PATH_LIMIT])
{
    size_t length = 0, folder = 0;
    const uint8_t *node = (const uint8_t *)image->FilePath;
    for (; node && node[0] == MEDIA_DEVICE_PATH && node[1] == MEDIA_FILEPATH_DP; node += field_at(node, 2, 2)) {
        size_t size = field_at(node, 2, 2);
        if (size < NODE_SIZE || length + size / 2 + sizeof(FILE_NAME) >= PATH_LIMIT)
            return 0;
        for (size_t at = NODE_SIZE - 2; at + 2 <= size; at += 2) {
            CHAR16 letter = at < NODE_SIZE ? '\\' : (CHAR16)field_at(node, at, 2);
            bool slash = letter == '\\' || letter == '/';
            if (letter && !(slash && length && folder == length))
                path[length++] = slash ? '\\' : letter;
            folder = slash ? length : folder;
        }
    }
    return folder;
}

static EFI_FILE *open_file(const EFI_LOADED_IMAGE *image, EFI_FILE *volume)
{
    CHAR16 path[PATH_LIMIT];
    widen(path + image_folder(image, path), FILE_NAME);
    EFI_FILE *beside_image = file_open(volume, path, EFI_FILE_MODE_READ, 0);
    return beside_image ? beside_image : file_open(volume, L"" FILE_NAME, EFI_FILE_MODE_READ, 0);
}

static void read_file(EFI_FILE *file)
{
    /* One byte over the limit is enough for the parser to refuse the file. */
    UINTN size = OPTIONS_FILE_LIMIT + 1;
    void *bytes = NULL;
    if (EFI_ERROR(firmware->BootServices->AllocatePool(EfiLoaderData, size, &bytes)) ||
        EFI_ERROR(file->Read(file, &size, bytes)))
        options_refuse(&handover.options, FILE_NAME " cannot be read");
    else
        options_read_file(&handover.options, FILE_NAME, bytes, size);
    file->Close(file);
}

static void read_load_options(const EFI_LOADED_IMAGE *image)
{
    char line[LOAD_OPTIONS_LIMIT + 1];
    struct text text = TEXT_IN(line);
    switch (load_options_clean(image->LoadOptions, image->LoadOptions ? image->LoadOptionsSize : 0, &text)) {
    case LOAD_OPTIONS_TEXT:
        options_read_line(&handover.options, "the command line", line);
        break;
    case LOAD_OPTIONS_BINARY:
        notice("the boot entry's %u bytes of load options are not text, and were ignored", image->LoadOptionsSize);
        break;
    case LOAD_OPTIONS_TOO_LONG:
        options_refuse(&handover.options, "the command line is longer than %u characters", LOAD_OPTIONS_LIMIT);
        break;
    }
}

void boot_read_options(const EFI_LOADED_IMAGE *image, EFI_FILE *volume)
{
    options_init(&handover.options);
    options_read_line(&handover.options, "make OPTIONS=", built_in_options);
    EFI_FILE *file = open_file(image, volume);
    if (file)
        read_file(file);
    read_load_options(image);
}
