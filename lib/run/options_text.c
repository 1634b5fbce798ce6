/*
 * Cuts a file or a command line into options. Both have one syntax, so the options that the log gives for a rerun can
 * be pasted into either.
 */
#include "lib/glob.h"
#include "lib/lines.h"
#include "lib/run/options.h"

#define LINE_LIMIT 4096

/* Whether the word that starts here is a key with its value. */
static bool starts_setting(const char *word)
{
    while (*word && *word != ' ' && *word != '=')
        word++;
    return *word == '=' || (word[0] == ' ' && word[1] == '=');
}

/*
 * Whether a comment starts at `text`, which follows the character `previous`. In `suite=pebs;pmi` and in `list; seed=2`
 * the semicolon may be meant as a separator, so it stays and the option is refused.
 */
static bool starts_comment(const char *text, char previous)
{
    if (*text != ';' || previous == ' ')
        return *text == '#' || *text == ';';
    const char *next_word = text + 1;
    while (*next_word == ' ')
        next_word++;
    return (!text[1] || text[1] == ' ') && !starts_setting(next_word);
}

/* Folds letter case, drops the comment and the quotes, and leaves single spaces. Returns whether it had a comment. */
static bool tidy_line(char *line)
{
    char *to = line, before = ' ';
    const char *from = line;
    for (; *from && !starts_comment(from, before); from++)
        if (*from != '"' && *from != '\'' && !(*from == ' ' && before == ' '))
            before = *to++ = lower_case(*from);
    bool commented = *from;
    *to = '\0';
    return commented;
}

/* Drops the spaces around equals signs and commas. In `suite= level=quick` the first value stays empty. */
static void close_gaps(char *line)
{
    char *to = line, before = ' ';
    for (const char *from = line; *from; from++) {
        bool joins =
            from[1] == '=' || from[1] == ',' || ((before == '=' || before == ',') && !starts_setting(from + 1));
        if (*from != ' ' || !joins)
            before = *to++ = *from;
    }
    *to = '\0';
}

/* What GRUB, PXE menus and LAVA put on the command line of anything they take for Linux. */
static bool meant_for_linux(const char *key, const char *value)
{
    static const char *const keys[] = {
        "boot_image",
        "bootif",
        "initrd",
        "init",
        "rdinit",
        "root",
        "rootwait",
        "rootfstype",
        "rootflags",
        "nfsroot",
        "ro",
        "rw",
        "ip",
        "lava_mac",
        "quiet",
        "splash",
        "debug",
        "panic",
        "loglevel",
        "earlycon",
        "earlyprintk",
        "vga",
        "video",
        "nomodeset",
        "rootdelay",
        "nokaslr",
        "ignore_loglevel",
        "console_msg_format",
        "--",
        "---",
    };
    for (uint32_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    bool module_parameter = value && strchr(key, '.');
    return module_parameter && !starts_with(key, "pmutest.");
}

/* Ends the text at the first `separator`, and returns what follows, or NULL. */
static char *cut_at(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

static void apply_line(struct options *options, const char *place, char *line, bool from_loader)
{
    close_gaps(line);
    for (char *key = line, *next; key; key = next) {
        next = cut_at(key, ' ');
        const char *value = cut_at(key, '=');
        if ((*key || value) && !(from_loader && meant_for_linux(key, value)))
            options_set(options, place, key, value);
    }
}

static void read_lines(struct options *options, const char *origin, struct lines lines, bool from_loader)
{
    char buffer[LINE_LIMIT + 1], place[128];
    for (struct text line = TEXT_IN(buffer); lines_next(&lines, &line);) {
        struct text text = TEXT_IN(place);
        text_add(&text, "%s", origin);
        if (!from_loader)
            text_add(&text, " line %u", lines.number);
        if (tidy_line(buffer) || !lines.cut)
            apply_line(options, place, buffer, from_loader);
        else
            options_refuse(options, "%s: a line has at most %u characters", place, LINE_LIMIT);
    }
}

void options_read_file(struct options *options, const char *origin, const uint8_t *bytes, size_t size)
{
    if (size > OPTIONS_FILE_LIMIT)
        options_refuse(options, "%s is over the limit of %u KiB", origin, OPTIONS_FILE_LIMIT >> 10);
    else
        read_lines(options, origin, lines_in(bytes, size), false);
}

void options_read_line(struct options *options, const char *origin, const char *line)
{
    read_lines(options, origin, lines_in(line, strlen(line)), true);
}
