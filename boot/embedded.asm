; Files that the build puts into the image; mk/media.mk makes them.

section .rodata

global built_in_options
built_in_options:
    incbin "options.txt"
    db 0

; Spleen, copyright Frederic Cambus, under the BSD 2-clause licence
small_font: incbin "spleen-8x16.psf"
medium_font: incbin "spleen-12x24.psf"
large_font: incbin "spleen-16x32.psf"

section .data

global screen_fonts
align 8
screen_fonts: dq small_font, medium_font, large_font
