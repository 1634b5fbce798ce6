/* Who answers for which MSR: the device, the APIC, the profile or QEMU. */
#pragma once

#include "model/guest.h"

#define MSR_MAP_SIZE (2 * PAGE_SIZE)

void msr_fill_map(uint8_t *map);
/* `map` is an MSR permission map of SVM. */
bool msr_map_intercepts(const uint8_t *map, uint32_t index, bool write);
bool msr_trapped(uint32_t index);
/* For trapped ones that are not the device's. Each returns false for #GP. */
bool msr_read(struct vcpu *vcpu, uint32_t index, uint64_t *value);
bool msr_write(struct vcpu *vcpu, uint32_t index, uint64_t value);
