/* The state of the machine and of each CPU. A CPU's index is its APIC id. */
#pragma once

#include "model/faults.h"
#include "model/vmm/apic.h"
#include "model/vmm/decode.h"
#include "model/vmm/events.h"
#include "model/vmm/log.h"
#include "model/vmm/memory.h"
#include "model/vmm/nested/nested.h"
#include "model/vmm/svm.h"

#define HOST_STACK_SIZE (32U << 10)

struct vcpu {
    struct vmcb vmcb;
    uint8_t host_save_area[PAGE_SIZE];
    uint8_t stray_page[PAGE_SIZE]; /* where a faulty mapping leads */
    uint8_t stack[HOST_STACK_SIZE];

    /* RAX and RSP are here too, not in the VMCB. One more, NO_REGISTER, is always 0. */
    uint64_t gpr[GPR_COUNT + 1];
    uint32_t index;
    bool started, touched_pmu;
    bool stepping; /* what the device last said */
    const struct profile *profile;
    void *device_state;
    uint64_t mirrored_bits; /* of the guest's CR0 and CR4 */
    struct decode_cache decoded;
    struct totals totals;
    struct events events;
    struct apic apic;
    struct nested nested;
    struct translations translations;
    struct faults faults; /* for those that are not a device's */
};

struct machine {
    const struct model_config *config;
    const struct device *device, *other_device;
    const struct extension *extension; /* VMX, SVM or null */
    struct vcpu *vcpus;
    uint64_t host_cr3, nested_cr3;
    uint8_t *msr_map, *io_map;
    uint8_t *intercept_all_map; /* for L2's MSRs or ports */
    uint8_t *trampoline;
};

extern struct machine machine;

static inline bool in_long_mode(const struct vcpu *vcpu)
{
    return vcpu->vmcb.efer & EFER_LMA;
}

static inline uint8_t code_bits(const struct vcpu *vcpu)
{
    if (in_long_mode(vcpu) && vcpu->vmcb.cs.attributes & SEGMENT_LONG)
        return 64;
    return vcpu->vmcb.cs.attributes & SEGMENT_32_BIT ? 32 : 16;
}

/* Follows each call that can change the device. */
static inline void note_stepping(struct vcpu *vcpu)
{
    vcpu->stepping = machine.device->stepping(vcpu->device_state);
    if (machine.extension && vcpu->stepping)
        vcpu->stepping = nested_has_own_units(vcpu);
}
