/* Load options as each kind of loader passes them. */
#include "lib/platform/load_options.h"

#include <setjmp.h>

#include <cmocka.h>

#include <stdlib.h>
#include <uchar.h>

static char line[64];

static enum load_options_result clean(const void *bytes, size_t size)
{
    uint8_t *exact = malloc(size + 1); /* and not aligned */
    assert_non_null(exact);
    memcpy(exact + 1, bytes, size);
    struct text text = TEXT_IN(line);
    enum load_options_result result = load_options_clean(exact + 1, size, &text);
    free(exact);
    return result;
}

/* Passes the text without a terminator. */
static void expect(const char16_t *given, const char *wanted)
{
    size_t length = 0;
    while (given[length])
        length++;
    assert_int_equal(clean(given, 2 * length), LOAD_OPTIONS_TEXT);
    assert_string_equal(line, wanted);
}

static void an_image_name_is_dropped(void **state)
{
    (void)state;
    expect(u"FS0:\\EFI\\test.efi list", " list");
    expect(u"PMUTEST.EFI level=quick", " level=quick");
    expect(u"pmutest list", " list");
    expect(u"tftp://server/image?a=b list", " list");
    expect(u"\"my tools\\a.efi\" list", " list");
    expect(u"renamed.efi", "");
}

static void any_other_first_word_stays(void **state)
{
    (void)state;
    expect(u"", "");
    expect(u"verbose list", "verbose list");
    expect(u"verbsoe list", "verbsoe list");
    expect(u"case=pebs.sweep/gp0/start:-2", "case=pebs.sweep/gp0/start:-2");
    expect(u"initrd=a.efi list", "initrd=a.efi list");
}

static void marks_and_endings_are_skipped(void **state)
{
    (void)state;
    expect(u"\ufefflevel=quick\tlist\r\nstrict", "level=quick list");
    assert_int_equal(clean(u"list\0strict", 22), LOAD_OPTIONS_TEXT);
    assert_string_equal(line, "list");
    assert_int_equal(clean(u"listing", 9), LOAD_OPTIONS_TEXT);
    assert_string_equal(line, "list");
}

static void narrow_text_is_read(void **state)
{
    (void)state;
    assert_int_equal(clean("level=quick", 11), LOAD_OPTIONS_TEXT);
    assert_string_equal(line, "level=quick");
}

static void a_whole_boot_entry_gives_its_optional_data(void **state)
{
    (void)state;
    static const char entry[] = "\1\0\0\0\x08\0l\0a\0b\0\0\0\4\4\4\0\x7f\xff\4\0l\0i\0s\0t";
    assert_int_equal(clean(entry, sizeof(entry)), LOAD_OPTIONS_TEXT);
    assert_string_equal(line, "list");
    assert_int_equal(clean(entry, sizeof(entry) - 8), LOAD_OPTIONS_TEXT);
    assert_string_equal(line, "");
}

static void binary_data_is_ignored(void **state)
{
    (void)state;
    /* EDK2's tag for a boot option of its own making; then AMI's, Insyde's and Windows's */
    static const char *const samples[] = {"\x4e\xac\x08\x81\x11\x9f\x59\x4d", "AMBO\0\0\0\0", "RC\0\0\0\0\0\0",
                                          "WINDOWS\0"};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_int_equal(clean(samples[i], 8), LOAD_OPTIONS_BINARY);
        assert_string_equal(line, "");
    }
}

static void a_long_line_is_refused_whole(void **state)
{
    (void)state;
    char16_t given[sizeof(line)];
    for (size_t i = 0; i < COUNT_OF(given); i++)
        given[i] = 'a';
    assert_int_equal(clean(given, sizeof(given) - 2), LOAD_OPTIONS_TEXT);
    assert_int_equal(clean(given, sizeof(given)), LOAD_OPTIONS_TOO_LONG);
    assert_string_equal(line, "");
}

static void any_bytes_give_printable_text(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[24];
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = random_next(&random) % 2 ? 0 : (uint8_t)(random_next(&random) >> (56 + round % 8));
        clean(bytes, random_next(&random) % sizeof(bytes));
        for (const char *letter = line; *letter; letter++)
            assert_in_range(*letter, ' ', '~');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_name_is_dropped),
        cmocka_unit_test(any_other_first_word_stays),
        cmocka_unit_test(marks_and_endings_are_skipped),
        cmocka_unit_test(narrow_text_is_read),
        cmocka_unit_test(a_whole_boot_entry_gives_its_optional_data),
        cmocka_unit_test(binary_data_is_ignored),
        cmocka_unit_test(a_long_line_is_refused_whole),
        cmocka_unit_test(any_bytes_give_printable_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
