/* Finds the logs in a serial capture, which may hold noise, a prefix on each line and several boots. */
#pragma once

#include "tools/log.h"

struct reader;

/* Adds a log to `logs` for each boot. With `any_ktap`, the log of another program counts too; otherwise it is noise. */
struct reader *reader_new(const char *path, const char *name, bool any_ktap, GPtrArray *logs);
void reader_feed(struct reader *reader, const void *bytes, size_t size);
/* Adds one damaged log if `read_error` is not nullptr or there was no boot, and frees the reader. */
void reader_finish(struct reader *reader, const char *read_error);
/* Returns the logs of a capture that is in memory. */
GPtrArray *parse_logs(const char *path, const void *bytes, size_t size, bool any_ktap);

GPtrArray *log_list_new(void);
