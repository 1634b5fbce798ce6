/* Options as people and loaders really give them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "lib/run/features.h"
#include "lib/run/options.h"

#define DESCRIPTION_SIZE 4096

static const char clean[] = "suite=pebs.*,-pebs.lbr\nlevel=quick\nseed=7\nverbose\nconsole=ttyS1,115200\nlog=off\n";
static const char *const suites[] = {"counters.width", "pebs.lbr", "pebs.sweep", "selftest.nmi"};

static struct options from_file(const void *bytes, size_t size)
{
    struct options options;
    options_init(&options);
    options_read_file(&options, "pmutest.cfg", bytes, size);
    return options;
}

static struct options from_line(const char *line)
{
    struct options options;
    options_init(&options);
    options_read_line(&options, "load options", line);
    return options;
}

static void assert_same(struct options a, struct options b)
{
    char first[DESCRIPTION_SIZE], second[DESCRIPTION_SIZE];
    struct text one = TEXT_IN(first), other = TEXT_IN(second);
    options_describe(&a, &one);
    options_describe(&b, &other);
    assert_string_equal(a.error, b.error);
    assert_string_equal(first, second);
    assert_int_equal(a.seed, b.seed);
}

static void assert_refused(struct options options, const char *words)
{
    if (!strstr(options.error, words))
        fail_msg("'%s' does not say '%s'", options.error, words);
}

static void every_option_takes_effect(void **state)
{
    (void)state;
    struct options options = from_line("suite=pebs.* level=full case=pebs.sweep/gp5 verbose list cpus=0-3,8 loops=10 "
                                       "seed=0x10 event=0x01C4 require=pebs,lbr strict console=ttyS1,9600n8 log=off "
                                       "exit=reboot");
    assert_string_equal(options.error, "");
    assert_string_equal(options.suite, "pebs.*");
    assert_string_equal(options.case_id, "pebs.sweep/gp5");
    assert_string_equal(options.console, "ttyS1,9600n8");
    assert_true(options.verbose && options.list && options.strict && !options.log);
    assert_true(options.level == LEVEL_FULL && options.ending == END_REBOOT);
    assert_true(options.loops == 10 && options.seed == 16 && options.event == 0x1c4);
    assert_int_equal(options.require, BIT(FEATURE_PEBS) | BIT(FEATURE_LBR));
    for (uint32_t cpu = 0; cpu < 10; cpu++)
        assert_int_equal(options_select_cpu(&options, cpu), cpu < 4 || cpu == 8);
    options_set(&options, "test", "core", core_at(1)->name);
    assert_ptr_equal(options.core, core_at(1));
}

static void later_sources_override_earlier_ones(void **state)
{
    (void)state;
    struct options options = from_file(clean, strlen(clean));
    options_read_line(&options, "load options", "suite= level=full verbose=off cpus=boot");
    assert_same(options, from_line("level=full seed=7 console=ttyS1,115200 log=off cpus=boot"));
    assert_true(options_select_cpu(&options, 0) && !options_select_cpu(&options, 1));
}

static void test_a_case_cancels_only_an_earlier_require(void **)
{
    static const char appended[] = "require=pebs,adaptive\ncase=pebs.sweep/gp0 seed=1 cpus=0\n";
    assert_int_equal(from_file(appended, strlen(appended)).require, 0);
    assert_int_equal(from_line("case=pebs.sweep/gp0 require=pebs").require, BIT(FEATURE_PEBS));
    assert_int_equal(from_line("require=pebs case=").require, BIT(FEATURE_PEBS));
}

static void test_a_semicolon_starts_a_comment_unless_it_may_separate_options(void **)
{
    assert_same(from_line("level=quick; fast"), from_line("level=quick"));
    assert_same(from_line("level=quick;"), from_line("level=quick"));
    assert_same(from_line("verbose;  for now"), from_line("verbose"));
    assert_refused(from_line("level=quick; seed = 2"), "level='quick;'");
    assert_refused(from_line("level=quick;fast"), "level='quick;fast'");
}

static void add_one_of(struct text *text, uint64_t *seed, const char *a, const char *b, const char *c)
{
    const char *const choices[] = {a, b, c};
    text_add(text, "%s", choices[random_next(seed) % COUNT_OF(choices)]);
}

static void retype(struct text *text, uint64_t *seed)
{
    for (const char *at = clean; *at; at++) {
        if (*at == '=') {
            add_one_of(text, seed, "=", " = ", "\t=  ");
        } else if (*at == ',') {
            add_one_of(text, seed, ",", ", ", " , ");
        } else if (*at == '\n') {
            add_one_of(text, seed, "", " \t", " # level=full");
            add_one_of(text, seed, "\n", "\r\n", at[1] ? "\r" : "");
            add_one_of(text, seed, "", at[1] ? "; seed=9\r\n  " : "", "\n\n");
        } else {
            text_add(text, "%c", *at >= 'a' && *at <= 'z' && random_next(seed) & 1 ? *at - 'a' + 'A' : *at);
        }
    }
}

static size_t encode(uint8_t *bytes, const char *text, bool wide, bool big_endian, bool marked)
{
    const char *mark = !marked ? "" : !wide ? "\xef\xbb\xbf" : big_endian ? "\xfe\xff" : "\xff\xfe";
    size_t size = 0;
    while (*mark)
        bytes[size++] = (uint8_t)*mark++;
    for (; *text; text++) {
        if (wide && big_endian)
            bytes[size++] = 0;
        bytes[size++] = (uint8_t)*text;
        if (wide && !big_endian)
            bytes[size++] = 0;
    }
    return size;
}

static void any_editor_gives_the_same_run(void **state)
{
    (void)state;
    struct options expected = from_file(clean, strlen(clean));
    assert_string_equal(expected.error, "");
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        char typed[1024];
        uint8_t bytes[2 * sizeof(typed) + 3];
        struct text text = TEXT_IN(typed);
        retype(&text, &seed);
        assert_same(from_file(bytes, encode(bytes, typed, round & 1, round & 2, round & 4)), expected);
    }
    const char pasted[] = "suite=\xe2\x80\x9cpebs.*,\xe2\x80\x93pebs.lbr\xe2\x80\x9d\xc2\xa0level='quick' seed=7\n"
                          "verbose=yes console=\"ttyS1,115200\" log=0 # caf\xe9\n\x1a";
    assert_same(from_file(pasted, strlen(pasted)), expected);
}

static void mistakes_name_themselves(void **state)
{
    (void)state;
    const char file[] = "# first\r\n\r\nsuit=pebs.*\r\nlevle=quick\r\nexit=poweroff";
    struct options options = from_file(file, strlen(file));
    assert_string_equal(options.error, "pmutest.cfg line 3: unknown option 'suit'; the nearest is 'suite'");
    assert_int_equal(options.ending, END_POWEROFF);
    static const char *const mistakes[][2] = {
        {"--verbose", "nearest is 'verbose'"},
        {"level=fast", "quick, standard or full"},
        {"level", "needs a value"},
        {"pebs.sweep", "unknown option 'pebs.sweep'"},
        {"loops=0", "a number from 1"},
        {"seed=-1", "a number from 0"},
        {"seed=18446744073709551616", "a number from 0"},
        {"event=196", "0xUUEE"},
        {"event=0x10000", "0xUUEE"},
        {"require=pebs,pbes", "ibs-fetch"},
        {"cpus=3-1", "a list"},
        {"cpus=", "a list"},
        {"cpus=1,x", "a list"},
        {"core=pentium", "one of"},
        {"console=com1", "ttyS1"},
        {"strict=maybe", "on, off"},
        {"pmutest.level=quick", "unknown"},
        {"=1", "unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_refused(from_line(mistakes[i][0]), mistakes[i][1]);
}

static void sizes_are_limited(void **state)
{
    (void)state;
    static char bytes[OPTIONS_FILE_LIMIT + 1];
    memset(bytes, '#', sizeof(bytes));
    assert_string_equal(from_file(bytes, OPTIONS_FILE_LIMIT).error, "");
    assert_refused(from_file(bytes, sizeof(bytes)), "64 KiB");
    memset(bytes, 'a', sizeof(bytes));
    struct text text = TEXT_IN(bytes);
    text_add(&text, "suite=");
    bytes[text.length] = 'a';
    assert_refused(from_file(bytes, 1000), "at most 511");
    assert_refused(from_file(bytes, 9000), "a line has at most");
}

static void what_loaders_add_for_linux_changes_nothing(void **state)
{
    (void)state;
    assert_same(from_line("BOOT_IMAGE=/pmutest.efi initrd=ramdisk.cpio.gz root=/dev/ram0 ro ip=dhcp quiet "
                          "console=ttyS1,115200n8 console=tty0 console=hvc0 8250.nr_uarts=4 level=quick"),
                from_line("console=ttyS1,115200n8 level=quick"));
    assert_refused(from_file("quiet", 5), "unknown option");
}

static uint32_t chosen_suites(const char *line)
{
    struct options options = from_line(line);
    uint32_t chosen = 0;
    for (uint32_t i = 0; i < COUNT_OF(suites); i++)
        chosen |= (uint32_t)options_select_suite(&options, suites[i]) << i;
    return chosen;
}

static struct options checked(const char *line)
{
    struct options options = from_line(line);
    options_check_filters(&options, suites, COUNT_OF(suites), 4);
    return options;
}

static void filters_choose_or_complain(void **state)
{
    (void)state;
    assert_int_equal(chosen_suites(""), 0xf);
    assert_int_equal(chosen_suites("suite=pebs"), 0x6);
    assert_int_equal(chosen_suites("suite=-pebs.l?r,*.s*,*lbr"), 0x4);
    assert_int_equal(chosen_suites("suite=-selftest.*"), 0x7);
    assert_int_equal(chosen_suites("case=pebs.sweep/gp0"), 0x4);
    assert_string_equal(checked("suite=pebs.*,-pebs.lbr cpus=3-9").error, "");
    assert_refused(checked("suite=pebs.*,counter.*"), "suite=counter.* matches no suite");
    assert_refused(checked("suite=-pebs.lbrs"), "matches no suite");
    assert_refused(checked("suite=-*"), "leaves no suite");
    assert_refused(checked("suite=counters.* case=pebs.sweep"), "leaves no suite");
    assert_refused(checked("case=sweep/gp0"), "case=sweep matches no suite");
    assert_refused(checked("cpus=0,4"), "cpus=4 matches no CPU");
}

/* Whatever is accepted can be described, and the description read back. */
static void random_input_is_refused_or_survives_the_log(void **state)
{
    (void)state;
    static const char *const pieces[] = {"suite", "case", "cpus", "level", "loops", "require", "strict", "console", "=",
                                         "=",     "=",    " ",    "\n",    ",",     "-",       "*",      "/",       "#",
                                         "3",     "0x",   "pebs", "quick", "ttyS0", "\"",      "\xff",   "\xe2\x80"};
    uint32_t accepted = 0;
    for (uint64_t round = 0, seed = 2; round < 30000; round++) {
        char input[128], description[DESCRIPTION_SIZE];
        struct text text = TEXT_IN(input), described = TEXT_IN(description);
        for (uint64_t count = 1 + random_next(&seed) % 8; count > 0; count--)
            text_add(&text, "%s", pieces[random_next(&seed) % COUNT_OF(pieces)]);
        void *exact = malloc(text.length);
        struct options options = from_file(memcpy(exact, input, text.length), text.length);
        free(exact);
        if (options.error[0])
            continue;
        accepted++;
        options_describe(&options, &described);
        assert_same(from_line(description), options);
    }
    assert_in_range(accepted, 1000, 29000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_option_takes_effect),
        cmocka_unit_test(later_sources_override_earlier_ones),
        cmocka_unit_test(test_a_case_cancels_only_an_earlier_require),
        cmocka_unit_test(test_a_semicolon_starts_a_comment_unless_it_may_separate_options),
        cmocka_unit_test(any_editor_gives_the_same_run),
        cmocka_unit_test(mistakes_name_themselves),
        cmocka_unit_test(sizes_are_limited),
        cmocka_unit_test(what_loaders_add_for_linux_changes_nothing),
        cmocka_unit_test(filters_choose_or_complain),
        cmocka_unit_test(random_input_is_refused_or_survives_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
