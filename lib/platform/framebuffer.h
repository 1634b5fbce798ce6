/* Drawing text on a linear frame buffer, which is written and never read. */
#pragma once

#include "lib/base.h"

struct pixel_masks {
    uint32_t red, green, blue, reserved;
};

struct framebuffer {
    uint8_t *base; /* NULL: no display */
    uint32_t width, height;
    uint32_t stride; /* in pixels */
    struct pixel_masks masks;
};

/* A PC Screen Font with ASCII in its usual places, and how many pixels to draw for each of its own. */
struct font {
    const uint8_t *glyphs;
    uint32_t width, height, scale;
};

/* Colours are 0xRRGGBB. */
struct ink {
    uint32_t text, paper;
};

size_t framebuffer_size(const struct framebuffer *framebuffer);
/* Both leave out what lies off the screen. */
void framebuffer_fill(const struct framebuffer *framebuffer, uint32_t top, uint32_t height, uint32_t colour);
void framebuffer_letter(const struct framebuffer *framebuffer, const struct font *font, uint32_t left, uint32_t top,
                        char letter, struct ink ink);

/* Of the PSF files, the one that gives the largest letters with room for that many; the first if none has the room. */
struct font font_choose(const struct framebuffer *framebuffer, const uint8_t *const *files, uint32_t count,
                        uint32_t columns, uint32_t rows);
