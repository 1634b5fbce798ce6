/* Layout of the EFI programs. Sections are page-aligned, and none is both writable and executable. */
OUTPUT_FORMAT("elf64-x86-64")
OUTPUT_ARCH(i386:x86-64)
ENTRY(_start)

/* From 3.0.16 on, GNU-EFI's start-up code calls _entry, which only adds constructors. */
PROVIDE(_entry = efi_main);

SECTIONS
{
    . = 0;
    ImageBase = .;

    . = 4096;
    .text : {
        text_start = .;
        *(.text .text.*)
        text_end = .;
    }
    .rodata : ALIGN(4096) { *(.rodata .rodata.*) }
    .data : ALIGN(4096) {
        data_start = .;
        *(.got.plt .got .data .data.*)
        . = ALIGN(8);
        suites_start = .;
        KEEP(*(SORT_BY_NAME(.suites.*)))
        suites_end = .;
        /* Some loaders reject a separate .bss. */
        *(.bss .bss.* COMMON)
        data_end = .;
    }
    .dynamic : ALIGN(4096) { *(.dynamic) }
    .rela : ALIGN(4096) { *(.rela.*) }
    .sbat : ALIGN(4096) { KEEP(*(.sbat)) }
    /*
     * One block (page, size, two empty entries): some loaders take an image without any as fixed in place. That of the
     * start-up code suits only the section order of its own GNU-EFI version.
     */
    .reloc (READONLY) : ALIGN(4096) { LONG(4096) LONG(12) LONG(0) }
    . = ALIGN(4096);
    image_end = .;

    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .hash : { *(.hash) }
    .gnu.hash : { *(.gnu.hash) }
    /DISCARD/ : { *(.reloc .eh_frame .note.* .comment) }
}
