/* The run's output: the log, which goes to the serial port and the boot volume, and the screen. */
#pragma once

#include "lib/run/ktap.h"

/* Adds one line to the log. Any CPU may call it. */
void log_line(const char *format, ...) PRINTF(1);
/* Logs a `sum` line for the lines that have none yet. Any CPU may call it. */
void log_write_checksums(void);
/* Logs how many lines the file has lost to a full buffer since the last call, if any. */
void log_report_dropped_lines(void);
/* Makes the log so far survive a hang. For the boot CPU, while the others are idle and its PMU is stopped. */
void log_flush(void);
/* Logs the `machine:` and `boot:` lines, and what the boot code had to say. */
void log_machine(void);

/* Something that a verdict does not cover. It is shown unless `names` is empty. */
struct caveat {
    const char *label, *names;
};

/* The screen. For the boot CPU; without a display these do nothing. */
void screen_core_type(const char *description);
void screen_suite_begin(const char *name, uint32_t position, uint32_t total);
/* For a soak, whose suite may never end. `rule_names` have failed so far. */
void screen_show_failing_rules(const char *rule_names);
void screen_suite_end(enum outcome worst, bool skipped);
void screen_failure(const char *summary);
/* `caveats` take the rows of failures if there are no others. */
void screen_verdict(enum exit_status status, bool is_partial, const char *totals, const struct caveat *caveats,
                    uint32_t caveat_count);

/* Flushes the log, then halts, powers off or reboots as the options say. */
_Noreturn void machine_end(void);
