# What goes into the kernel's image at build time, and the boot media. No rule needs root or touches a device.

FONT_FOLDER ?= /usr/share/consolefonts
FONT_LICENCE ?= /usr/share/doc/fonts-spleen/copyright
# Only from make's command line: OPTIONS is too common a name to take from the environment.
OPTIONS :=
override OPTIONS_TEXT := $(value OPTIONS)
CONFIG := boot/pmutest.cfg
# The program that goes on the media
MEDIA_EFI := $(BUILD)/pmutest$(if $(KEY),-signed).efi
EMBEDDED := $(BUILD)/embedded
FONTS := $(patsubst %,$(EMBEDDED)/spleen-%.psf,8x16 12x24 16x32)

.PHONY: usb iso sign always media-packages
usb: $(BUILD)/pmutest.img ## build/pmutest.img for a USB stick; CONFIG=FILE is its pmutest.cfg
iso: $(BUILD)/pmutest.iso ## build/pmutest.iso for a BMC's virtual CD
sign: $(BUILD)/pmutest-signed.efi ## sign for Secure Boot with KEY= and CERT=, which usb and iso take too

ifneq ($(filter usb iso sign,$(MAKECMDGOALS)),)
$(call objects,efi,$(KERNEL_SOURCES) $(EFI_LIB_SOURCES)) $(FONTS): | media-packages
endif
media-packages:
	@scripts/packages.sh kernel media

$(BUILD)/efi/boot/embedded.asm.o: export NASMENV = -I$(EMBEDDED)/
$(BUILD)/efi/boot/embedded.asm.o: $(EMBEDDED)/options.txt $(FONTS)

$(EMBEDDED)/%.psf:
	@mkdir -p $(@D)
	$(Q)test -e $(FONT_FOLDER)/$*.psfu.gz || { echo "The Spleen font is not in $(FONT_FOLDER):" \
		"run scripts/packages.sh kernel, or set FONT_FOLDER" >&2; exit 1; }
	$(Q)gzip -dc $(FONT_FOLDER)/$*.psfu.gz >$@

ifneq ($(file <$(EMBEDDED)/options.txt),$(OPTIONS_TEXT))
$(EMBEDDED)/options.txt: always
endif
$(EMBEDDED)/options.txt: export TEXT = $(OPTIONS_TEXT)
$(EMBEDDED)/options.txt:
	@mkdir -p $(@D)
	$(Q)printf %s "$$TEXT" >$@

$(BUILD)/pmutest-signed.efi: $(BUILD)/pmutest.efi always
	$(if $(and $(KEY),$(CERT)),,$(error usage: make sign KEY=FILE CERT=FILE))
	$(Q)sbsign --key '$(KEY)' --cert '$(CERT)' --output $@ $<

$(BUILD)/pmutest.img $(BUILD)/pmutest.iso: $(MEDIA_EFI) always
	$(Q)FONT_LICENCE='$(FONT_LICENCE)' boot/media.sh $@ $< '$(CONFIG)'

# boot/leave.c is tested on the host, against made-up boot services.
LEAVE_FLAGS := -DGNU_EFI_USE_MS_ABI -fshort-wchar -isystem $(EFI_INCLUDE) -isystem $(EFI_INCLUDE)/x86_64
$(BUILD)/unit/leave: $(BUILD)/asan/boot/leave.c.o
$(BUILD)/asan/boot/leave.c.o $(BUILD)/asan/tests/unit/leave.c.o $(BUILD)/tidy/tests/unit/leave.c.ok: \
	HOST_FLAGS += $(LEAVE_FLAGS)

EFI_SOURCES += $(call sources,tests/firmware)
$(BUILD)/quirks.so: $(call objects,efi,tests/firmware/quirks.c tests/firmware/five_levels.asm) $(BUILD)/efi/libpmutest.a
$(BUILD)/crowded.so: $(call objects,efi,tests/firmware/crowded.c) $(BUILD)/efi/libpmutest.a
test-build: $(BUILD)/quirks.efi $(BUILD)/crowded.efi
