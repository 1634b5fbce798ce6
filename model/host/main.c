/* pmumodel checks the user's choice of CPUs, faults and noise, and writes it as the model's configuration. */
#include "model/host/cpus.h"
#include "model/host/machine.h"
#include "model/host/switches.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>

static const char usage[] =
    "usage: pmumodel [--model CPU[,CPU...]] [--fault ID[@N]]... [--noise SEED] [--smp N] [--x2apic] [--nested]\n"
    "                --output FILE\n"
    "       pmumodel --list-models | --list-faults | --help\n"
    "Writes the model's configuration to FILE, and prints the value for QEMU's -smp.\n"
    "With --nested, a second line names the KVM module for the CPU.\n";

static const struct option long_options[] = {
    {"model", required_argument, NULL, 'm'},
    {"fault", required_argument, NULL, 'f'},
    {"noise", required_argument, NULL, 'n'},
    {"smp", required_argument, NULL, 's'},
    {"output", required_argument, NULL, 'o'},
    {"x2apic", no_argument, NULL, 'x'},
    {"list-models", no_argument, NULL, 'M'},
    {"list-faults", no_argument, NULL, 'F'},
    {"help", no_argument, NULL, 'h'},
    {"nested", no_argument, nullptr, 'N'},
    {0},
};

static uint64_t number_option(const char *name, uint64_t lowest, uint64_t highest)
{
    uint64_t value;
    if (*optarg == '-' || !parse_number(optarg, strlen(optarg), &value) || value < lowest || value > highest)
        errx(EXIT_USAGE, "--%s takes a number from %lu to %lu, not '%s'", name, lowest, highest, optarg);
    return value;
}

static void list_models(void)
{
    for (uint32_t i = 0; builtin_name(i); i++)
        printf("%-15s %s\n", builtin_name(i), builtin_text(i));
}

static void write_config(const struct model_config *config, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(config, sizeof(*config), 1, file) != 1 || fclose(file))
        err(EXIT_USAGE, "%s", path);
    printf("%u\n", config->cpu_count);
    if (config->nested)
        puts(is_amd(config->profiles) ? "kvm_amd" : "kvm_intel");
}

int main(int argc, char **argv)
{
    static struct model_config config = {.magic = CONFIG_MAGIC};
    const char *models = NULL, *output = NULL;
    char *faults[CONFIG_FAULTS];
    uint32_t fault_count = 0, cpu_count = 0;
    for (int option; (option = getopt_long(argc, argv, "", long_options, NULL)) != -1;) {
        switch (option) {
        case 'm':
            models = optarg;
            break;
        case 'f':
            if (fault_count == CONFIG_FAULTS)
                errx(EXIT_USAGE, "a run takes at most %u faults", CONFIG_FAULTS);
            faults[fault_count++] = optarg;
            break;
        case 'n':
            config.noisy = true;
            config.seed = number_option("noise", 0, UINT64_MAX);
            break;
        case 's':
            cpu_count = (uint32_t)number_option("smp", 1, CONFIG_CPUS);
            break;
        case 'o':
            output = optarg;
            break;
        case 'x':
            config.x2apic = true;
            break;
        case 'N':
            config.nested = true;
            break;
        case 'M':
            list_models();
            return 0;
        case 'F':
            list_faults();
            return 0;
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : EXIT_USAGE;
        }
    }
    if (optind < argc || !output) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    choose_machine(&config, models, cpu_count, faults, fault_count);
    write_config(&config, output);
    return 0;
}
