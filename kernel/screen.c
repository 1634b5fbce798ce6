/*
 * One fixed page that a photograph can hold: the machine, a cell for each suite, the verdict, the first failures and
 * the log's name. Nothing scrolls, so only what changes is drawn.
 */
#include "kernel/screen.h"

#include "kernel/console.h"
#include "kernel/handover.h"
#include "kernel/memory.h"
#include "lib/platform/page_table.h"

#define WANTED_COLUMNS 100
#define WANTED_ROWS    30
#define LINE_LIMIT     256
#define HEADER_ROWS    7 /* at most */
#define CELL_COLUMNS   25
#define CELL_ROWS      10
#define MARK_COLUMNS   6
#define VERDICT_ROWS   3
#define FAILURE_ROWS   3 /* for each, at most */

#define BLACK  0x000000
#define WHITE  0xffffff
#define GREY   0xa8a8a8
#define BLUE   0x1c3f8c
#define GREEN  0x3ddc6a
#define RED    0xff5c5c
#define YELLOW 0xffd23f

struct mark {
    const char *word;
    uint32_t colour;
};

static const struct framebuffer *const display = &handover.framebuffer;
static struct font font;
static uint32_t columns, rows;
static uint32_t header_row, suites_row, verdict_row, failure_row;
static const char *suite_name;
static uint32_t suite_cell;

static uint32_t row_height(void)
{
    return font.height * font.scale;
}

/* Writes at most `width` letters, `size` rows high. Columns count from inside a margin of one letter. */
static void put_text(uint32_t row, uint32_t column, uint32_t width, uint32_t size, struct ink ink, const char *text)
{
    struct font sized = font;
    sized.scale *= size;
    for (uint32_t i = 0; i < width && text[i]; i++)
        framebuffer_letter(display, &sized, (1 + column + i * size) * font.width * font.scale, row * row_height(),
                           text[i], ink);
}

static void clear_rows(uint32_t row, uint32_t count, uint32_t colour)
{
    framebuffer_fill(display, row * row_height(), count * row_height(), colour);
}

PRINTF(3) static void put_line(uint32_t row, struct ink ink, const char *format, ...)
{
    char line[LINE_LIMIT];
    struct text text = TEXT_IN(line);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    clear_rows(row, 1, ink.paper);
    put_text(row, 0, columns, 1, ink, line);
}

static void add_header_line(uint32_t colour, const char *text)
{
    if (display->base && header_row < HEADER_ROWS && !verdict_row)
        put_line(header_row++, (struct ink){colour, BLACK}, "%s", text);
}

void screen_start(void)
{
    if (!display->base)
        return;
    memory_identity((uintptr_t)display->base, framebuffer_size(display),
                    PAGE_WRITABLE | PAGE_NO_EXECUTE | PAGE_WRITE_COMBINING);
    font = font_choose(display, handover.fonts, FONT_COUNT, WANTED_COLUMNS + 2, WANTED_ROWS);
    columns = MAX(display->width / (font.width * font.scale), CELL_COLUMNS + 2U) - 2;
    rows = MAX(display->height / row_height(), (uint32_t)WANTED_ROWS);
    framebuffer_fill(display, 0, display->height, BLACK);
    const struct identity *identity = &handover.identity;
    put_line(header_row++, (struct ink){WHITE, BLUE}, "pmutest " PMUTEST_VERSION "   %s %s   %s", identity->maker,
             identity->product, identity->serial);
    screen_log_state();
}

void screen_machine(void)
{
    uint32_t online = 0;
    for (uint32_t index = 0; index < cpu_count(); index++)
        online += cpu_at(index)->online;
    char line[LINE_LIMIT];
    struct text text = TEXT_IN(line);
    text_add(&text, "%u of %u CPUs started   firmware %s", online, cpu_count(), handover.identity.firmware);
    add_header_line(GREY, line);
    for (uint32_t i = 0; i < handover.notice_count; i++)
        add_header_line(YELLOW, handover.notices[i]);
}

void screen_log_state(void)
{
    if (!display->base)
        return;
    if (!handover.no_log)
        put_line(rows - 1, (struct ink){WHITE, BLUE}, "Log: %s", handover.log_name);
    else if (handover.log_buffer)
        put_line(rows - 1, (struct ink){BLACK, YELLOW}, "Log cut short, %s: %s", handover.no_log, handover.log_name);
    else
        put_line(rows - 1, (struct ink){BLACK, YELLOW}, "No log file: %s", handover.no_log);
}

void screen_core_type(const char *description)
{
    add_header_line(WHITE, description);
}

/* The first thing after the header fixes where the rest goes. */
static void lay_out(uint32_t suites)
{
    if (verdict_row)
        return;
    uint32_t across = columns / CELL_COLUMNS, cell_rows = MIN((suites + across - 1) / across, (uint32_t)CELL_ROWS);
    suites_row = header_row + 1;
    verdict_row = suites_row + cell_rows + 1;
    failure_row = verdict_row + VERDICT_ROWS + 1;
}

