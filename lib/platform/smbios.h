/* Who a machine says that it is. */
#pragma once

#include "lib/text.h"

#define IDENTITY_TEXT 65

/* Printable ASCII. A field that the firmware leaves out, or fills with a placeholder, is empty. */
struct identity {
    char maker[IDENTITY_TEXT], product[IDENTITY_TEXT], serial[IDENTITY_TEXT], uuid[IDENTITY_TEXT];
    char firmware[2 * IDENTITY_TEXT]; /* version and date */
};

/* `entry` is the entry point of SMBIOS 2 or 3, or NULL. */
void smbios_identify(const uint8_t *entry, struct identity *identity);
/* A short name that any file system takes, such as "ThinkPad-X1-PF12345". */
void identity_file_name(const struct identity *identity, struct text *name);
