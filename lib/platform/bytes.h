/* Little-endian fields of firmware tables, which are not aligned. */
#pragma once

#include "lib/base.h"

static inline uint64_t field_at(const uint8_t *table, size_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, table + offset, size);
    return value;
}
