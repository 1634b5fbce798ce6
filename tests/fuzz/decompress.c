/* Any bytes give content within the size limit or an error message, and a log comes through unchanged. */
#include "tools/decompress.h"
#include "tests/fuzz/target.h"

#include <glib.h>

constexpr uint64_t SIZE_LIMIT = 1 << 20;

static void append_content(void *content, const void *bytes, size_t size)
{
    g_string_append_len(content, bytes, (gssize)size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    FILE *file = fmemopen((void *)bytes, size, "rb");
    assert(file);
    g_autoptr(GString) content = g_string_new(nullptr);
    g_autofree char *error = nullptr;
    enum decompress_status status =
        decompress_file(file, &(struct content_sink){append_content, content, SIZE_LIMIT}, &error);
    fclose(file);
    assert(content->len <= SIZE_LIMIT && (status == DECOMPRESS_CORRUPT) == (error != nullptr));
    if (size > strlen("KTAP") && size <= SIZE_LIMIT && !memcmp(bytes, "KTAP", strlen("KTAP")))
        assert(status == DECOMPRESS_OK && content->len == size && !memcmp(content->str, bytes, size));
    return 0;
}
