/* The HTML report as a string, for the tests of the log reader. */
#pragma once

#include "tools/commands.h"

/* The caller frees the result. */
static inline char *render_page(const GPtrArray *logs)
{
    char *page;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    write_html(out, logs);
    fclose(out);
    return page;
}
