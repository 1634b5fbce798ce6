#include "tools/input.h"

#include "tools/decompress.h"
#include "tools/reader.h"
#include "tools/usage.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <sys/stat.h>

#define LOG_FILE_LIMIT  (1ULL << 30)
#define LOG_COUNT_LIMIT 100000

#define COMPRESSION_SUFFIX "?(.gz|.xz|.zst|.bz2|.lz4|.zip)"

static const char log_names[] = "*.@(ktap|log)" COMPRESSION_SUFFIX;
static const char other_results[] = "@(*.xml|*.html|*/model.log)" COMPRESSION_SUFFIX;

static bool is_among(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Returns nullptr, or for corrupt compressed data a message that the caller frees. */
static char *read_content(const char *path, const struct content_sink *sink)
{
    bool is_stdin = g_str_equal(path, "-");
    FILE *file = is_stdin ? stdin : fopen(path, "rb");
    struct stat attributes;
    if (!file || fstat(fileno(file), &attributes))
        usage_error("cannot read %s: %s", path, g_strerror(errno));
    char *error = nullptr;
    if ((uint64_t)attributes.st_size > sink->size_limit || decompress_file(file, sink, &error) == DECOMPRESS_TOO_LARGE)
        usage_error("%s is over the limit of %lu MiB", path, sink->size_limit >> 20);
    if (ferror(file))
        usage_error("cannot read %s: %s", path, g_strerror(errno));
    if (!is_stdin)
        fclose(file);
    return error;
}

static void append_block(void *array, const void *bytes, size_t size)
{
    g_byte_array_append(array, bytes, (guint)size);
}

GByteArray *read_file(const char *path, size_t limit)
{
    GByteArray *bytes = g_byte_array_new();
    g_autofree char *error = read_content(path, &(struct content_sink){append_block, bytes, limit});
    if (error)
        usage_error("%s: %s", path, error);
    return bytes;
}

struct capture {
    const char *path;
    struct reader *reader;
    const GPtrArray *logs;
};

static void feed_block(void *context, const void *bytes, size_t size)
{
    const struct capture *capture = context;
    reader_feed(capture->reader, bytes, size);
    if (capture->logs->len > LOG_COUNT_LIMIT)
        usage_error("%s takes this command over its limit of %u logs", capture->path, LOG_COUNT_LIMIT);
}

static void read_capture(const char *path, const char *name, bool any_ktap, GPtrArray *logs)
{
    const char *title = g_str_equal(path, "-") ? "standard input" : path;
    struct capture capture = {title, reader_new(title, name, any_ktap, logs), logs};
    g_autofree char *error = read_content(path, &(struct content_sink){feed_block, &capture, LOG_FILE_LIMIT});
    reader_finish(capture.reader, error);
}

/* A file that is named as a log is one even if empty, so that a dead machine shows. Others count if they hold one. */
static void read_folder_file(const FTSENT *file, const char *name, bool any_ktap, GPtrArray *logs)
{
    bool named_as_log = is_among(file->fts_path, log_names);
    if (is_among(file->fts_path, other_results) || (file->fts_info == FTS_SLNONE && !named_as_log))
        return;
    read_capture(file->fts_path, name, any_ktap, logs);
    const struct log *last = log_at(logs, logs->len - 1);
    if (!named_as_log && last->foreign && last->damage && !last->boot)
        g_ptr_array_remove_index(logs, logs->len - 1);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void read_folder(const char *path, bool any_ktap, GPtrArray *logs)
{
    uint32_t before = logs->len;
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);
    for (FTSENT *file; walk && (file = fts_read(walk));) {
        const char *name = file->fts_path + MIN(strlen(path), file->fts_pathlen);
        if (file->fts_level > 0 && file->fts_name[0] == '.')
            fts_set(walk, file, FTS_SKIP);
        else if (file->fts_info == FTS_F || file->fts_info == FTS_SLNONE)
            read_folder_file(file, name + strspn(name, "/"), any_ktap, logs);
        else if (file->fts_info == FTS_DNR || file->fts_info == FTS_NS || file->fts_info == FTS_ERR)
            usage_error("cannot read %s: %s", file->fts_path, g_strerror(file->fts_errno));
    }
    if (walk)
        fts_close(walk);
    if (logs->len == before)
        reader_finish(reader_new(path, "", any_ktap, logs), nullptr);
}

void read_logs(const char *path, bool any_ktap, GPtrArray *logs)
{
    g_autofree char *name = g_path_get_basename(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        read_folder(path, any_ktap, logs);
    else
        read_capture(path, name, any_ktap, logs);
}
