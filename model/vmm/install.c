/* The host lives in reserved memory, its code too: the firmware frees the image that it loaded. */
#include "model/vmm/install.h"
#include "model/vmm/host.h"
#include "model/vmm/msr.h"
#include "model/vmm/ports.h"
#include "model/vmm/start.h"
#include "model/vmm/vcpu.h"

#include <elf.h>

#define BELOW_VIDEO_MEMORY 0xa0000U
#define TABLE_ENTRIES      512U
#define FEW_CPUS           4U
#define GIB_SHIFT          30U
/* A nested walk counts as a user's. */
#define ENTRY (PTE_PRESENT | PTE_WRITABLE | PTE_USER | PTE_ACCESSED | PTE_DIRTY)

extern char ImageBase[], image_end[];
extern const Elf64_Dyn _DYNAMIC[];

struct machine machine;

void *reserve_memory(EFI_BOOT_SERVICES *services, size_t size, uint64_t limit)
{
    EFI_PHYSICAL_ADDRESS address = limit - 1;
    if (services->AllocatePages(AllocateMaxAddress, EfiReservedMemoryType, EFI_SIZE_TO_PAGES(size), &address))
        model_fail("no room for %zu bytes below %#lx: give QEMU more memory", size, limit);
    return memset((void *)address, 0, size);
}

/* A table of `count` leaves that map memory from `base` to itself. */
static uint64_t *identity_leaves(EFI_BOOT_SERVICES *services, uint64_t base, uint32_t shift, uint32_t count)
{
    uint64_t *table = reserve_memory(services, count * sizeof(*table), BELOW_4_GIB);
    for (uint64_t i = 0; i < count; i++)
        table[i] = (base + (i << shift)) | ENTRY | (shift > PAGE_SHIFT ? PTE_LARGE : 0);
    return table;
}

static uint64_t identity_map(EFI_BOOT_SERVICES *services, bool without_apic)
{
    uint32_t gibs = ADDRESS_SPACE >> GIB_SHIFT;
    uint64_t *table = identity_leaves(services, 0, GIB_SHIFT, gibs);
    uint64_t *root = reserve_memory(services, PAGE_SIZE, BELOW_4_GIB);
    for (uint32_t i = 0; i < gibs / TABLE_ENTRIES; i++)
        root[i] = (uintptr_t)(table + i * TABLE_ENTRIES) | ENTRY;
    if (!without_apic)
        return (uintptr_t)root;
    for (uint32_t shift = GIB_SHIFT; shift > PAGE_SHIFT; shift -= LEVEL_BITS) {
        uint64_t *finer = identity_leaves(services, APIC_PAGE & ~low_bits(shift), shift - LEVEL_BITS, TABLE_ENTRIES);
        table[(APIC_PAGE >> shift) % TABLE_ENTRIES] = (uintptr_t)finer | ENTRY;
        table = finer;
    }
    table[(APIC_PAGE >> PAGE_SHIFT) % TABLE_ENTRIES] = 0;
    return (uintptr_t)root;
}

/* The few CPUs of a usual run each get room for the paths of an operating system. */
static struct decode_cache make_decode_cache(EFI_BOOT_SERVICES *services)
{
    struct decode_cache cache = {.slot_count = machine.config->cpu_count <= FEW_CPUS ? 1U << 15 : 1U << 12};
    cache.slots = reserve_memory(services, cache.slot_count * sizeof(*cache.slots), BELOW_4_GIB);
    cache.copies = reserve_memory(services, cache.slot_count * sizeof(*cache.copies), BELOW_4_GIB);
    return cache;
}

static void make_cpus(EFI_BOOT_SERVICES *services)
{
    const struct model_config *config = machine.config;
    machine.vcpus = reserve_memory(services, config->cpu_count * sizeof(struct vcpu), BELOW_4_GIB);
    for (uint32_t i = 0; i < config->cpu_count; i++) {
        struct vcpu *vcpu = &machine.vcpus[i];
        vcpu->index = i;
        vcpu->profile = config_profile(config, i);
        vcpu->device_state = reserve_memory(services, machine.device->state_size, BELOW_4_GIB);
        vcpu->decoded = make_decode_cache(services);
        vcpu->events.dormant = true;
        if (machine.extension == &vmx_extension)
            vcpu->nested.shadow.tables = reserve_memory(services, SHADOW_TABLE_COUNT * PAGE_SIZE, BELOW_4_GIB);
        faults_init(&vcpu->faults, config, i);
        apic_power_up(vcpu);
    }
}

/* Where something of this image is in its copy. */
static void *in(char *copy, const void *original)
{
    return copy + ((const char *)original - ImageBase);
}

/* The image has only relative relocations. */
static void copy_image(char *copy)
{
    uint64_t table[DT_NUM] = {0};
    memcpy(copy, ImageBase, image_end - ImageBase);
    for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM)
            table[entry->d_tag] = entry->d_un.d_val;
    const Elf64_Rela *relocations = (const Elf64_Rela *)(ImageBase + table[DT_RELA]);
    for (size_t i = 0; i < table[DT_RELASZ] / sizeof(*relocations); i++)
        if (ELF64_R_TYPE(relocations[i].r_info) == R_X86_64_RELATIVE)
            *(char **)(copy + relocations[i].r_offset) = copy + relocations[i].r_addend;
    struct machine *resident = in(copy, &machine);
    resident->device = in(copy, machine.device);
    resident->other_device = in(copy, machine.other_device);
    if (machine.extension)
        resident->extension = in(copy, machine.extension);
}

static void fill_trampoline(char *copy)
{
    const struct trampoline_arguments arguments = {
        .cr3 = machine.host_cr3,
        .entry = (uintptr_t)in(copy, host_other_cpu_entry),
        .code_selector = HOST_CODE,
        .first_stack_top = (uintptr_t)machine.vcpus[0].stack + HOST_STACK_SIZE,
        .stack_stride = sizeof(struct vcpu),
    };
    memcpy(machine.trampoline, host_trampoline, host_trampoline_end - host_trampoline);
    memcpy(machine.trampoline + PAGE_SIZE - sizeof(arguments), &arguments, sizeof(arguments));
}

void install_model(EFI_BOOT_SERVICES *services, const struct model_config *config)
{
    bool amd = is_amd(config_profile(config, 0));
    machine = (struct machine){
        .config = config,
        .device = amd ? &amd_device : &intel_device,
        .other_device = amd ? &intel_device : &amd_device,
        .host_cr3 = identity_map(services, false),
        .nested_cr3 = identity_map(services, true),
        .msr_map = reserve_memory(services, MSR_MAP_SIZE, BELOW_4_GIB),
        .io_map = reserve_memory(services, IO_MAP_SIZE, BELOW_4_GIB),
        .trampoline = reserve_memory(services, PAGE_SIZE, BELOW_VIDEO_MEMORY),
    };
    if (config->nested) {
        machine.extension = amd ? &svm_extension : &vmx_extension;
        machine.intercept_all_map = memset(reserve_memory(services, IO_MAP_SIZE, BELOW_4_GIB), 0xff, IO_MAP_SIZE);
    }
    msr_fill_map(machine.msr_map);
    ports_fill_map(machine.io_map);
    make_cpus(services);

    char *copy = reserve_memory(services, image_end - ImageBase, BELOW_4_GIB);
    copy_image(copy);
    fill_trampoline(copy);
    capture_firmware_state(&machine.vcpus[0].vmcb);
    host_launch(machine.host_cr3, machine.vcpus[0].stack + HOST_STACK_SIZE, in(copy, start_boot_cpu));
}
