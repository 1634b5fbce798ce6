#include "tools/decompress.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

constexpr size_t BLOCK_SIZE = 64 << 10;

/* Not the `_all` variants: they run external programs, and take a capture that starts with NUL bytes for a tar file. */
static struct archive *create_archive_reader()
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_zip_streamable(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    return archive;
}

static enum decompress_status read_members(struct archive *archive, const struct content_sink *sink)
{
    uint8_t block[BLOCK_SIZE];
    uint64_t total_size = 0;
    struct archive_entry *member;
    for (int result; (result = archive_read_next_header(archive, &member)) != ARCHIVE_EOF;) {
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return DECOMPRESS_CORRUPT;
        la_ssize_t size = 0;
        if (total_size)
            block[size++] = '\n';
        do {
            total_size += (uint64_t)size;
            if (total_size > sink->size_limit)
                return DECOMPRESS_TOO_LARGE;
            sink->consume(sink->context, block, (size_t)size);
        } while ((size = archive_read_data(archive, block, sizeof(block))) > 0);
        if (size < 0)
            return DECOMPRESS_CORRUPT;
    }
    return DECOMPRESS_OK;
}

enum decompress_status decompress_file(FILE *file, const struct content_sink *sink, char **error)
{
    struct archive *archive = create_archive_reader();
    enum decompress_status status =
        archive_read_open_FILE(archive, file) == ARCHIVE_OK ? read_members(archive, sink) : DECOMPRESS_CORRUPT;
    if (status == DECOMPRESS_CORRUPT)
        *error =
            g_strconcat("the compressed data is corrupt: ", archive_error_string(archive) ?: "no details", nullptr);
    archive_read_free(archive);
    return status;
}
