/* Results as a matrix: suites against core types for one log, and machines against suites for a fleet. */
#include "tools/caveats.h"
#include "tools/html/page.h"
#include "tools/html/table.h"
#include "tools/wording.h"

/* The values of a matrix. A suite that one core type skips and another passes has passed. */
static const enum result by_rank[] = {[1] = RESULT_SKIP, RESULT_PASS, RESULT_ERROR, RESULT_FAIL};

static uint64_t rank_of(enum result result)
{
    uint64_t rank = 1;
    while (by_rank[rank] != result)
        rank++;
    return rank;
}

void put_results(xmlTextWriter *page, const struct log *log)
{
    if (!log->tests)
        return;
    g_autoptr(Matrix) results = matrix_new();
    for_each (test, test, log->tests)
        matrix_raise(results, matrix_row(results, test->suite), *test->core ? test->core : "whole run",
                     rank_of(test->result));
    put_element(page, "h2", NULL, "Tests");
    open_matrix(page, results, "grid", "Suite");
    for (uint32_t i = 0; i < results->rows->len; i++) {
        const struct matrix_row *row = results->rows->pdata[i];
        open_tag(page, "tr", NULL);
        put_element(page, "td", NULL, "%s", row->name);
        for (uint32_t column = 0; column < results->columns->len; column++) {
            const char *word = matrix_value(row, column) ? result_word(by_rank[matrix_value(row, column)]) : "";
            put_element(page, "td", word, "%s", word);
        }
        close_tag(page);
    }
    close_table(page);
}

/* Tolerated violations come last and are folded, so that a fleet of guests keeps short rows. */
static void put_machine_caveats(xmlTextWriter *page, const struct log *log)
{
    g_autoptr(GArray) caveats = list_caveats(log);
    bool is_folded = false;
    for (uint32_t i = 0; i < caveats->len; i++) {
        const struct caveat *caveat = &g_array_index(caveats, struct caveat, i);
        if (caveat->kind == CAVEAT_TOLERATED && !is_folded)
            open_fold(page, log_text(log, "%u tolerated violation%s", caveats->len - i, plural(caveats->len - i)),
                      false);
        is_folded = caveat->kind == CAVEAT_TOLERATED;
        put_element(page, "div", "caveat", "%s", caveat->text);
    }
    if (is_folded)
        close_tag(page);
}

static void put_machine(xmlTextWriter *page, const struct matrix *results, const struct matrix_row *row)
{
    static const char *const marks[] = {"\u2713", "\u2013", "!", "\u2717"};
    static const char *const classes[] = {"mark pass", "mark skip", "mark error", "mark fail"};
    const struct log *log = row->subject;
    open_tag(page, "tr", NULL);
    open_tag(page, "td", NULL);
    put_element(page, "div", NULL, "%s", log_machine(log));
    put_element(page, "div", "dim", "%s", log_title(log));
    if (run_trouble(log))
        put_element(page, "div", NULL, "%s", run_trouble(log));
    put_machine_caveats(page, log);
    close_tag(page);
    put_element(page, "td", NULL, "%s", kind_names[log->kind]);
    open_tag(page, "td", get_verdict_class(log->status, is_partial(log)));
    put_attribute(page, "title", "%s", verdict_line(log));
    put_text(page, "%s", get_verdict_word(log->status, is_partial(log)));
    close_tag(page);
    for (uint32_t column = 0; column < results->columns->len; column++) {
        uint64_t rank = matrix_value(row, column);
        const char *class_name = rank ? classes[by_rank[rank]] : "mark absent";
        put_element(page, "td", class_name, "%s", rank ? marks[by_rank[rank]] : "");
    }
    close_tag(page);
    put_text(page, "\n");
}

void put_fleet_results(xmlTextWriter *page, const GPtrArray *logs, bool passing)
{
    g_autoptr(Matrix) results = matrix_new();
    for (uint32_t i = 0; i < logs->len; i++) {
        const struct log *log = logs->pdata[i];
        if ((log->status == STATUS_PASS) != passing)
            continue;
        struct matrix_row *row = matrix_row(results, log_text(log, "%u", i));
        row->subject = log;
        for_each (test, test, log->tests)
            matrix_raise(results, row, test->suite, rank_of(test->result));
    }
    if (!results->rows->len)
        return;
    put_element(page, "h2", NULL, "Machines that %s", passing ? "passed" : "did not pass");
    put_element(page, "p", "dim", "\u2713 pass, \u2717 fail, ! error, \u2013 skip; an empty cell was not run.");
    open_matrix(page, results, "fleet", "Machine|Kind|Verdict");
    for (uint32_t i = 0; i < results->rows->len; i++)
        put_machine(page, results, results->rows->pdata[i]);
    close_table(page);
}
