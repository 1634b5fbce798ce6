/* Decompression, on what libarchive's writers produce. */
#include "tests/unit/property.h"
#include "tools/decompress.h"

#include <archive.h>
#include <archive_entry.h>

static const struct {
    int format, filter;
} encodings[] = {
    {ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP}, {ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_XZ},
    {ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_ZSTD}, {ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_BZIP2},
    {ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_LZ4},  {ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE},
};

static GString *compress_text(const GString *text, int format, int filter)
{
    GString *compressed = g_string_set_size(g_string_new(nullptr), text->len + 4096);
    struct archive *archive = archive_write_new();
    assert_int_equal(archive_write_set_format(archive, format), ARCHIVE_OK);
    assert_int_equal(archive_write_add_filter(archive, filter), ARCHIVE_OK);
    size_t size;
    archive_write_open_memory(archive, compressed->str, compressed->len, &size);
    struct archive_entry *member = archive_entry_new();
    archive_entry_set_pathname(member, "log");
    archive_entry_set_filetype(member, AE_IFREG);
    assert_int_equal(archive_write_header(archive, member), ARCHIVE_OK);
    assert_int_equal(archive_write_data(archive, text->str, text->len), text->len);
    archive_entry_free(member);
    archive_write_free(archive);
    return g_string_truncate(compressed, size);
}

static void append_content(void *content, const void *bytes, size_t size)
{
    g_string_append_len(content, bytes, (gssize)size);
}

static enum decompress_status decompress_into(GString *content, char *bytes, size_t size, uint64_t size_limit)
{
    FILE *file = fmemopen(bytes, size, "rb");
    g_autofree char *error = nullptr;
    struct content_sink sink = {append_content, g_string_truncate(content, 0), size_limit};
    enum decompress_status status = decompress_file(file, &sink, &error);
    fclose(file);
    return status;
}

static void test_each_encoding_is_read_limited_and_checked(void **)
{
    g_autoptr(GString) log = file_text("tests/fixtures/format-1.ktap");
    g_autoptr(GString) content = g_string_new(nullptr);
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        g_autoptr(GString) compressed = compress_text(log, encodings[i].format, encodings[i].filter);
        assert_int_equal(decompress_into(content, compressed->str, compressed->len, log->len), DECOMPRESS_OK);
        assert_string_equal(content->str, log->str);
        assert_int_equal(decompress_into(content, compressed->str, compressed->len, log->len - 1),
                         DECOMPRESS_TOO_LARGE);
        assert_int_equal(decompress_into(content, compressed->str, compressed->len / 2, log->len), DECOMPRESS_CORRUPT);
    }
}

static void test_zip_members_are_concatenated(void **)
{
    g_autoptr(GString) zip = file_text("tests/fuzz/seeds/decompress/logs.zip");
    g_autoptr(GString) content = g_string_new(nullptr);
    assert_int_equal(decompress_into(content, zip->str, zip->len, 1024), DECOMPRESS_OK);
    assert_string_equal(content->str, "KTAP version 1\n1..1\nok 1 a\n\nKTAP version 1\n1..1\nok 1 a\n");
}

/* logrotate's copytruncate leaves such a file. */
static void test_leading_nul_bytes_are_plain_content(void **)
{
    char capture[2048] = {[2047] = 'K'};
    g_autoptr(GString) content = g_string_new(nullptr);
    assert_int_equal(decompress_into(content, capture, sizeof(capture), sizeof(capture)), DECOMPRESS_OK);
    assert_int_equal(content->len, sizeof(capture));
}

static void test_mutants_hold_the_fuzzed_properties(void **)
{
    fuzz_briefly("tests/fuzz/seeds/decompress/log.gz", 300);
    fuzz_briefly("tests/fuzz/seeds/decompress/logs.zip", 300);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_encoding_is_read_limited_and_checked),
        cmocka_unit_test(test_zip_members_are_concatenated),
        cmocka_unit_test(test_leading_nul_bytes_are_plain_content),
        cmocka_unit_test(test_mutants_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
