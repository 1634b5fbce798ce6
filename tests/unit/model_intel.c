/* The model's Intel PMU on the host, behind a guest that is an array of bytes. The values are the SDM's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/host/cpus.h"
#include "model/host/switches.h"
#include "model/intel/pmu.h"

#define AREA       0x1000U
#define BUFFER     0x2000U
#define CODE       0x8000U
#define COUNT_ALL  0x430000U
#define PERIOD(n)  (BIT(48) - (n))
#define GPR_VALUES 0xabc000U

static uint64_t memory[0x10000 / 8];
static struct intel_pmu pmu;
static uint32_t interrupts;
static uint64_t ip;

uint64_t guest_gpr(const struct vcpu *vcpu, uint32_t number)
{
    (void)vcpu;
    return GPR_VALUES + number;
}

uint64_t guest_flags(const struct vcpu *vcpu)
{
    (void)vcpu;
    return 0x202;
}

uint64_t guest_tsc(void)
{
    return ip;
}

void guest_vectors(const struct vcpu *vcpu, struct vector_registers *registers)
{
    (void)vcpu;
    *registers = (struct vector_registers){.xmm = {{1, 2}}};
}

bool guest_translate(const struct vcpu *vcpu, uint64_t linear, struct mapping *mapping)
{
    (void)vcpu;
    *mapping = (struct mapping){.physical = linear, .type = MEMORY_WB};
    return true;
}

bool guest_read_physical(uint64_t physical, void *bytes, size_t size)
{
    return physical <= sizeof(memory) - size && memcpy(bytes, (char *)memory + physical, size);
}

bool guest_write_physical(uint64_t physical, const void *bytes, size_t size)
{
    return physical <= sizeof(memory) - size && memcpy((char *)memory + physical, bytes, size);
}

bool guest_read(const struct vcpu *vcpu, uint64_t linear, void *bytes, size_t size)
{
    (void)vcpu;
    return guest_read_physical(linear, bytes, size);
}

bool guest_write(const struct vcpu *vcpu, uint64_t linear, const void *bytes, size_t size)
{
    (void)vcpu;
    return guest_write_physical(linear, bytes, size);
}

bool guest_exit_for_write(struct vcpu *, uint64_t, size_t)
{
    return false;
}

void guest_raise(struct vcpu *vcpu, uint32_t lvt, uint32_t delay, uint32_t flags)
{
    (void)vcpu, (void)delay, (void)flags;
    interrupts += lvt == GUEST_LVTPC;
}

bool guest_raising(const struct vcpu *vcpu, uint32_t lvt)
{
    (void)vcpu, (void)lvt;
    return false;
}

uint32_t guest_lvt(const struct vcpu *vcpu, uint32_t lvt)
{
    (void)vcpu, (void)lvt;
    return 0;
}

void model_count_injected(struct vcpu *vcpu)
{
    (void)vcpu;
}

static uint64_t *at(uint64_t address)
{
    return &memory[address / 8];
}

static void power_up(const char *cpu, const char *fault, uint64_t seed)
{
    static struct model_config config;
    config = (struct model_config){.noisy = seed, .seed = seed};
    choose_machine(&config, cpu, 1, (char *const *)&fault, fault != NULL);
    memset(&pmu, 0, sizeof(pmu));
    memset(memory, 0, sizeof(memory));
    interrupts = 0;
    ip = CODE;
    intel_device.reset(&pmu, NULL, &config, 0);
}

static void wrmsr(uint32_t msr, uint64_t value)
{
    assert_true(intel_device.write_msr(&pmu, msr, value));
}

static uint64_t rdmsr(uint32_t msr)
{
    uint64_t value;
    assert_true(intel_device.read_msr(&pmu, msr, &value));
    return value;
}

/* Each instruction is one byte long, and loads from eight times its address. */
static void run(uint32_t instructions)
{
    for (; instructions--; ip++) {
        struct retired load = {.ip = ip, .next_ip = ip + 1, .length = 1, .access_count = 1};
        load.accesses[0] = (struct memory_access){.linear = 8 * ip, .size = 8, .load = true};
        if (intel_device.stepping(&pmu))
            intel_device.retire(&pmu, &load);
    }
}

static void sample_by_ds(uint32_t counter, uint64_t select, uint32_t period)
{
    *at(AREA + 0x20) = *at(AREA + 0x28) = BUFFER;
    *at(AREA + 0x30) = CODE;
    *at(AREA + 0x38) = BUFFER + 1;
    wrmsr(0x600, AREA);
    wrmsr(0xc1 + counter, -(uint64_t)period);
    wrmsr(0x3f1, BIT(counter));
    wrmsr(0x186 + counter, COUNT_ALL | select);
}

