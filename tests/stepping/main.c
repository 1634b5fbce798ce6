/*
 * A payload that tests the model's stepping, with an Intel counter of retired instructions, and writes KTAP. Given any
 * option, it ends with a triple fault.
 */
#include "tests/payload/support.h"

#include <efi.h>

#define MSR_EVENT_SELECT   0x186U
#define MSR_COUNTER        0xc1U
#define MSR_STAR           0xc0000081U
#define MSR_LSTAR          0xc0000082U
#define COUNT_INSTRUCTIONS 0x4300c0U
#define STATE_WORDS        32
#define ARITHMETIC_ROUNDS  300

struct test_case {
    const char *name;
    bool (*run)(void);
    uint64_t instructions;
};

extern const struct test_case cases[], cases_end[];
extern volatile uint64_t extra;
extern char syscall_entry[];
void arithmetic(uint64_t state[STATE_WORDS]);
EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

static void enable_syscall(void)
{
    host_write_msr(MSR_EFER, host_read_msr(MSR_EFER) | EFER_SCE);
    host_write_msr(MSR_STAR, 0x13ULL << 48 | 0x08ULL << 32);
    host_write_msr(MSR_LSTAR, (uintptr_t)syscall_entry);
    host_write_msr(MSR_FLAG_MASK, FLAG_TF);
}

static __attribute__((noinline)) uint64_t count(const struct test_case *test, bool *content)
{
    extra = 0;
    host_write_msr(MSR_COUNTER, 0);
    host_write_msr(MSR_EVENT_SELECT, COUNT_INSTRUCTIONS);
    *content = test->run();
    host_write_msr(MSR_EVENT_SELECT, 0);
    return host_read_msr(MSR_COUNTER) - extra;
}

static bool stepping_changes_no_result(void)
{
    uint64_t seed = 1;
    for (uint32_t round = 0; round < ARITHMETIC_ROUNDS; round++) {
        _Alignas(16) uint64_t free_running[STATE_WORDS], stepped[STATE_WORDS];
        for (uint32_t i = 0; i < STATE_WORDS; i++)
            free_running[i] = stepped[i] = random_next(&seed) & (round % 2 ? ~0ULL : ~0x7eULL);
        arithmetic(free_running);
        host_write_msr(MSR_EVENT_SELECT, COUNT_INSTRUCTIONS);
        arithmetic(stepped);
        host_write_msr(MSR_EVENT_SELECT, 0);
        for (uint32_t i = 0; i < STATE_WORDS; i++)
            if (free_running[i] != stepped[i])
                print("# round=%u word=%u expected=%#lx actual=%#lx\n", round, i, free_running[i], stepped[i]);
        if (memcmp(free_running, stepped, sizeof(stepped)) != 0)
            return false;
    }
    return true;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    EFI_LOADED_IMAGE *loaded;
    bool content;
    system->BootServices->HandleProtocol(image, &(EFI_GUID)LOADED_IMAGE_PROTOCOL, (void **)&loaded);
    take_machine();
    enable_syscall();

    uint64_t overhead = count(&cases[0], &content);
    print("KTAP version 1\n1..%ld\n", cases_end - cases);
    print("%sok 1 stepping changes no result\n", stepping_changes_no_result() ? "" : "not ");
    for (const struct test_case *test = cases + 1; test < cases_end; test++) {
        uint64_t counted = count(test, &content) - overhead;
        print("# counted=%lu expected=%lu content=%d\n", counted, test->instructions, content);
        print("%sok %ld %s\n", content && counted == test->instructions ? "" : "not ", test - cases + 1, test->name);
    }

    if (loaded->LoadOptionsSize) {
        load_idt(0);
        __builtin_trap();
    }
    system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
    return EFI_ABORTED;
}
