/* The `key=value` pairs of one line of a log. */
#pragma once

#include "lib/text.h"

#include <glib.h>

/* Keys and values in turn, each terminated, and then an empty key. NULL stands for a line that was not there. */
struct fields;

struct pair {
    const char *key, *value;
};

#define for_each_pair(pair, fields) for (struct pair pair = first_pair(fields); *(pair).key; (pair) = next_pair(pair))

/* The result lives as long as `store`. A word without `=` has an empty value. A cut value is dropped. */
const struct fields *fields_parse(GStringChunk *store, const char *text);

struct pair first_pair(const struct fields *fields);
struct pair next_pair(struct pair pair);

bool has_field(const struct fields *fields, const char *key);
/* An absent field is empty, or 0. */
const char *field(const struct fields *fields, const char *key);
uint64_t field_number(const struct fields *fields, const char *key);
bool field_is(const struct fields *fields, const char *key, const char *value);

/* Returns the items of the comma-separated `list` that `excluded` lacks, each once. `-` is no item. */
GStrv subtract_list(const char *list, const char *excluded);
