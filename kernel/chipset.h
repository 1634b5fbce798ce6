/* The PICs and I/O APICs, which the kernel only silences. */
#pragma once

void chipset_map(void);
/* Masks what the firmware has left unmasked, but for SMIs and NMIs. */
void chipset_mask(void);
/* Undoes the last chipset_mask(). */
void chipset_restore(void);
