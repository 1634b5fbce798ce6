/* Line checksums and `sum` lines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/run/checksum.h"

/* The check value of CRC-24/OPENPGP is 0x21cf02, which is "Ic8C" in base64. */
static void test_checksum_is_crc24_without_the_line_end(void **)
{
    assert_string_equal(checksum_compute("123456789", 9).text, "Ic8C");
    assert_string_equal(checksum_compute("123456789 \r\n", 12).text, "Ic8C");
}

static void test_each_cut_and_each_changed_or_lost_byte_is_detected(void **)
{
    static const char line[] = "# cpu: core=ice-lake stepping=0x6 brand=\"pmutest model: icelake-server\"";
    const size_t length = strlen(line);
    const struct checksum expected = checksum_compute(line, length);
    for (size_t index = 0; index < length; index++) {
        char damaged[sizeof(line)];
        memcpy(damaged, line, sizeof(line));
        assert_string_not_equal(checksum_compute(line, index).text, expected.text);
        for (uint32_t flipped_bits = 1; flipped_bits <= UINT8_MAX; flipped_bits++) {
            damaged[index] = (char)((uint8_t)line[index] ^ flipped_bits);
            assert_string_not_equal(checksum_compute(damaged, length).text, expected.text);
        }
        memcpy(damaged + index, line + index + 1, length - index);
        assert_string_not_equal(checksum_compute(damaged, length - 1).text, expected.text);
    }
}

static const char *close_block(struct checksum_block *block, const char *totals_line)
{
    static char line[SUM_LINE_SIZE];
    struct text text = TEXT_IN(line);
    return checksum_block_close(block, totals_line, &text) ? line : nullptr;
}

static void test_blocks_number_their_lines(void **)
{
    struct checksum_block block = {};
    assert_false(checksum_block_add(&block, ""));
    assert_null(close_block(&block, nullptr));
    for (size_t count = 1; count <= CHECKSUM_BLOCK_LINES; count++)
        assert_int_equal(checksum_block_add(&block, "123456789"), count == CHECKSUM_BLOCK_LINES);
    assert_string_equal(close_block(&block, nullptr),
                        "# sum: first=1 crc=Ic8CIc8CIc8CIc8CIc8CIc8CIc8CIc8CIc8CIc8CIc8CIc8C");
    checksum_block_add(&block, "123456789");
    assert_string_equal(close_block(&block, nullptr), "# sum: first=13 crc=Ic8C");
    assert_string_equal(close_block(&block, "123456789"), "# sum: first=14 totals=Ic8C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_checksum_is_crc24_without_the_line_end),
        cmocka_unit_test(test_each_cut_and_each_changed_or_lost_byte_is_detected),
        cmocka_unit_test(test_blocks_number_their_lines),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
