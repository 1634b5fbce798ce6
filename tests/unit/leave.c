/* ExitBootServices against firmware whose memory map keeps changing. */
#include "boot/leave.h"

#include <setjmp.h>

#include <cmocka.h>

#define STRIDE 48

static struct fake {
    UINTN map_size, key, allocated;
    int stale_keys, exits;
} fake;

static EFI_STATUS EFIAPI get_map(UINTN *size, EFI_MEMORY_DESCRIPTOR *map, UINTN *key, UINTN *stride, UINT32 *version)
{
    (void)map;
    UINTN room = *size;
    assert_true(room <= fake.allocated);
    *size = fake.map_size;
    *key = fake.key;
    *stride = STRIDE;
    *version = 1;
    return room < fake.map_size ? EFI_BUFFER_TOO_SMALL : EFI_SUCCESS;
}

static EFI_STATUS EFIAPI allocate(EFI_MEMORY_TYPE type, UINTN size, void **buffer)
{
    assert_int_equal(type, EfiLoaderData);
    assert_int_equal(fake.exits, 0);
    fake.allocated = size;
    fake.map_size += 2 * STRIDE;
    fake.key++;
    *buffer = &fake;
    return EFI_SUCCESS;
}

static EFI_STATUS EFIAPI exit_services(EFI_HANDLE image, UINTN key)
{
    (void)image;
    if (fake.exits++ < fake.stale_keys) {
        fake.key++;
        fake.map_size += fake.exits <= 20 ? STRIDE : 0;
    }
    return key == fake.key ? EFI_SUCCESS : EFI_INVALID_PARAMETER;
}

/* Every other service is NULL. */
static bool leave_after(int stale_keys)
{
    EFI_BOOT_SERVICES services = {.GetMemoryMap = get_map, .AllocatePool = allocate, .ExitBootServices = exit_services};
    fake = (struct fake){.map_size = 5000 * STRIDE, .stale_keys = stale_keys};
    return leave_firmware(&services, NULL);
}

static void a_stale_key_is_fetched_again(void **state)
{
    (void)state;
    assert_true(leave_after(0));
    assert_int_equal(fake.exits, 1);
    assert_true(leave_after(20));
    assert_int_equal(fake.exits, 21);
}

static void retries_are_bounded(void **state)
{
    (void)state;
    assert_false(leave_after(INT32_MAX));
    assert_int_equal(fake.exits, 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stale_key_is_fetched_again),
        cmocka_unit_test(retries_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
