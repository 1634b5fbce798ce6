# Linters and tests. docs/development.md says how to add a test.

UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(UNIT_SOURCES))
CODE_FOLDERS := $(wildcard boot kernel lib model tools tests)
C_FILES = $(sort $(shell find $(CODE_FOLDERS) -name '*.[ch]'))
SHELL_FILES = $(wildcard run.sh .ci/run) $(sort $(shell find scripts $(CODE_FOLDERS) -name '*.sh'))
# A part adds its sources to EFI_SOURCES if they are not built for the host, and what its tests need to test-build.
EFI_SOURCES += $(KERNEL_SOURCES) $(filter-out $(LIB_SOURCES),$(EFI_LIB_SOURCES))

.PHONY: test test-build lint format tidy unit
test: ## install what is missing, build, lint and run every test; ONLY=GLOB picks tests
	@scripts/packages.sh kernel qemu model tools media nested test
	@$(MAKE) -j$(shell nproc) test-build $(if $(ONLY),,lint)
	@BUILD='$(BUILD)' CORPUS='$(CORPUS)' WITNESS_KERNEL='$(WITNESS_KERNEL)' tests/run.sh '$(or $(ONLY),*)'

test-build: all $(UNIT_TESTS)

$(BUILD)/unit/%: $(BUILD)/asan/tests/unit/%.c.o $(BUILD)/asan/libpmutest.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) -lcmocka -o $@

# The kernel with the suites of tests/suites, which misbehave in ways that the runner must handle.
EFI_SOURCES += $(call sources,tests/suites)
$(BUILD)/misbehaving.so: $(call objects,efi,$(KERNEL_SOURCES) $(call sources,tests/suites)) $(BUILD)/efi/libpmutest.a
test-build score: $(BUILD)/misbehaving.efi

lint: tidy ## clang-format, clang-tidy and shellcheck
	$(Q)clang-format-22 --dry-run --Werror $(C_FILES)
	$(Q)shellcheck -x $(SHELL_FILES)

format: ## reformat the C files
	$(Q)clang-format-22 -i $(C_FILES)

tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

# A stamp depends on the file's object, and through it on the headers. TIDY_FLAGS is for a part's own include paths.
flavour = $(if $(filter $(1),$(EFI_SOURCES)),efi,asan)
.SECONDEXPANSION:
$(BUILD)/tidy/%.ok: % .clang-tidy $(BUILD)/$$(call flavour,$$*)/$$*.o
	@mkdir -p $(@D)
	$(Q)clang-tidy-22 --quiet $< -- $(if $(filter $<,$(EFI_SOURCES)),$(EFI_FLAGS),$(HOST_FLAGS)) $(TIDY_FLAGS) 2>$@.log || \
		{ cat $@.log; exit 1; }
	@touch $@
