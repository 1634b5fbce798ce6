/* The log goes to the serial port at once, and to the boot volume's file at each flush. */
#include "kernel/log.h"

#include "kernel/console.h"
#include "kernel/gate.h"
#include "kernel/handover.h"
#include "kernel/lock.h"
#include "kernel/screen.h"
#include "kernel/serial.h"
#include "lib/run/checksum.h"

/* `verbose` and `case=` can outgrow the buffer between two flushes. Their lines then give way to the results. */
#define DETAIL_LIMIT (LOG_BUFFER_SIZE / 8 * 7)

/* Each output has its own checksums, since the file can lack detail lines that the serial port gets. */
struct output {
    void (*write)(const char *line, size_t length);
    struct checksum_block checksums;
};

static struct lock lock;
static size_t buffered;
static uint64_t dropped;

static void buffer_line(const char *line, size_t length)
{
    if (buffered + length + 1 > LOG_BUFFER_SIZE) {
        dropped++;
        return;
    }
    memcpy(handover.log_buffer + buffered, line, length);
    buffered += length;
    handover.log_buffer[buffered++] = '\n';
}

static struct output serial_output = {.write = serial_line}, file_output = {.write = buffer_line};

static void write_sum_line(struct output *output, const char *totals_line)
{
    char line[SUM_LINE_SIZE];
    struct text text = TEXT_IN(line);
    if (checksum_block_close(&output->checksums, totals_line, &text))
        output->write(line, text.length);
}

static void write_line(struct output *output, const char *line, size_t length)
{
    const bool is_last = starts_with(line, "# totals:");
    if (is_last)
        write_sum_line(output, line);
    output->write(line, length);
    if (!is_last && checksum_block_add(&output->checksums, line))
        write_sum_line(output, nullptr);
}

static bool is_detail(const char *line)
{
    return starts_with(line, "# case:") || starts_with(line, "# trace:");
}

void log_line(const char *format, ...)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);

    lock_take(&lock);
    write_line(&serial_output, line, text.length);
    if (!handover.no_log && buffered > DETAIL_LIMIT && is_detail(line))
        dropped++;
    else if (!handover.no_log)
        write_line(&file_output, line, text.length);
    lock_release(&lock);
}

void log_write_checksums(void)
{
    lock_take(&lock);
    write_sum_line(&serial_output, nullptr);
    if (!handover.no_log)
        write_sum_line(&file_output, nullptr);
    lock_release(&lock);
}

void log_report_dropped_lines(void)
{
    if (dropped)
        log_line("# notice: text=\"the file lacks %lu lines that did not fit in its buffer\"", dropped);
    dropped = 0;
}

static void append_buffer(void)
{
    handover.no_log = handover.append_log(handover.log_buffer, buffered);
}

static void write_file(void)
{
    if (handover.no_log || !buffered)
        return;
    lock_take(&lock);
    firmware_call(append_buffer);
    buffered = 0;
    lock_release(&lock);
    screen_log_state();
}

void log_close(void)
{
    write_file();
    serial_drain();
}

void log_flush(void)
{
    if (handover.no_log)
        return;
    write_file();
    if (handover.no_log)
        log_line("# notice: text=\"the log file is cut short: %s\"", handover.no_log);
}
