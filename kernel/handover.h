/* What the boot code hands the kernel. Addresses are physical. */
#pragma once

#include "lib/platform/acpi.h"
#include "lib/platform/framebuffer.h"
#include "lib/platform/smbios.h"
#include "lib/run/options.h"

#define LOG_BUFFER_SIZE (8U << 20)
#define NOTICE_LIMIT    6
#define FONT_COUNT      3

struct handover {
    struct options options;
    struct identity identity;
    struct madt madt;
    struct fadt fadt;
    struct uart_port spcr;
    struct framebuffer framebuffer;
    const uint8_t *fonts[FONT_COUNT];
    uint64_t tsc_per_ms;
    char notices[NOTICE_LIMIT][160];
    uint32_t notice_count;

    uint8_t *memory;
    size_t memory_size;
    /* What other CPUs need to start: a page below 1 MiB and one below 4 GiB. Either may be NULL. */
    uint8_t *trampoline;
    uint64_t *root_table;
    bool trampoline_is_borrowed; /* it belongs to the boot services, so its contents must be restored */

    /* With a log file the boot services stay, and the buffer holds what is not yet in the file. */
    char *log_buffer;
    char log_name[96];
    const char *no_log; /* why there is none, or why it is incomplete */

    /* For firmware_call(). The first returns NULL, or why the bytes could not be written. */
    const char *(*append_log)(const char *bytes, size_t size);
    void (*reset)(enum ending ending);
};

extern struct handover handover;

/* Keeps a remark for the log's header and the screen. */
void notice(const char *format, ...) PRINTF(1);
/* Takes the machine and runs the suites. */
_Noreturn void kernel_start(void);
