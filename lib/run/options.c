/* What each option means. options_text.c cuts files and command lines into options. */
#include "lib/run/options.h"

#include "lib/glob.h"
#include "lib/run/features.h"

#define EVENT_LIMIT  0xffffU
#define QUOTE_LENGTH 60 /* how much of a wrong word a message repeats */

static const char *const level_names[] = {"quick", "standard", "full"};
static const char *const ending_names[] = {"halt", "poweroff", "reboot"};

void options_init(struct options *options)
{
    *options = (struct options){.cpus = "all", .level = LEVEL_STANDARD, .seed = 1, .loops = 1, .log = true};
}

void options_refuse(struct options *options, const char *format, ...)
{
    if (options->error[0])
        return;
    struct text text = TEXT_IN(options->error);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
}

/* The word's index, or -1 with the choices added to `wanted`. */
static int32_t choose(struct span word, const char *const *names, uint32_t count, struct text *wanted)
{
    for (uint32_t i = 0; i < count; i++)
        if (span_is(word, names[i]))
            return (int32_t)i;
    for (uint32_t i = 0; i < count; i++)
        text_add(wanted, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i]);
    return -1;
}

static void copy_text(char *to, struct span value)
{
    memcpy(to, value.data, value.length + 1);
}

/* Each setter takes a terminated value that fits. It says in `wanted` what it takes if the value is not that. */

static void set_suite(struct options *options, struct span value, struct text *wanted)
{
    (void)wanted;
    copy_text(options->suite, value);
}

/* Options that repeat one case are appended to those of the failed run, whose `require=` one case cannot meet. */
static void set_case(struct options *options, struct span value, struct text *wanted)
{
    if (value.data[0] == '/') {
        text_add(wanted, "an id that starts with a suite");
        return;
    }
    copy_text(options->case_id, value);
    if (value.length)
        options->require = 0;
}

static void set_cpus(struct options *options, struct span value, struct text *wanted)
{
    if (options_valid_cpus(value.data))
        copy_text(options->cpus, value);
    else
        text_add(wanted, "all, boot or a list such as 0-3,8");
}

/* Linux takes several consoles, so a loader may add ones that are no 16550 port. Those change nothing. */
static void set_console(struct options *options, struct span value, struct text *wanted)
{
    static const char *const others[] = {"tty", "hvc", "xvc", "lp", "null", "netcon", "brl"};
    bool numbered = starts_with(value.data, "ttys");
    if (numbered || !value.length || starts_with(value.data, "uart")) {
        copy_text(options->console, value);
        if (numbered)
            options->console[3] = 'S';
        return;
    }
    for (uint32_t i = 0; i < COUNT_OF(others); i++)
        if (starts_with(value.data, others[i]))
            return;
    text_add(wanted, "a port such as ttyS1,115200 or uart,mmio32,0xfe032000");
}

static void set_level(struct options *options, struct span value, struct text *wanted)
{
    int32_t index = choose(value, level_names, COUNT_OF(level_names), wanted);
    if (index >= 0)
        options->level = (enum level)index;
}

static void set_exit(struct options *options, struct span value, struct text *wanted)
{
    int32_t index = choose(value, ending_names, COUNT_OF(ending_names), wanted);
    if (index >= 0)
        options->ending = (enum ending)index;
}

static void set_number(uint64_t *number, struct span value, uint64_t low, uint64_t high, struct text *wanted)
{
    uint64_t parsed;
    if (value.data[0] != '-' && parse_number(value.data, value.length, &parsed) && parsed >= low && parsed <= high)
        *number = parsed;
    else
        text_add(wanted, "a number from %lu to %lu", low, high);
}

static void set_seed(struct options *options, struct span value, struct text *wanted)
{
    set_number(&options->seed, value, 0, UINT64_MAX, wanted);
}

static void set_loops(struct options *options, struct span value, struct text *wanted)
{
    set_number(&options->loops, value, 1, LOOPS_LIMIT, wanted);
}

/* Event lists are in hexadecimal, so a number without 0x could be meant either way. */
static void set_event(struct options *options, struct span value, struct text *wanted)
{
    uint64_t event = 0;
    bool hexadecimal = starts_with(value.data, "0x") && parse_hex(value.data, value.length, &event);
    if (!value.length || (hexadecimal && event > 0 && event <= EVENT_LIMIT))
        options->event = event;
    else
        text_add(wanted, "0xUUEE, a unit mask and an event select");
}

/* Sets `mask` to the bits of a list of `names`, or adds what was expected to `error`. */
static void choose_many(uint64_t *mask, struct span list, const char *const *names, uint32_t count, struct text *error)
{
    uint64_t chosen = 0;
    struct span name;
    for (const char *rest = list.data; span_next(&rest, ',', &name);) {
        int32_t index = choose(name, names, count, error);
        if (index < 0)
            return;
        chosen |= BIT(index);
    }
    *mask = chosen;
}

static void set_require(struct options *options, struct span value, struct text *error)
{
    choose_many(&options->require, value, feature_names, FEATURE_TOTAL, error);
}