static void refuses_what_the_part_lacks(void **state)
{
    (void)state;
    static const struct {
        const char *cpu;
        uint32_t msr;
        uint64_t value;
        bool accepted;
    } writes[] = {
        {"icelake-server", 0x4c1, BIT(47), true},
        {"icelake-server", 0x4c1, BIT(48), false},
        {"icelake-server", 0x1900, 0, false},
        {"icelake-server", 0x3f2, BIT(4), false},
        {"icelake-server", 0x3f7, 0x7fff17, true},
        {"icelake-server", 0x3f7, 8, false},
        {"icelake-server", 0x1a6, BIT(14), false},
        {"icelake-server", 0x600, BIT(47), false},
        {"icelake-server", 0x38e, 0, false},
        {"lunarlake-p", 0x1924, 1, true},
        {"lunarlake-p", 0x1903, 0, false},
        {"lunarlake-p", 0x14cf, 24, false},
        {"lunarlake-e", 0x30c, 0, false},
        {"lunarlake-e", 0x3f2, BIT(51), false},
        {"pantherlake-p", 0x3f1, 0, false},
        {"pantherlake-e", 0x1903, BIT(38), false},
        {"alderlake-p", 0x18d, 0, true},
        {"alderlake-e", 0x18d, 0, false},
        {"kvm-icelake", 0x3f1, BIT(32), false},
        {"kvm-icelake", 0x186, BIT(34), false},
        {"kvm-version1", 0x38f, 0, false},
        {"core2", 0x4c1, 0, false},
        {"zhaoxin", 0x600, 0, false},
        {"nopmu", 0x186, 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        power_up(writes[i].cpu, NULL, 0);
        if (intel_device.write_msr(&pmu, writes[i].msr, writes[i].value) != writes[i].accepted)
            fail_msg("%s: MSR %#x", writes[i].cpu, writes[i].msr);
    }
}

static void mutations_reach_every_alias(void **state)
{
    (void)state;
    uint64_t value;
    power_up("lunarlake-p", "read:0x1904.3", 0);
    assert_true(intel_device.read_counter(&pmu, 1, &value));
    assert_int_equal(value & rdmsr(0xc2) & rdmsr(0x4c2), 8);
    assert_int_equal(rdmsr(0xc1), 0);

    power_up("lunarlake-p", "drop:0x186.22", 0);
    wrmsr(0x1901, COUNT_ALL | 0xc0);
    run(10);
    assert_int_equal(rdmsr(0x186), COUNT_ALL | 0xc0);
    assert_int_equal(rdmsr(0xc1), 0);
}

static void events_keep_to_their_counters(void **state)
{
    (void)state;
    power_up("icelake-server", NULL, 0);
    wrmsr(0x189, COUNT_ALL | 0x81d0);
    wrmsr(0x18a, COUNT_ALL | 0x81d0);
    run(10);
    assert_int_equal(rdmsr(0xc4), 10);
    assert_int_equal(rdmsr(0xc5), 0);
}

static void fixed_formats_have_their_sizes(void **state)
{
    (void)state;
    static const struct {
        const char *cpu;
        uint32_t counter, event, size;
    } formats[] = {{"core2", 0, 0xc0, 144},
                   {"nehalem", 3, 0x1c0, 176},
                   {"haswell", 1, 0x1c0, 192},
                   {"goldmont", 0, 0xc0, 200},
                   {"kvm-icelake", 7, 0xc0, 32}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        power_up(formats[i].cpu, NULL, 0);
        sample_by_ds(formats[i].counter, formats[i].event, 300);
        wrmsr(0x38f, BIT(formats[i].counter));
        run(300);
        assert_int_equal(*at(AREA + 0x28), BUFFER); /* only armed */
        assert_int_equal(rdmsr(0x38e), BIT(formats[i].counter));
        run(10);
        assert_int_equal(*at(AREA + 0x28), BUFFER + formats[i].size);
        assert_int_equal(rdmsr(0x38e), BIT(62));
        assert_int_equal(interrupts, 1);
        if (formats[i].size > 32)
            assert_int_equal(*at(BUFFER + 0x18), GPR_VALUES + 3); /* RBX comes second */
    }
}

static void pdist_records_the_event_that_wraps(void **state)
{
    (void)state;
    power_up("lunarlake-p", NULL, 0);
    wrmsr(0x3f2, BIT(34) | BIT(32) | 0x13);
    wrmsr(0x4c3, BIT(40));
    *at(AREA + 0x40) = PERIOD(400);
    sample_by_ds(0, BIT(34) | 0x81d0, 300);
    run(700);
    assert_int_equal(*at(AREA + 0x28), BUFFER + 2 * 0xf0);
    assert_int_equal(*at(BUFFER) & ~BITS(47, 32), 0xf0ULL << 48 | 0x13);
    assert_int_equal(*at(BUFFER + 0x08), CODE + 299);
    assert_int_equal(*at(BUFFER + 0x20), 8 * (CODE + 299));
    assert_int_equal(*at(BUFFER + 0x58), GPR_VALUES + 1); /* RCX comes second */
    assert_int_equal(*at(BUFFER + 0xd0), 5);
    assert_int_equal(*at(BUFFER + 0xe0), 0); /* before the reload */
    assert_int_equal(*at(BUFFER + 0xe8), BIT(40));
    assert_int_equal(*at(BUFFER + 0xf8), CODE + 699);
}

static void counters_reload_each_other(void **state)
{
    (void)state;
    power_up("lunarlake-e", NULL, 0);
    wrmsr(0x190a, BIT(2));
    wrmsr(0x190b, (uint32_t)-10);
    wrmsr(0x1908, PERIOD(10));
    wrmsr(0x1909, COUNT_ALL | 0xc0);
    run(33);
    assert_int_equal(rdmsr(0x1908), PERIOD(7));
    assert_int_equal(rdmsr(0x38e), 0);
}

/* Walks the buffer as Linux does, with every group on and every freedom drawn. */
static void architectural_records_tile_the_buffer(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        power_up("pantherlake-p", NULL, seed);
        wrmsr(0x3f4, BUFFER | 1);
        wrmsr(0x3f5, BIT(32) | BIT(36));
        wrmsr(0x1903, 0xe0060378ULL << 32 | (uint32_t)-300);
        wrmsr(0x1900, PERIOD(300));
        wrmsr(0x1901, COUNT_ALL | 0xc0);
        run(3000);
        uint64_t end = BUFFER + (rdmsr(0x3f5) & 0x7fffff0), fragment = BUFFER, records = 0;
        for (; fragment < end; fragment += (uint16_t)*at(fragment)) {
            assert_int_not_equal((uint16_t)*at(fragment), 0);
            records += *at(fragment) >> 63;
        }
        assert_int_equal(fragment, end);
        assert_in_range(records, 4, 5);
        assert_true(rdmsr(0x3f5) & BIT(31) && rdmsr(0x38e) & BIT(54));
        assert_int_equal(*at(BUFFER + 0x2000), 0);
    }
}

