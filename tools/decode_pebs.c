/* Names the fields of raw PEBS records, in the layout of a CPU that a profile or a log describes. */
#include "lib/pebs/source.h"
#include "tools/decode.h"
#include "tools/dump.h"
#include "tools/input.h"
#include "tools/pebs_format.h"
#include "tools/profile.h"
#include "tools/reader.h"
#include "tools/record.h"
#include "tools/usage.h"

#include <stdio.h>

#define PROFILE_CPUS 8192
#define MESSAGE_SIZE 256

struct decoder {
    struct pmu pmu;
    enum memory_event event;
    uint64_t count;
};

static void read_pmu_from_log(struct pmu *pmu, const struct log *log, const char *core_name)
{
    const struct core_type *core = core_name ? log_core(log, core_name) : log->cores;
    if (!core)
        usage_error("%s does not describe %s", log->path, core_name ?: "a CPU");
    if (!enumerate_record_layout(core, pmu))
        usage_error("%s has lost cpuid or msr lines of core type '%s'", log->path, core->name);
}

static void read_pmu_from_profile(struct pmu *pmu, const char *path, const GByteArray *bytes, const char *core_name)
{
    g_autofree struct profile *profiles = g_new(struct profile, PROFILE_CPUS);
    char message[MESSAGE_SIZE];
    struct text error = TEXT_IN(message);
    uint32_t count = profile_parse((const char *)bytes->data, bytes->len, profiles, PROFILE_CPUS, &error);
    if (!count)
        usage_error("%s: %s", path, message);
    for (uint32_t i = 0; i < count; i++) {
        pmu_enumerate(pmu, &profiles[i], nullptr);
        if (!core_name || g_str_equal(core_name, pmu->core->name))
            return;
    }
    usage_error("%s does not describe %s", path, core_name);
}

static void complete_pebs_format(struct pmu *pmu, const char *path)
{
    if (!assume_pebs_format(pmu))
        usage_error("%s does not give the PEBS record format; add the line `msr 0x345: VALUE` from `rdmsr 0x345`",
                    path);
    fprintf(stderr,
            "pmureport: %s has no line for msr 0x345 (PERF_CAPABILITIES); assuming record format %u, as on %s\n", path,
            pmu->pebs_format, pmu->core->name);
}

static void read_pmu(struct pmu *pmu, const char *path, const char *core_name)
{
    g_autoptr(GByteArray) bytes = read_file(path, PROFILE_FILE_LIMIT);
    g_autoptr(GPtrArray) logs = parse_logs(path, bytes->data, bytes->len, false);
    const struct log *log = last_log_with_cores(logs);
    if (log->header)
        read_pmu_from_log(pmu, log, core_name);
    else
        read_pmu_from_profile(pmu, path, bytes, core_name);
    if (lacks_pebs_format(pmu))
        complete_pebs_format(pmu, path);
    if (pmu->pebs == PEBS_NONE)
        usage_error("the CPU of %s has no PEBS: %s", path, pmu->no_pebs);
}

static void print_source(const struct decoder *decoder, const struct pebs_sample *sample)
{
    struct pebs_source source = pebs_source_decode(&decoder->pmu, decoder->event, sample->source.value,
                                                   sample->latency.value, sample->tsx.value);
    printf("  perf   source=%s data_src=0x%lx weight=%u instruction_weight=%u transaction=0x%lx\n", source.name,
           source.data_src, source.weight, source.instruction_weight,
           pebs_transaction(sample->tsx.value, sample->gpr[RAX].value));
}

static void print_sample(struct decoder *decoder, const struct pebs_sample *sample, uint32_t start)
{
    printf("record %lu at 0x%x, %u bytes:", decoder->count++, start, sample->size);
    for_each_bit (group, sample->groups)
        printf(" %s", pebs_group_names[group]);
    putchar('\n');
    g_autoptr(GArray) fields = sample_fields(&decoder->pmu, sample);
    for (uint32_t i = 0; i < fields->len; i++) {
        const struct record_field *item = &g_array_index(fields, struct record_field, i);
        printf("  0x%03x  %s=%s\n", item->offset, item->name, item->value);
    }
    if (decoder->event != MEMORY_OTHER && sample->source.present)
        print_source(decoder, sample);
}

