/* Any capture gives well-formed XML and HTML, passes only with a totals line, and is no worse than itself. */
#include "tests/fuzz/target.h"
#include "tools/commands.h"
#include "tools/reader.h"

#include <libxml/parser.h>

/* The page is XML too, but for the missing declaration. */
static void check_markup(void (*write)(FILE *, const GPtrArray *), const GPtrArray *logs)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write(out, logs);
    fclose(out);
    xmlDoc *document = xmlReadMemory(text, (int)size, NULL, "UTF-8", XML_PARSE_NONET);
    assert(document);
    xmlFreeDoc(document);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GPtrArray) logs = parse_logs("input", bytes, size, size % 4 == 0);
    const struct log *first = logs->pdata[0];
    assert(first->status != STATUS_PASS || first->totals || first->foreign);
    check_markup(write_junit, logs);
    check_markup(write_html, logs);

    FILE *sink = fopen("/dev/null", "w");
    assert(sink);
    write_verdict(sink, logs);
    write_profile(sink, logs);
    enum status status = write_diff(sink, logs, logs, (struct diff_options){});
    assert(status != STATUS_FAIL || logs->len > 1 || first->lost_lines);
    fclose(sink);
    return 0;
}
