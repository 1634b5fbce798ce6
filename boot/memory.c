/* Allocates all the memory that the kernel will ever use, as loader data and never at a fixed address. */
#include "boot/boot.h"

#include "kernel/machine.h"
#include "lib/platform/memory_budget.h"

/* A SIPI reaches any page below 1 MiB, but those from here on are reserved. */
#define LOW_MEMORY_END 0xa0000
/* Allocating the buffer for the memory map adds descriptors to it. */
#define MEMORY_MAP_SLACK PAGE_SIZE

static void *allocate(EFI_ALLOCATE_TYPE type, uint64_t highest, uint64_t size)
{
    EFI_PHYSICAL_ADDRESS address = highest;
    EFI_STATUS status = firmware->BootServices->AllocatePages(type, EfiLoaderData, size / PAGE_SIZE, &address);
    return EFI_ERROR(status) ? NULL : (void *)address;
}

/* Returns the highest page that a SIPI can reach and that has the `type`, or nullptr. That excludes page 0. */
static void *find_low_page(const uint8_t *map, UINTN map_size, UINTN stride, EFI_MEMORY_TYPE type)
{
    uint64_t highest_page = 0;
    for (UINTN offset = 0; stride && offset + stride <= map_size; offset += stride) {
        const EFI_MEMORY_DESCRIPTOR *range = (const void *)(map + offset);
        const uint64_t end = MIN(range->PhysicalStart + range->NumberOfPages * PAGE_SIZE, LOW_MEMORY_END);
        if (range->Type == type && range->PhysicalStart < end)
            highest_page = MAX(highest_page, end - PAGE_SIZE);
    }
    return (void *)highest_page;
}

/*
 * Some firmware gives all low memory to its boot services. None of those runs while the kernel starts the CPUs. A code
 * page is preferred, since no device reads or writes it.
 */
static void *borrow_low_page(void)
{
    EFI_BOOT_SERVICES *services = firmware->BootServices;
    UINTN size = 0, key, stride;
    UINT32 version;
    void *map, *page = nullptr;
    services->GetMemoryMap(&size, nullptr, &key, &stride, &version);
    size += MEMORY_MAP_SLACK;
    if (EFI_ERROR(services->AllocatePool(EfiLoaderData, size, &map)))
        return nullptr;
    if (!EFI_ERROR(services->GetMemoryMap(&size, map, &key, &stride, &version)))
        page = find_low_page(map, size, stride, EfiBootServicesCode)
                   ?: find_low_page(map, size, stride, EfiBootServicesData);
    services->FreePool(map);
    return page;
}

bool boot_take_memory(void)
{
    handover.trampoline = allocate(AllocateMaxAddress, LOW_MEMORY_END - 1, PAGE_SIZE);
    handover.trampoline_is_borrowed = !handover.trampoline;
    if (handover.trampoline_is_borrowed)
        handover.trampoline = borrow_low_page();
    handover.root_table = allocate(AllocateMaxAddress, UINT32_MAX, PAGE_SIZE);

    const uint32_t cpus = cpu_count_used();
    const struct memory_budget budget = get_memory_budget(cpu_count(), cpus);
    uint64_t size = budget.preferred_size;
    while (!(handover.memory = allocate(AllocateAnyPages, 0, size))) {
        size = size / PAGE_SIZE * 7 / 8 * PAGE_SIZE;
        if (size < budget.minimum_size)
            return false;
    }
    handover.memory_size = size;
    if (size < budget.preferred_size)
        notice("%u CPUs should have %lu MiB, but only %lu MiB are free in one piece", cpus, budget.preferred_size >> 20,
               size >> 20);
    return true;
}