/* With more suites than cells, the later ones take the cells again. */
static void put_cell(struct mark mark)
{
    uint32_t cell_rows = MAX(verdict_row - suites_row - 1, 1U), across = columns / CELL_COLUMNS,
             width = columns / across;
    char cell[LINE_LIMIT];
    struct text text = TEXT_IN(cell);
    text_add(&text, "%-*s%-*s", MARK_COLUMNS, mark.word, (int)width, suite_name);
    put_text(suites_row + suite_cell % cell_rows, suite_cell / cell_rows % across * width, width - 1, 1,
             (struct ink){mark.colour, BLACK}, cell);
}

void screen_suite_begin(const char *name, uint32_t position, uint32_t total)
{
    if (!display->base)
        return;
    lay_out(total);
    suite_name = name;
    put_cell((struct mark){">>>", WHITE});
    clear_rows(verdict_row + 2, 1, BLACK);
    put_line(verdict_row + 1, (struct ink){WHITE, BLACK}, "Running %s, %u of %u", name, position, total);
}

void screen_show_failing_rules(const char *rule_names)
{
    if (display->base)
        put_line(verdict_row + 2, (struct ink){RED, BLACK}, "Failed so far: %s", rule_names);
}

void screen_suite_end(enum outcome worst, bool skipped)
{
    static const struct mark marks[] = {
        [OUTCOME_PASS] = {"ok", GREEN}, [OUTCOME_NOTE] = {"note", GREEN}, [OUTCOME_KNOWN] = {"known", YELLOW},
        [OUTCOME_FAIL] = {"FAIL", RED}, [OUTCOME_ERROR] = {"ERROR", RED},
    };
    if (!display->base || !suite_name)
        return;
    put_cell(skipped && worst < OUTCOME_FAIL ? (struct mark){"skip", GREY} : marks[worst]);
    suite_cell++;
}

/* Returns how many characters of `text` go in a row of `width`, breaking after a space or a comma if there is one. */
static uint32_t get_row_length(const char *text, uint32_t width)
{
    if (strlen(text) <= width)
        return (uint32_t)strlen(text);
    for (uint32_t length = width; length > width / 2; length--)
        if (text[length - 1] == ' ' || text[length - 1] == ',')
            return length;
    return width;
}

/* Wraps `text` from `row` on, and draws the rows before `end_row`. Returns the row after the whole text. */
static uint32_t put_wrapped_text(uint32_t row, uint32_t end_row, uint32_t colour, const char *text)
{
    for (uint32_t indent = 0; *text; indent = 2, row++) {
        const uint32_t length = get_row_length(text, columns - indent);
        if (row < end_row) {
            clear_rows(row, 1, BLACK);
            put_text(row, indent, length, 1, (struct ink){colour, BLACK}, text);
        }
        text += length;
    }
    return row;
}

void screen_failure(const char *summary)
{
    if (!display->base)
        return;
    lay_out(UINT16_MAX); /* suites may follow */
    const uint32_t end_row = MIN(failure_row + FAILURE_ROWS, rows - 1);
    const uint32_t next_row = put_wrapped_text(failure_row, end_row, RED, summary);
    failure_row = MIN(next_row, end_row);
}

/* Draws the caveats from `row` on, as put_wrapped_text() does. */
static uint32_t put_caveats(uint32_t row, uint32_t end_row, const struct caveat *caveats, uint32_t caveat_count)
{
    for (const struct caveat *caveat = caveats; caveat < caveats + caveat_count; caveat++) {
        char line[KTAP_LINE_SIZE];
        struct text text = TEXT_IN(line);
        if (caveat->names[0])
            text_add(&text, "%s%s", caveat->label, caveat->names);
        row = put_wrapped_text(row, end_row, YELLOW, line);
    }
    return row;
}

static struct mark get_verdict_mark(enum exit_status status, bool is_partial)
{
    switch (status) {
    case STATUS_PASS:
        return is_partial ? (struct mark){"PARTIAL PASS", YELLOW} : (struct mark){"PASS", GREEN};
    case STATUS_FAIL:
        return (struct mark){"FAIL", RED};
    case STATUS_USAGE:
        return (struct mark){"BAD OPTIONS", YELLOW};
    case STATUS_NOTHING_TESTED:
        return (struct mark){"NOTHING TESTED", YELLOW};
    default:
        return (struct mark){"ERROR", RED};
    }
}

void screen_verdict(enum exit_status status, bool is_partial, const char *totals, const struct caveat *caveats,
                    uint32_t caveat_count)
{
    if (!display->base)
        return;
    lay_out(0);
    struct mark verdict = get_verdict_mark(status, is_partial);
    clear_rows(verdict_row, VERDICT_ROWS, verdict.colour);
    put_text(verdict_row, 0, columns, VERDICT_ROWS, (struct ink){BLACK, verdict.colour}, verdict.word);
    put_line(verdict_row + VERDICT_ROWS, (struct ink){WHITE, BLACK}, "%s", totals);
    /* The caveats move up over the failures as far as they must, but leave the first failure. */
    const uint32_t end_row = rows - 1, row_count = put_caveats(0, 0, caveats, caveat_count);
    const uint32_t highest_row = verdict_row + VERDICT_ROWS + 1 + FAILURE_ROWS;
    put_caveats(MIN(failure_row, MAX(highest_row, end_row - MIN(row_count, end_row))), end_row, caveats, caveat_count);
}
