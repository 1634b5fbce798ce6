/* The sections of the HTML report. Each writes nothing if the logs have nothing for it. */
#pragma once

#include "tools/log.h"
#include "tools/markup.h"

/* How many failures a page shows in full */
#define FAILURES_ON_A_PAGE 200

void put_failures(xmlTextWriter *page, const struct log *log);
void put_coverage(xmlTextWriter *page, const struct log *log);
void put_figures(xmlTextWriter *page, const struct log *log);
void put_results(xmlTextWriter *page, const struct log *log);
void put_remarks(xmlTextWriter *page, const struct log *log);
void put_identity(xmlTextWriter *page, const struct log *log);

/* The machines that passed, or those that did not */
void put_fleet_results(xmlTextWriter *page, const GPtrArray *logs, bool passing);
void put_fleet_failures(xmlTextWriter *page, const GPtrArray *logs);
void put_fleet_remarks(xmlTextWriter *page, const GPtrArray *logs);

/* The body of a failure's card: what is wrong, the registers, and the record field by field. */
void put_failure(xmlTextWriter *page, const struct log *log, const struct test *test, const struct entry *entry,
                 bool unfolded);
/* Opens a part that the reader can fold away. */
void open_fold(xmlTextWriter *page, const char *summary, bool unfolded);
/* Returns the style class of a verdict. A partial pass is not green. */
const char *get_verdict_class(enum status status, bool is_partial);
