# The PMU model: build/model.efi, and build/pmumodel, which writes its configuration.
# model/host/ is built for the host alone, model/*.c for both, and the other folders for model.efi alone.

MODEL_SHARED_SOURCES := $(wildcard model/*.c)
MODEL_HOST_SOURCES := $(call sources,model/host)
MODEL_EFI_SOURCES := $(filter-out $(MODEL_HOST_SOURCES) $(MODEL_SHARED_SOURCES),$(call sources,model))
EFI_SOURCES += $(MODEL_EFI_SOURCES)

# Debian has no static Zydis, so its source packages are unpacked into the build folder. Elsewhere, set ZYDIS_SOURCE to
# a Zydis 4 source tree, and ZYCORE_SOURCE too unless Zycore is in that tree's dependencies folder.
ifdef ZYDIS_SOURCE
ZYCORE_SOURCE ?= $(ZYDIS_SOURCE)/dependencies/zycore
else
ZYDIS_SOURCE := $(BUILD)/zydis/zydis
ZYCORE_SOURCE := $(BUILD)/zydis/zycore-c
ZYDIS_FETCHED := $(BUILD)/zydis/fetched
$(ZYDIS_FETCHED):
	$(Q)scripts/fetch-source.sh $(@D) zydis zycore-c || \
		{ echo 'The model needs the source of Zydis 4: run make ZYDIS_SOURCE=FOLDER.' >&2; exit 1; }
	@touch $@
endif

ZYDIS_FLAGS := -DZYAN_NO_LIBC -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD -DZYDIS_DISABLE_ENCODER \
	-DZYDIS_DISABLE_FORMATTER -isystem $(ZYDIS_SOURCE)/include -isystem $(ZYCORE_SOURCE)/include
ZYDIS_OBJECTS := $(patsubst %,$(BUILD)/zydis/%.o,Decoder DecoderData SharedData Register String)
TIDY_FLAGS += $(ZYDIS_FLAGS)

$(ZYDIS_OBJECTS): $(BUILD)/zydis/%.o: $(ZYDIS_FETCHED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(filter-out $(WARNINGS) -g,$(EFI_FLAGS)) $(ZYDIS_FLAGS) -I$(ZYDIS_SOURCE)/src \
		-c $(ZYDIS_SOURCE)/src/$*.c -o $@

ZYDIS_USERS := $(call objects,efi,model/vmm/decode.c model/vmm/plan.c)
$(ZYDIS_USERS): EFI_FLAGS += $(ZYDIS_FLAGS)
$(ZYDIS_USERS): $(ZYDIS_FETCHED)

# Optimised as a whole, for FLAT in model/guest.h. Jump tables and REP prefixes are slow under QEMU too.
MODEL_OBJECTS := $(call objects,efi,$(MODEL_EFI_SOURCES) $(MODEL_SHARED_SOURCES))
$(MODEL_OBJECTS) $(BUILD)/model.o: private EFI_FLAGS += -flto -fbuiltin -fno-jump-tables \
	-mstringop-strategy=unrolled_loop
$(BUILD)/model.o: $(MODEL_OBJECTS)
	$(Q)$(CC) $(EFI_FLAGS) -flto-partition=one -flinker-output=nolto-rel -nostdlib -r -z noexecstack $^ -o $@
$(BUILD)/model.o: private .EXTRA_PREREQS := $(sort $(dir $(MODEL_EFI_SOURCES) $(MODEL_SHARED_SOURCES)))

$(BUILD)/model.so: $(BUILD)/model.o $(ZYDIS_OBJECTS) $(BUILD)/efi/libpmutest.a

$(BUILD)/pmumodel: $(call objects,host,$(MODEL_HOST_SOURCES) $(MODEL_SHARED_SOURCES)) $(BUILD)/host/libpmutest.a
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

# pmumodel asks the devices' own register maps what a CPU can show.
MODEL_MAP_SOURCES := model/intel/cores.c model/intel/part.c model/intel/registers.c model/amd/registers.c
$(BUILD)/pmumodel: $(call objects,host,$(MODEL_MAP_SOURCES))

$(BUILD)/unit/model_intel: $(call objects,asan,$(sort $(MODEL_MAP_SOURCES) $(call sources,model/intel model/core) \
	$(MODEL_SHARED_SOURCES) $(filter-out model/host/main.c,$(MODEL_HOST_SOURCES))))

.PHONY: model
all: model
model: $(BUILD)/model.efi $(BUILD)/pmumodel ## the PMU model alone

# The payloads that test the stepping and nested virtualization
EFI_SOURCES += $(call sources,tests/payload tests/stepping tests/nested)
$(BUILD)/stepping.so: $(call objects,efi,$(call sources,tests/payload tests/stepping)) $(BUILD)/efi/libpmutest.a
$(BUILD)/nested.so: $(call objects,efi,$(call sources,tests/payload tests/nested)) $(BUILD)/efi/libpmutest.a
test-build: $(BUILD)/stepping.efi $(BUILD)/nested.efi
