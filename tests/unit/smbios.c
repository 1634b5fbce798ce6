/* A machine's identity, and the name of its log. */
#include "lib/platform/smbios.h"

#include <setjmp.h>

#include <cmocka.h>

#include <stdlib.h>

#define UUID        "\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
#define FIRMWARE    "\0\x09\0\0\1\2\0\0\3Vendor\0N3XET55W (1.30 )\00001/02/2026\0\0"
#define SYSTEM      "\1\x18\1\0\1\2\0\3" UUID
#define BOARD       "\2\x08\2\0\1\2\0\0ASRock\0X570 Pro4\0\0"
#define NO_STRINGS  "\x20\x06\3\0\0\0\0\0"
#define NAMED       FIRMWARE NO_STRINGS SYSTEM " LENOVO \0ThinkPad X1/Gen\t9\0PF-12345  \0\0" BOARD
#define PLACEHOLDER SYSTEM "To Be Filled By O.E.M.\0System Product Name\0Default string\0\0" BOARD

static struct identity identity;
static char name[96];

static void identify(const char *table, size_t size)
{
    void *exact = malloc(size);
    assert_non_null(exact);
    uint8_t entry[24] = "_SM3_";
    memcpy(exact, table, size);
    memcpy(entry + 12, &size, 4);
    memcpy(entry + 16, (const void *)&exact, 8);
    smbios_identify(entry, &identity);
    free(exact);
    struct text text = TEXT_IN(name);
    identity_file_name(&identity, &text);
}

static void the_system_names_the_machine(void **state)
{
    (void)state;
    identify(NAMED, sizeof(NAMED));
    assert_string_equal(identity.maker, "LENOVO");
    assert_string_equal(identity.product, "ThinkPad X1/Gen?9");
    assert_string_equal(identity.uuid, "00112233-4455-6677-8899-aabbccddeeff");
    assert_string_equal(identity.firmware, "N3XET55W (1.30 ) 01/02/2026");
    assert_string_equal(name, "ThinkPad-X1-Gen-9-PF-12345");
}

static void the_board_and_the_uuid_stand_in_for_placeholders(void **state)
{
    (void)state;
    identify(PLACEHOLDER, sizeof(PLACEHOLDER));
    assert_string_equal(identity.maker, "ASRock");
    assert_string_equal(identity.serial, "");
    assert_string_equal(name, "X570-Pro4-aabbccddeeff");
}

static void a_cut_table_is_not_overrun(void **state)
{
    (void)state;
    for (size_t size = 1; size < sizeof(FIRMWARE NO_STRINGS SYSTEM) + 30; size++) {
        identify(NAMED, size);
        assert_string_equal(name, "machine");
    }
    smbios_identify(NULL, &identity);
    assert_string_equal(identity.firmware, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_system_names_the_machine),
        cmocka_unit_test(the_board_and_the_uuid_stand_in_for_placeholders),
        cmocka_unit_test(a_cut_table_is_not_overrun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
