# What pmutest catches, and what it does not cry wolf about. docs/score.md has the settings.

.PHONY: score
score: all $(BUILD)/rulebook $(BUILD)/vacuous.efi ## run every fault, 520 mutations and 200 noise seeds; ONLY=GLOB picks runs
	@BUILD='$(BUILD)' tests/score/score.sh

# The kernel with one more suite, whose case checks nothing.
EFI_SOURCES += tests/score/vacuous.c
$(BUILD)/vacuous.so: $(call objects,efi,$(KERNEL_SOURCES) tests/score/vacuous.c) $(BUILD)/efi/libpmutest.a
test-build: $(BUILD)/vacuous.efi

test-build: $(BUILD)/event_limits
$(BUILD)/event_limits: $(call objects,host,tests/event_limits.c) $(BUILD)/host/libpmutest.a
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
