/* A card for each failure, with its record laid out field by field and the wrong field marked. */
#include "tools/html/page.h"
#include "tools/html/table.h"
#include "tools/profile.h"
#include "tools/record.h"
#include "tools/wording.h"

/* Shows the bytes of a record without offsets or names, which would be guesses. */
static void put_undecoded_record(xmlTextWriter *page, const GByteArray *record, const char *reason)
{
    put_element(page, "p", "lost", "The record is not decoded: %s. These bytes are in the log:", reason);
    open_tag(page, "p", "code");
    for (uint32_t i = 0; i < record->len; i++)
        put_text(page, "%02x", record->data[i]);
    close_tag(page);
}

static void put_record_fields(xmlTextWriter *page, const struct log *log, const struct pmu *pmu,
                              const struct entry *entry)
{
    g_autoptr(GArray) fields = record_fields(pmu, entry->record->data, entry->record->len);
    uint32_t wrong = wrong_field(fields, entry->fields);
    open_table(page, "record", "Offset|Field|Value|");
    for (uint32_t i = 0; i < fields->len; i++) {
        const struct record_field *item = &g_array_index(fields, struct record_field, i);
        char offset[16];
        g_snprintf(offset, sizeof(offset), "0x%03x", item->offset);
        const char *remark = "";
        if (i == wrong && field_is(entry->fields, "expected", "-"))
            remark = log_text(log, "wrong: %s", field(entry->fields, "field"));
        else if (i == wrong)
            remark = log_text(log, "wrong: %s should be %s", field(entry->fields, "field"),
                              field(entry->fields, "expected"));
        put_row(page, i == wrong ? "wrong" : NULL, offset, item->name, item->value, remark, NULL);
    }
    close_table(page);
}

static void put_record(xmlTextWriter *page, const struct log *log, const struct test *test, const struct entry *entry)
{
    struct pmu pmu;
    if (!enumerate_record_layout(log_core(log, test->core), &pmu))
        put_undecoded_record(page, entry->record, "the lines that give its layout are lost");
    else if (!has_whole_record(log, entry, &pmu))
        put_undecoded_record(page, entry->record, "its length is not its size, so some of its lines may be lost");
    else
        put_record_fields(page, log, &pmu, entry);
}

void put_failure(xmlTextWriter *page, const struct log *log, const struct test *test, const struct entry *entry,
                 bool unfolded)
{
    put_element(page, "pre", NULL, "%s", finding_details(log, entry, ""));
    const struct rule *rule = finding_rule(entry);
    if (rule)
        put_element(page, "p", "dim", "Source of the rule: %s", rule->source);
    if (!entry->registers && !entry->record)
        return;
    open_fold(page, entry->record ? "Registers and record" : "Registers", unfolded);
    if (entry->registers) {
        open_tag(page, "p", "code");
        put_text(page, "MSRs:");
        for_each_pair (pair, entry->registers)
            put_text(page, " %s=%s", pair.key, pair.value);
        close_tag(page);
    }
    if (entry->record)
        put_record(page, log, test, entry);
    close_tag(page);
}

struct cards {
    xmlTextWriter *page;
    const struct log *log;
    uint64_t count;
};

static void put_card(struct cards *cards, const struct test *test, const struct entry *entry, bool unfolded)
{
    xmlTextWriter *page = cards->page;
    if (!cards->count++)
        put_element(page, "h2", NULL, "Failures");
    if (cards->count > FAILURES_ON_A_PAGE)
        return;
    open_tag(page, "article", entry ? entry_names[entry->kind] : result_word(test->result));
    put_element(page, "h3", NULL, "%s: %s", test->name,
                entry ? finding_headline(cards->log, entry) : unexplained(cards->log));
    if (entry)
        put_failure(page, cards->log, test, entry, unfolded);
    close_tag(page);
}

/* Puts the cards that the verdict shows too, unfolded, or all the others. */
static void put_cards(struct cards *cards, GHashTable *largest, bool foremost)
{
    for_each (test, test, cards->log->tests) {
        if (foremost && lacks_details(test))
            put_card(cards, test, NULL, false);
        for_each (entry, entry, test->entries)
            if (is_failure(entry) && (g_hash_table_lookup(largest, field(entry->fields, "rule")) == entry) == foremost)
                put_card(cards, test, entry, foremost);
    }
}

void put_failures(xmlTextWriter *page, const struct log *log)
{
    g_autoptr(GHashTable) largest = largest_failures(log);
    struct cards cards = {.page = page, .log = log};
    put_cards(&cards, largest, true);
    put_cards(&cards, largest, false);
    if (cards.count > FAILURES_ON_A_PAGE)
        put_element(page, "p", NULL, "The log has %lu more.", cards.count - FAILURES_ON_A_PAGE);
}
