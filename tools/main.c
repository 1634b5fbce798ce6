/* pmureport: verdicts, reports and comparisons from pmutest's logs, and names for the fields of raw samples. */
#include "tools/commands.h"
#include "tools/decode.h"
#include "tools/input.h"
#include "tools/reader.h"
#include "tools/usage.h"

#include <errno.h>

static const char usage[] =
    "usage: pmureport verdict|junit|html [--payload] LOG...\n"
    "       pmureport diff [--payload] [--one-machine] BASELINE NEW\n"
    "       pmureport profile LOG\n"
    "       pmureport decode pebs --cpu FILE [--core NAME] [--event 0xUUEE] DUMP\n"
    "       pmureport decode ibs --family N --model N --caps HEX --REGISTER HEX...\n"
    "\n"
    "  verdict   prints a short verdict, and exits with 0 pass, 1 fail, 77 nothing tested, 99 error or cut log\n"
    "  junit     writes JUnit XML\n"
    "  html      writes one self-contained page; several logs give a fleet page\n"
    "  diff      exits with 1 if anything is worse than the accepted baseline\n"
    "  profile   writes the machine's CPUs as a file for --model\n"
    "  decode    names the fields of PEBS records (binary, hex, or a log) or of IBS registers\n"
    "\n"
    "A LOG, BASELINE or NEW is a file, which may be compressed, a directory of logs, or - for standard input.\n"
    "Status 2 is a usage error.\n"
    "  --payload      take the KTAP of another program as a log too\n"
    "  --one-machine  let the baseline hold other machines as well\n"
    "  --cpu FILE     a cpuid or AIDA64 dump, or a log; --core picks one of its core types\n"
    "  --event 0xUUEE the sampled memory event, to decode the data source and latencies too\n"
    "  --REGISTER     --op-ctl --op-rip --op-data --op-data2 --op-data3 --op-data4 --op-ctl2 --branch-target\n"
    "                 --dc-linear --dc-physical --fetch-ctl --fetch-linear --fetch-physical --fetch-extended\n"
    "                 --fetch-ctl2 --ibs-ctl\n";

static GPtrArray *logs_of(char **paths, uint32_t count, bool any_ktap)
{
    GPtrArray *logs = log_list_new();
    for (uint32_t i = 0; i < count; i++)
        read_logs(paths[i], any_ktap, logs);
    return logs;
}

/* Returns the verdict. */
static enum status report(char **arguments, void (*write)(FILE *, const GPtrArray *))
{
    gboolean any_ktap = false;
    g_auto(GStrv) paths = parse_command_line(arguments, (GOptionEntry[]){{"payload", .arg_data = &any_ktap}, {0}});
    if (!paths[0])
        usage_error("%s needs a log, or - for standard input", arguments[0]);
    g_autoptr(GPtrArray) logs = logs_of(paths, g_strv_length(paths), any_ktap);
    write(stdout, logs);
    return fleet_status(logs);
}

static enum status diff(char **arguments)
{
    gboolean any_ktap = false, one_machine = false;
    const GOptionEntry options[] = {{"payload", .arg_data = &any_ktap}, {"one-machine", .arg_data = &one_machine}, {0}};
    g_auto(GStrv) paths = parse_command_line(arguments, options);
    if (g_strv_length(paths) != 2)
        usage_error("diff needs a baseline and what to compare with it: two logs or folders");
    g_autoptr(GPtrArray) baseline = logs_of(paths, 1, any_ktap);
    g_autoptr(GPtrArray) logs = logs_of(paths + 1, 1, any_ktap);
    bool are_files = !g_file_test(paths[0], G_FILE_TEST_IS_DIR) && !g_file_test(paths[1], G_FILE_TEST_IS_DIR);
    return write_diff(stdout, baseline, logs, (struct diff_options){are_files, one_machine});
}

static void profile(char **arguments)
{
    g_auto(GStrv) paths = parse_command_line(arguments, (GOptionEntry[]){{0}});
    if (g_strv_length(paths) != 1)
        usage_error("profile needs one log");
    g_autoptr(GPtrArray) logs = logs_of(paths, 1, false);
    const char *mistake = write_profile(stdout, logs);
    if (mistake)
        usage_error("%s", mistake);
}

static void decode(char **arguments)
{
    if (g_strcmp0(arguments[1], "pebs") == 0)
        decode_pebs(arguments + 1);
    else if (g_strcmp0(arguments[1], "ibs") == 0)
        decode_ibs(arguments + 1);
    else
        usage_error("decode takes pebs or ibs; see pmureport --help");
}

static enum status run(char **arguments)
{
    const char *command = arguments[0];
    const char *const *words = (const char *const *)arguments;
    if (g_strv_contains(words, "--help") || g_strv_contains(words, "-h"))
        fputs(usage, stdout);
    else if (g_str_equal(command, "--version"))
        puts("pmureport " PMUTEST_VERSION);
    else if (g_str_equal(command, "verdict"))
        return report(arguments, write_verdict);
    else if (g_str_equal(command, "junit"))
        report(arguments, write_junit);
    else if (g_str_equal(command, "html"))
        report(arguments, write_html);
    else if (g_str_equal(command, "diff"))
        return diff(arguments);
    else if (g_str_equal(command, "profile"))
        profile(arguments);
    else if (g_str_equal(command, "decode"))
        decode(arguments);
    else
        usage_error("unknown command '%s'; see pmureport --help", command);
    return STATUS_PASS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs(usage, stderr);
        return STATUS_USAGE;
    }
    enum status status = run(argv + 1);
    if (fflush(stdout) || ferror(stdout))
        usage_error("cannot write the output: %s", g_strerror(errno));
    return (int)status;
}
