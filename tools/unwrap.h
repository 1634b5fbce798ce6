/* Rejoins the lines of a log that a terminal has wrapped at a fixed width. */
#pragma once

#include "lib/base.h"

#include <glib.h>

struct unwrapper {
    GString *pending;    /* the last line, which the next one may continue */
    size_t last_length;  /* of the last physical line in `pending` */
    size_t longest_line; /* the longest physical line of this log so far */
    bool is_wrapped;     /* a line of that length was continued */
    void (*on_line)(void *context, const char *line);
    void *context;
};

/* `context` is the unwrapper, and `line` has its trailing spaces. Calls `on_line` for each line that is complete. */
void unwrap_add_line(void *context, const char *line);
/* Calls `on_line` with the pending line. */
void unwrap_flush(struct unwrapper *unwrapper);
