#include "tests/payload/support.h"

#define SERIAL_DATA      0x3f8
#define SERIAL_STATUS    0x3fd
#define SERIAL_EMPTY     0x20
#define APIC_TIMER_START 0xfee00380UL

void print(const char *format, ...)
{
    char buffer[160];
    struct text line = TEXT_IN(buffer);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&line, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < line.length; i++) {
        while (!(port_read(SERIAL_STATUS, 1) & SERIAL_EMPTY))
            continue;
        port_write(SERIAL_DATA, 1, buffer[i]);
    }
}

/* The first 4 GiB, open to CPL 3. */
static void load_page_tables(void)
{
    static _Alignas(PAGE_SIZE) uint64_t root[512], gibs[512];
    const uint64_t open = PTE_PRESENT | PTE_WRITABLE | PTE_USER;
    root[0] = (uintptr_t)gibs | open;
    for (uint64_t i = 0; i < 4; i++)
        gibs[i] = i << 30 | open | PTE_LARGE;
    WRITE_REGISTER(cr3, root);
}

static void load_segments(void)
{
    static uint8_t stacks[3][PAGE_SIZE];
    static struct __attribute__((packed)) {
        uint32_t reserved;
        uint64_t stacks[12]; /* RSP0 is the first, and IST1 the fifth */
    } tss;
    static uint64_t gdt[7] = {0, 0x00af9b000000ffff, 0x00cf93000000ffff, 0x00cff3000000ffff, 0x00affb000000ffff};
    tss.stacks[0] = (uintptr_t)stacks[0] + PAGE_SIZE;
    tss.stacks[4] = (uintptr_t)stacks[1] + PAGE_SIZE;
    tss.stacks[5] = (uintptr_t)stacks[2] + PAGE_SIZE;
    uint64_t base = (uintptr_t)&tss;
    gdt[TSS_SELECTOR / 8] = (sizeof(tss) + 3) | bits_of(base, 23, 0) << 16 | 0x89ULL << 40 | base >> 24 << 56;
    __asm__ volatile("lgdt %0; push $8; lea 1f(%%rip), %%rax; push %%rax; lretq; 1: mov %1, %%ss; ltr %w2"
                     :
                     : "m"((struct table_register){sizeof(gdt) - 1, (uintptr_t)gdt}), "r"(0x10), "r"(TSS_SELECTOR)
                     : "rax", "memory");
}

void load_idt(uint16_t limit)
{
    static struct gate idt[VECTOR_COUNT];
    for (const struct handler *row = handlers; row->address; row++) {
        uint8_t attributes = row->vector == 0x80 ? 0xee : 0x8e;
        idt[row->vector] = (struct gate){row->address, 8, row->stack_number, attributes, row->address >> 16, 0, 0};
    }
    __asm__ volatile("lidt %0" : : "m"((struct table_register){limit, (uintptr_t)idt}) : "memory");
}

void take_machine(void)
{
    *(volatile uint32_t *)APIC_TIMER_START = 0;
    __asm__ volatile("sti; nop; nop; cli");
    load_page_tables();
    load_segments();
    load_idt(VECTOR_COUNT * sizeof(struct gate) - 1);
}
