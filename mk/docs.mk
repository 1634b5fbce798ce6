# The one page that is made from the code.

.PHONY: docs
docs: $(BUILD)/rulebook ## write docs/rules.md from the rule tables
	$(Q)$< >docs/rules.md

test-build: $(BUILD)/rulebook
$(BUILD)/rulebook: $(call objects,host,tests/rulebook.c) $(BUILD)/host/libpmutest.a
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
