/* The initramfs of a Linux payload. QEMU refuses -initrd unless its -kernel is Linux itself, so it comes by fw_cfg. */
#pragma once

#include <efi.h>

/* Installs the LoadFile2 protocol that Linux's EFI stub looks for, if QEMU has passed an initramfs. */
void offer_initramfs(EFI_BOOT_SERVICES *services);
