/* Reads a stream that is plain, or compressed as gzip, xz, zstd, bzip2, lz4 or zip. The content decides which. */
#pragma once

#include "lib/base.h"

#include <stdio.h>

struct content_sink {
    void (*consume)(void *context, const void *bytes, size_t size);
    void *context;
    uint64_t size_limit; /* in bytes, after decompression */
};

enum decompress_status {
    DECOMPRESS_OK,
    DECOMPRESS_TOO_LARGE,
    DECOMPRESS_CORRUPT,
};

/*
 * Passes the content of `file` to `sink`, with a line feed between the members of a zip file. On DECOMPRESS_CORRUPT,
 * sets `*error` to a message that the caller frees.
 */
enum decompress_status decompress_file(FILE *file, const struct content_sink *sink, char **error);
