#include "lib/platform/framebuffer.h"

#include "lib/platform/bytes.h"

#define PSF1_MAGIC       0x0436
#define PSF1_HEIGHT      3
#define PSF1_HEADER_SIZE 4
#define PSF2_HEADER_SIZE 8
#define PSF2_HEIGHT      24
#define PSF2_WIDTH       28

static uint32_t pixel_size(const struct pixel_masks *masks)
{
    return (39U - (uint32_t)__builtin_clz(masks->red | masks->green | masks->blue | masks->reserved | 1)) / 8;
}

size_t framebuffer_size(const struct framebuffer *framebuffer)
{
    return (size_t)framebuffer->stride * framebuffer->height * pixel_size(&framebuffer->masks);
}

static uint32_t channel(uint32_t mask, uint64_t level)
{
    return (uint32_t)(mask * level / UINT8_MAX) & mask;
}

static uint32_t pixel_of(const struct pixel_masks *masks, uint32_t colour)
{
    return channel(masks->red, bits_of(colour, 23, 16)) | channel(masks->green, bits_of(colour, 15, 8)) |
           channel(masks->blue, bits_of(colour, 7, 0));
}

static void put_pixels(const struct framebuffer *framebuffer, uint32_t x, uint32_t y, uint32_t count, uint32_t pixel)
{
    if (y >= framebuffer->height || x >= framebuffer->width)
        return;
    uint32_t size = pixel_size(&framebuffer->masks);
    volatile uint8_t *at = framebuffer->base + ((size_t)y * framebuffer->stride + x) * size;
    for (count = MIN(count, framebuffer->width - x); count--; at += size) {
        if (size == 4)
            *(volatile uint32_t *)at = pixel;
        else
            for (uint32_t i = 0; i < size; i++)
                at[i] = (uint8_t)(pixel >> 8 * i);
    }
}

void framebuffer_fill(const struct framebuffer *framebuffer, uint32_t top, uint32_t height, uint32_t colour)
{
    for (uint32_t y = top; y < top + height; y++)
        put_pixels(framebuffer, 0, y, framebuffer->width, pixel_of(&framebuffer->masks, colour));
}

void framebuffer_letter(const struct framebuffer *framebuffer, const struct font *font, uint32_t left, uint32_t top,
                        char letter, struct ink ink)
{
    uint32_t text = pixel_of(&framebuffer->masks, ink.text), paper = pixel_of(&framebuffer->masks, ink.paper);
    size_t row_size = (font->width + 7) / 8, index = (size_t)(letter >= ' ' && letter <= '~' ? letter : '?');
    for (uint32_t y = 0; y < font->height * font->scale; y++) {
        const uint8_t *row = font->glyphs + (index * font->height + y / font->scale) * row_size;
        for (uint32_t x = 0; x < font->width; x++)
            put_pixels(framebuffer, left + x * font->scale, top + y, font->scale,
                       row[x / 8] & 0x80 >> x % 8 ? text : paper);
    }
}

static struct font font_read(const uint8_t *file)
{
    if (field_at(file, 0, 2) == PSF1_MAGIC)
        return (struct font){file + PSF1_HEADER_SIZE, 8, file[PSF1_HEIGHT], 1};
    return (struct font){file + field_at(file, PSF2_HEADER_SIZE, 4), (uint32_t)field_at(file, PSF2_WIDTH, 4),
                         (uint32_t)field_at(file, PSF2_HEIGHT, 4), 1};
}

struct font font_choose(const struct framebuffer *framebuffer, const uint8_t *const *files, uint32_t count,
                        uint32_t columns, uint32_t rows)
{
    struct font best = font_read(files[0]);
    for (uint32_t i = 0; i < count; i++) {
        struct font font = font_read(files[i]);
        font.scale = MIN(framebuffer->width / (columns * font.width), framebuffer->height / (rows * font.height));
        if (font.height * font.scale >= best.height * best.scale)
            best = font;
    }
    return best;
}