const char *const host_feature_names[HOST_FEATURE_TOTAL] = {"pebs", "lbr", "perfmon-v2"};

static void set_offered(struct options *options, struct span value, struct text *error)
{
    choose_many(&options->offered, value, host_feature_names, HOST_FEATURE_TOTAL, error);
}

static void set_core(struct options *options, struct span value, struct text *wanted)
{
    options->core = core_named(value.data);
    for (uint32_t i = 0; value.length && !options->core && core_at(i); i++)
        text_add(wanted, "%s%s", i ? ", " : "one of ", core_at(i)->name);
}

static const struct key {
    const char *name;
    void (*set)(struct options *options, struct span value, struct text *wanted);
    size_t flag; /* without `set`, the offset of a switch */
} keys[] = {
    {"suite", .set = set_suite},
    {"level", .set = set_level},
    {"case", .set = set_case},
    {"cpus", .set = set_cpus},
    {"loops", .set = set_loops},
    {"seed", .set = set_seed},
    {"event", .set = set_event},
    {"require", .set = set_require},
    {"offered", .set = set_offered},
    {"core", .set = set_core},
    {"console", .set = set_console},
    {"exit", .set = set_exit},
    {"verbose", .flag = offsetof(struct options, verbose)},
    {"list", .flag = offsetof(struct options, list)},
    {"strict", .flag = offsetof(struct options, strict)},
    {"preceding", .flag = offsetof(struct options, preceding)},
    {"log", .flag = offsetof(struct options, log)},
};

static void set_switch(bool *flag, const char *value, struct text *wanted)
{
    static const char *const words[] = {"on", "off", "yes", "no", "true", "false", "1", "0"};
    int32_t index = value ? choose((struct span){value, strlen(value)}, words, COUNT_OF(words), wanted) : 0;
    if (index >= 0)
        *flag = index % 2 == 0;
}

/* How many letters must be added, dropped or changed. */
static uint32_t edit_distance(const char *word, const char *known)
{
    uint32_t row[16], length = (uint32_t)strlen(known);
    for (uint32_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *word; word++) {
        uint32_t diagonal = row[0]++;
        for (uint32_t j = 1; j <= length; j++) {
            uint32_t changed = diagonal + (*word != known[j - 1]), moved = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(changed, moved);
        }
    }
    return row[length];
}

static const struct key *nearest_key(const char *word)
{
    const struct key *nearest = keys;
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (edit_distance(word, key->name) < edit_distance(word, nearest->name))
            nearest = key;
    return nearest;
}

void options_set(struct options *options, const char *place, const char *key, const char *value)
{
    const struct key *known = nearest_key(key);
    char choices[OPTION_TEXT_LIMIT];
    struct text wanted = TEXT_IN(choices);
    if (strcmp(known->name, key) != 0)
        options_refuse(options, "%s: unknown option '%.*s'; the nearest is '%s'", place, QUOTE_LENGTH, key,
                       known->name);
    else if (!known->set)
        set_switch((bool *)((char *)options + known->flag), value, &wanted);
    else if (!value)
        options_refuse(options, "%s: '%s' needs a value, as in %s=VALUE", place, key, key);
    else if (strlen(value) >= OPTION_TEXT_LIMIT)
        text_add(&wanted, "at most %u characters", OPTION_TEXT_LIMIT - 1);
    else
        known->set(options, (struct span){value, strlen(value)}, &wanted);
    if (wanted.length)
        options_refuse(options, "%s: %s='%.*s' is wrong; it takes %s", place, key, QUOTE_LENGTH, value, choices);
}

static void describe_text(struct text *text, const char *key, const char *value, const char *usual)
{
    if (strcmp(value, usual) != 0)
        text_add(text, " %s=%s", key, value);
}

void options_describe_judging(const struct options *options, struct text *text)
{
    describe_text(text, "level", level_names[options->level], level_names[LEVEL_STANDARD]);
    if (options->event)
        text_add(text, " event=0x%04lx", options->event);
    describe_text(text, "core", options->core ? options->core->name : "", "");
    text_add(text, "%s", options->strict ? " strict=on" : "");
}

void options_describe(const struct options *options, struct text *text)
{
    describe_text(text, "suite", options->suite, "");
    describe_text(text, "case", options->case_id, "");
    text_add(text, "%s", options->preceding ? " preceding=on" : "");
    if (options->level == LEVEL_STANDARD)
        describe_text(text, "level", level_names[LEVEL_STANDARD], "");
    options_describe_judging(options, text);
    describe_text(text, "cpus", options->cpus, "all");
    if (options->loops > 1)
        text_add(text, " loops=%lu", options->loops);
    text_add(text, "%s", options->require ? " require=" : "");
    features_spell(options->require, text);
    text_add(text, "%s%s%s", options->verbose ? " verbose=on" : "", options->list ? " list=on" : "",
             options->log ? "" : " log=off");
    describe_text(text, "console", options->console, "");
    describe_text(text, "exit", ending_names[options->ending], ending_names[END_HALT]);
}
