/* The syntax of one KTAP line, which may follow a prefix such as a timestamp. */
#pragma once

#include "lib/base.h"

enum line_type {
    LINE_OTHER,
    LINE_VERSION,    /* KTAP version 1 */
    LINE_PLAN,       /* 1..N */
    LINE_RESULT,     /* ok N NAME, or not ok N NAME */
    LINE_DIAGNOSTIC, /* # KIND: BODY */
};

struct ktap_line {
    enum line_type type;
    size_t prefix_length;
    uint64_t number;  /* N of a plan or a result */
    bool failed;      /* `not ok` */
    char kind[16];    /* of a diagnostic */
    const char *body; /* what follows the number of a result, or the colon of a diagnostic */
    bool has_fields;  /* the body of a diagnostic starts with `key=` */
};

/*
 * Finds the first KTAP construct in `text`. The first `prefix_hashes` occurrences of `# ` belong to the prefix. A later
 * one that starts no diagnostic makes the rest of the line a comment.
 */
struct ktap_line parse_ktap_line(const char *text, uint32_t prefix_hashes);

/* Whether `line` is `# KIND: key=...`. A typed comment such as `# host: lab7` has no fields. */
static inline bool is_diagnostic(const struct ktap_line *line, const char *kind)
{
    return line->has_fields && !strcmp(line->kind, kind);
}