/* A guest can write anything, and the sanitizers watch what the model does with it. */
static void survives_any_programming(void **state)
{
    (void)state;
    uint64_t random = 1, accepted = 0, value;
    uint32_t msrs[1024], msr_count = 0;
    for (uint32_t msr = 0; msr < 0x2000; msr++)
        if (intel_device.owns_msr(msr))
            msrs[msr_count++] = msr;
    for (uint32_t cpu = 0; builtin_name(cpu); cpu++) {
        power_up(builtin_name(cpu), NULL, cpu);
        for (uint32_t i = 0; i < 20000; i++) {
            static const uint64_t likely[] = {COUNT_ALL | BIT(34) | 0xc0, -3ULL, AREA, BUFFER, ~0ULL};
            uint32_t msr = msrs[random_next(&random) % msr_count];
            value = i % 2 ? random_next(&random) : likely[random_next(&random) % COUNT_OF(likely)];
            value &= intel_writable(&pmu.part, intel_register_at(&pmu.part, msr));
            *at(AREA + 0x20) = *at(AREA + 0x28) = BUFFER;
            *at(AREA + 0x30) = CODE;
            accepted += intel_device.write_msr(&pmu, msr, value) && intel_device.read_msr(&pmu, msr, &value);
            intel_device.read_counter(&pmu, (uint32_t)random & 0xe000003f, &value);
            run(1);
        }
    }
    assert_true(accepted > 50000);
}

static void caches_follow_their_rules(void **state)
{
    (void)state;
    static struct caches own, peer;
    uint64_t line = BIT(40);
    assert_int_equal(cache_access(&own, line, line, false, false).source, FROM_MEMORY);
    assert_int_equal(cache_access(&own, line, line, false, false).source, FROM_L1);
    cache_access(&own, line, line + CACHE_LINE * CACHE_L1_LINES, false, false);
    assert_int_equal(cache_access(&own, line, line, false, false).source, FROM_L2);
    assert_int_equal(cache_access(&peer, line, line, true, false).source, FROM_L3);
    assert_int_equal(cache_access(&own, line, line, false, false).source, FROM_PEER);
    cache_flush_line(line);
    tlb_flush_page(&own, line);
    struct cache_outcome flushed = cache_access(&own, line, line, false, false);
    assert_true(flushed.source == FROM_MEMORY && flushed.translation == TLB_MISS);
    assert_int_equal(cache_access(&own, line, line, false, true).source, FROM_UNCACHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_the_part_lacks),
        cmocka_unit_test(mutations_reach_every_alias),
        cmocka_unit_test(events_keep_to_their_counters),
        cmocka_unit_test(fixed_formats_have_their_sizes),
        cmocka_unit_test(pdist_records_the_event_that_wraps),
        cmocka_unit_test(counters_reload_each_other),
        cmocka_unit_test(architectural_records_tile_the_buffer),
        cmocka_unit_test(survives_any_programming),
        cmocka_unit_test(caches_follow_their_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