/* Zeros after the last record are the unused rest of a buffer. Returns false after a broken record. */
static bool print_run(struct decoder *decoder, const GByteArray *run)
{
    uint32_t used = run->len;
    while (used > 1 && !run->data[used - 1])
        used--;
    struct pebs_sample sample;
    for (uint32_t start = 0; start < used; start += sample.size) {
        enum pebs_problem problem = pebs_decode(&decoder->pmu, run->data + start, run->len - start, &sample);
        if (sample.groups)
            print_sample(decoder, &sample, start);
        if (problem) {
            fflush(stdout);
            fprintf(stderr, "pmureport: at offset 0x%x, %s\n", start, pebs_problem_text(problem));
            return false;
        }
    }
    return true;
}

/* Both return false if a record is broken. */
static bool print_log_records(struct decoder *decoder, const struct log *log)
{
    bool are_whole = true;
    for_each (test, test, log->tests) {
        for_each (entry, entry, test->entries) {
            if (!entry->record)
                continue;
            bool is_whole = has_whole_record(log, entry, &decoder->pmu);
            if (!is_whole)
                fprintf(stderr, "pmureport: a record of %s is not decoded: some of its lines may be lost\n",
                        test->name);
            are_whole &= is_whole && print_run(decoder, entry->record);
        }
    }
    return are_whole;
}

static bool print_dump(struct decoder *decoder, const char *path)
{
    g_autoptr(GByteArray) bytes = read_file(path, DUMP_LIMIT);
    g_autoptr(GPtrArray) logs = parse_logs(path, bytes->data, bytes->len, false);
    bool are_whole = true;
    if (last_log_with_cores(logs)->header) {
        for (uint32_t i = 0; i < logs->len; i++)
            are_whole &= print_log_records(decoder, log_at(logs, i));
        return are_whole;
    }
    char message[MESSAGE_SIZE];
    struct text error = TEXT_IN(message);
    g_autoptr(GPtrArray) runs = dump_parse(bytes->data, bytes->len, &error);
    if (!runs)
        usage_error("%s: %s", path, message);
    for (uint32_t i = 0; i < runs->len; i++)
        are_whole &= print_run(decoder, runs->pdata[i]);
    return are_whole;
}

static enum memory_event read_event(const struct pmu *pmu, const char *text)
{
    uint64_t code;
    if (!parse_hex(text, strlen(text), &code) || code > UINT16_MAX || !memory_event_of(pmu->core, (uint16_t)code))
        usage_error("--event %s is not 0xUUEE of a memory event of core type %s", text, pmu->core->name);
    return memory_event_of(pmu->core, (uint16_t)code);
}

void decode_pebs(char **arguments)
{
    g_autofree char *cpu = NULL, *core = NULL, *event = NULL;
    const GOptionEntry options[] = {
        {"cpu", .arg = G_OPTION_ARG_FILENAME, .arg_data = &cpu},
        {"core", .arg = G_OPTION_ARG_FILENAME, .arg_data = &core},
        {"event", .arg = G_OPTION_ARG_FILENAME, .arg_data = &event},
        {0},
    };
    g_auto(GStrv) paths = parse_command_line(arguments, options);
    if (!cpu || g_strv_length(paths) != 1)
        usage_error("decode pebs needs --cpu FILE and one dump, or - for standard input");
    struct decoder decoder = {0};
    read_pmu(&decoder.pmu, cpu, core);
    decoder.event = event ? read_event(&decoder.pmu, event) : MEMORY_OTHER;
    bool whole = print_dump(&decoder, paths[0]);
    if (!whole || !decoder.count)
        usage_error("%s %s", paths[0], whole ? "holds no record" : "holds a broken record, or is not from this CPU");
}
