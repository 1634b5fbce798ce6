#include "model/vmm/msr.h"
#include "model/vmm/vcpu.h"

#define RANGE_SIZE    0x2000U
#define MSRS_IN_BYTE  4U
#define BOTH_ACCESSES 3U

/* AMD's hardware configuration, which says that the TSC runs at the rate of the highest P-state. */
#define MSR_HWCR       0xc0010015U
#define HWCR_TSC_AT_P0 BIT(24)

/* The permission map covers these. Any other MSR always exits, and the model has none there. */
static const uint32_t ranges[] = {0, 0xc0000000, 0xc0010000};

static bool is_apic(uint32_t index)
{
    return index == MSR_APIC_BASE || index - MSR_X2APIC_FIRST < MSR_X2APIC_COUNT;
}

static bool is_extension_msr(uint32_t index)
{
    return machine.extension && machine.extension->owns_msr(index);
}

static bool in_a_profile(uint32_t index)
{
    uint64_t value;
    for (uint32_t i = 0; i < machine.config->profile_count; i++)
        if (profile_msr(&machine.config->profiles[i], index, &value))
            return true;
    return false;
}

/* Those that have one value, and ignore writes as the microcode revision must. */
static bool read_constant(const struct vcpu *vcpu, uint32_t index, uint64_t *value)
{
    if (index != MSR_HWCR || machine.device != &amd_device)
        return profile_msr(vcpu->profile, index, value);
    *value = HWCR_TSC_AT_P0;
    return true;
}

void msr_fill_map(uint8_t *map)
{
    for (uint32_t slot = 0; slot < COUNT_OF(ranges) * RANGE_SIZE; slot++) {
        uint32_t index = ranges[slot / RANGE_SIZE] + slot % RANGE_SIZE;
        if (index == MSR_EFER || index == MSR_VM_HSAVE_PA || index == MSR_HWCR || is_apic(index) ||
            is_extension_msr(index) || machine.device->owns_msr(index) || machine.other_device->owns_msr(index) ||
            in_a_profile(index))
            map[slot / MSRS_IN_BYTE] |= BOTH_ACCESSES << 2 * (slot % MSRS_IN_BYTE);
    }
}

bool msr_map_intercepts(const uint8_t *map, uint32_t index, bool write)
{
    for (uint32_t i = 0; i < COUNT_OF(ranges); i++) {
        uint32_t slot = i * RANGE_SIZE + index - ranges[i];
        if (index - ranges[i] < RANGE_SIZE)
            return map[slot / MSRS_IN_BYTE] & BIT(2 * (slot % MSRS_IN_BYTE) + write);
    }
    return true;
}

bool msr_trapped(uint32_t index)
{
    return msr_map_intercepts(machine.msr_map, index, false);
}

bool msr_read(struct vcpu *vcpu, uint32_t index, uint64_t *value)
{
    if (is_apic(index))
        return apic_read_msr(vcpu, index, value);
    if (is_extension_msr(index))
        return machine.extension->read_msr(vcpu, index, value);
    if (index != MSR_EFER)
        return read_constant(vcpu, index, value);
    *value = (vcpu->vmcb.efer & ~EFER_SVME) | vcpu->nested.svm.efer_svme;
    if (fault_acts(&vcpu->faults, FAULT_EFER_LMA_HIDDEN))
        *value &= ~EFER_LMA;
    return true;
}

bool msr_write(struct vcpu *vcpu, uint32_t index, uint64_t value)
{
    const uint64_t writable = EFER_OFFERED & ~EFER_LMA;
    if (is_apic(index))
        return apic_write_msr(vcpu, index, value);
    if (is_extension_msr(index))
        return machine.extension->write_msr(vcpu, index, value);
    if (index != MSR_EFER)
        return read_constant(vcpu, index, &value);
    if (value & ~(EFER_OFFERED | (machine.extension == &svm_extension ? EFER_SVME : 0)))
        return false;
    vcpu->nested.svm.efer_svme = value & EFER_SVME;
    vcpu->vmcb.efer = (vcpu->vmcb.efer & ~writable) | (value & writable);
    return true;
}
