# libFuzzer targets, one for each file in tests/fuzz. Each starts from tests/fuzz/seeds/NAME.

FUZZ_SECONDS ?= 600
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CC ?= clang-22

$(BUILD)/fuzz/%.c.o: %.c VERSION
	@mkdir -p $(@D)
	$(Q)$(FUZZ_CC) $(filter-out $(WARNINGS),$(HOST_FLAGS)) $(REPORT_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link \
		-MMD -MP -c $< -o $@

$(BUILD)/fuzz/libfuzzed.a: $(call objects,fuzz,$(LIB_SOURCES) $(filter-out tools/main.c,$(call sources,tools)))

$(BUILD)/fuzz/%.fuzzer: $(BUILD)/fuzz/tests/fuzz/%.c.o $(BUILD)/fuzz/libfuzzed.a
	$(Q)$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $^ $(REPORT_LIBS) -o $@

.PHONY: fuzz
fuzz: ## fuzz the parsers and decoders in turn; FUZZERS= picks some, FUZZ_SECONDS= is for each
	@scripts/packages.sh kernel tools fuzz
	@$(MAKE) $(FUZZERS:%=$(BUILD)/fuzz/%.fuzzer)
	$(Q)set -e; for name in $(FUZZERS); do \
		mkdir -p $(BUILD)/fuzz/corpus/$$name; \
		$(BUILD)/fuzz/$$name.fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=60 -verbosity=0 -print_final_stats=1 \
			-artifact_prefix=$(BUILD)/fuzz/$$name- $(BUILD)/fuzz/corpus/$$name tests/fuzz/seeds/$$name; \
	done

-include $(shell find $(wildcard $(BUILD)/fuzz/lib $(BUILD)/fuzz/tools $(BUILD)/fuzz/tests) /dev/null -name '*.d')
