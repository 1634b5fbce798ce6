# The kernel, and the compile rules that the parts in mk/ share. `make help` lists the targets.

BUILD ?= build
VERSION := $(shell cat VERSION)
EFI_PREFIX ?= /usr
EFI_INCLUDE ?= $(EFI_PREFIX)/include/efi
EFI_LIB_CANDIDATES := $(patsubst %,$(EFI_PREFIX)/%/libgnuefi.a,lib lib64 lib/x86_64-linux-gnu lib/gnuefi/x64)
EFI_LIB ?= $(dir $(firstword $(wildcard $(EFI_LIB_CANDIDATES)) $(EFI_LIB_CANDIDATES)))

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
Q := $(if $(V),,@)

sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.asm' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/$(1)/%.o,$(2))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla -Wwrite-strings \
	-Wformat=2 -Wimplicit-fallthrough -Wsign-compare -Werror
COMMON_FLAGS := -std=gnu23 -I. -I$(BUILD)/generated -DPMUTEST_VERSION='"$(VERSION)"' $(WARNINGS)
HOST_FLAGS := $(COMMON_FLAGS) -D_GNU_SOURCE -O2 -g '-ffile-prefix-map=$(CURDIR)=.'
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
# No SSE: the vector registers belong to the workloads, or to the model's guest. No red zone: interrupts share the stack.
EFI_FLAGS := $(COMMON_FLAGS) -O2 -g '-ffile-prefix-map=$(CURDIR)=.' -ffreestanding -fpie -fshort-wchar -mno-red-zone \
	-mgeneral-regs-only -fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables -fno-strict-aliasing \
	-U_FORTIFY_SOURCE -DGNU_EFI_USE_MS_ABI -isystem $(EFI_INCLUDE) -isystem $(EFI_INCLUDE)/x86_64

# lib/freestanding is what the C library gives a host program.
EFI_LIB_SOURCES := $(call sources,lib)
LIB_SOURCES := $(filter-out lib/freestanding/%,$(EFI_LIB_SOURCES))
KERNEL_SOURCES := $(call sources,boot kernel)

.PHONY: all kernel clean help
all: kernel ## the kernel, the model and the host programs
kernel: $(BUILD)/pmutest.efi ## build/pmutest.efi alone

# Every object depends on this stamp, so the check runs once, and only if something is compiled.
$(BUILD)/compiler.ok: VERSION
	@test "$$($(CC) -dumpversion | cut -d. -f1)" -ge 16 || \
		{ echo "pmutest needs GCC 16 or later, and $(CC) is version $$($(CC) -dumpversion). Name one with CC=." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/efi/%.c.o: %.c $(BUILD)/compiler.ok
	@mkdir -p $(@D)
	$(Q)$(CC) $(EFI_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/efi/%.asm.o: %.asm
	@mkdir -p $(@D)
	$(Q)nasm -f elf64 -Werror -I. -M -MP -MT $@ -MF $(@:.o=.d) $<
	$(Q)nasm -f elf64 -Werror -I. $< -o $@

$(BUILD)/host/%.c.o: %.c $(BUILD)/compiler.ok
	@mkdir -p $(@D)
	$(Q)$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/asan/%.c.o: %.c $(BUILD)/compiler.ok
	@mkdir -p $(@D)
	$(Q)$(CC) $(HOST_FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/efi/libpmutest.a: $(call objects,efi,$(EFI_LIB_SOURCES))
$(BUILD)/host/libpmutest.a: $(call objects,host,$(LIB_SOURCES))
$(BUILD)/asan/libpmutest.a: $(call objects,asan,$(LIB_SOURCES))
$(BUILD)/%.a:
	$(Q)$(RM) $@ && $(AR) qcsD $@ $^

$(BUILD)/pmutest.so: $(call objects,efi,$(KERNEL_SOURCES)) $(BUILD)/efi/libpmutest.a

include $(sort $(wildcard mk/*.mk))

# Deleting a source file changes only its folder, and must link again too.
$(addprefix $(BUILD)/,efi/libpmutest.a host/libpmutest.a asan/libpmutest.a pmutest.so model.so pmumodel pmureport): \
	private .EXTRA_PREREQS := $(sort $(dir $(call sources,boot kernel lib model tools)))

clean: ## remove the build folder
	$(RM) -r $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 12

-include $(shell find $(wildcard $(addprefix $(BUILD)/,efi host asan)) /dev/null -name '*.d')
