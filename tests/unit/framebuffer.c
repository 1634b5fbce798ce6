/* Pixel formats and screen sizes other than QEMU's. */
#include "lib/platform/framebuffer.h"

#include <setjmp.h>

#include <cmocka.h>

static const uint8_t small[4 + 128 * 16] = {0x36, 4, 0, 16};
/* Its "A" has the first and the last pixel of the second row. */
static const uint8_t medium[32 + 128 * 48] = {
    0x72, 0xb5, 0x4a, 0x86, [8] = 32, [24] = 24, [28] = 12, [32 + 'A' * 48 + 2] = 0x80, 0x10};
static const uint8_t large[32] = {0x72, 0xb5, 0x4a, 0x86, [8] = 32, [24] = 32, [28] = 16};
static const uint8_t *const files[] = {small, medium, large};

static void colours_follow_the_masks(void **state)
{
    (void)state;
    static const struct {
        struct pixel_masks masks;
        size_t size;
        const char *bytes;
    } formats[] = {
        {{0xff, 0xff00, 0xff0000, 0xff000000}, 4, "\xff\x80\x10\x00"},
        {{0xff0000, 0xff00, 0xff, 0xff000000}, 4, "\x10\x80\xff\x00"},
        {{0xff0000, 0xff00, 0xff, 0}, 3, "\x10\x80\xff"},
        {{0xf800, 0x7e0, 0x1f, 0}, 2, "\xe1\xfb"},
        {{0x3ff00000, 0xffc00, 0x3ff, 0xc0000000}, 4, "\x40\x04\xf8\x3f"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        uint8_t pixels[32] = {0}, wanted[32] = {0};
        struct framebuffer framebuffer = {pixels, 2, 2, 3, formats[i].masks};
        framebuffer_fill(&framebuffer, 1, 5, 0xff8010);
        memcpy(wanted + 3 * formats[i].size, formats[i].bytes, formats[i].size);
        memcpy(wanted + 4 * formats[i].size, formats[i].bytes, formats[i].size);
        assert_memory_equal(pixels, wanted, sizeof(pixels));
        assert_int_equal(framebuffer_size(&framebuffer), 6 * formats[i].size);
    }
}

static void letters_are_scaled_and_clipped(void **state)
{
    (void)state;
    uint32_t pixels[6][26] = {0};
    struct framebuffer framebuffer = {(uint8_t *)pixels, 24, 6, 26, {0xff0000, 0xff00, 0xff, 0xff000000}};
    struct font font = font_choose(&framebuffer, files + 1, 1, 1, 1);
    font.scale = 2;
    framebuffer_letter(&framebuffer, &font, 1, 0, 'A', (struct ink){9, 1});
    for (size_t y = 0; y < 6; y++)
        for (size_t x = 0; x < 26; x++)
            assert_int_equal(pixels[y][x], x == 0 || x >= 24 ? 0 : y / 2 == 1 && (x <= 2 || x == 23) ? 9 : 1);
}

static void letters_grow_with_the_screen(void **state)
{
    (void)state;
    static const uint32_t screens[][4] = {{640, 480, 16, 1},   {1024, 768, 16, 1},  {1366, 768, 24, 1},
                                          {1920, 1080, 32, 1}, {2560, 1440, 24, 2}, {3840, 2160, 24, 3}};
    for (size_t i = 0; i < COUNT_OF(screens); i++) {
        struct framebuffer framebuffer = {.width = screens[i][0], .height = screens[i][1]};
        struct font font = font_choose(&framebuffer, files, COUNT_OF(files), 100, 30);
        assert_int_equal(font.height, screens[i][2]);
        assert_int_equal(font.scale, screens[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colours_follow_the_masks),
        cmocka_unit_test(letters_are_scaled_and_clipped),
        cmocka_unit_test(letters_grow_with_the_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
