/* The DMA interface of QEMU's docs/specs/fw_cfg.rst. Its numbers are big-endian. */
#include "model/vmm/fw_cfg.h"
#include "model/vmm/x86.h"

#define PORT_DMA_HIGH  0x514
#define PORT_DMA_LOW   0x518
#define CONTROL_READ   0x02U
#define CONTROL_SELECT 0x08U
#define KEY_DIRECTORY  0x19U

/* QEMU has finished when the second write returns. */
static void transfer(uint32_t control, void *bytes, uint32_t size)
{
    struct {
        uint32_t control, size;
        uint64_t address;
    } request = {__builtin_bswap32(control), __builtin_bswap32(size), __builtin_bswap64((uintptr_t)bytes)};
    __asm__ volatile("" : : "r"(&request), "r"(bytes) : "memory");
    port_write(PORT_DMA_HIGH, 4, __builtin_bswap32((uintptr_t)&request >> 32));
    port_write(PORT_DMA_LOW, 4, __builtin_bswap32((uintptr_t)&request));
}

void fw_read(struct fw_file file, void *bytes)
{
    transfer((uint32_t)file.key << 16 | CONTROL_SELECT | CONTROL_READ, bytes, file.size);
}

struct fw_file fw_find(const char *name)
{
    uint32_t count = 0;
    fw_read((struct fw_file){sizeof(count), KEY_DIRECTORY}, &count);
    for (uint32_t i = 0; i < __builtin_bswap32(count); i++) {
        struct {
            uint32_t size;
            uint16_t key, reserved;
            char name[56];
        } entry = {0};
        transfer(CONTROL_READ, &entry, sizeof(entry));
        if (!strcmp(entry.name, name))
            return (struct fw_file){__builtin_bswap32(entry.size), __builtin_bswap16(entry.key)};
    }
    return (struct fw_file){0};
}
