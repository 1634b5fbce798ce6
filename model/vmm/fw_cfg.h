/* The files that QEMU's -fw_cfg option passes in. */
#pragma once

#include "lib/base.h"

struct fw_file {
    uint32_t size; /* 0 if there is no such file */
    uint16_t key;
};

struct fw_file fw_find(const char *name);
void fw_read(struct fw_file file, void *bytes);
