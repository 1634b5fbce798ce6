/* Any file gives options or a printable message, and options that are echoed and read again stay the same. */
#include "lib/run/options.h"
#include "tests/fuzz/target.h"

#define ECHO_SIZE (8 * OPTION_TEXT_LIMIT)

static void echo(const struct options *options, char *line)
{
    struct text text = text_in(line, ECHO_SIZE);
    options_describe(options, &text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const suites[] = {"counters.count", "pebs.sweep"};
    struct options options, again;
    options_init(&options);
    options_read_file(&options, "file", bytes, size);
    for (const char *letter = options.error; *letter; letter++)
        assert(*letter >= ' ' && *letter <= '~');
    assert(options.level <= LEVEL_FULL && options.ending <= END_REBOOT && options.loops > 0);
    if (options.error[0])
        return 0;
    char first[ECHO_SIZE], second[ECHO_SIZE];
    echo(&options, first);
    options_init(&again);
    options_read_line(&again, "echo", first);
    echo(&again, second);
    assert(again.error[0] || strcmp(first, second) == 0);
    options_check_filters(&options, suites, COUNT_OF(suites), 8);
    return 0;
}
