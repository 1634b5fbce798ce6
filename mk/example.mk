# Compiles the suite example that tests/system/docs.sh extracts from the docs, with the kernel's flags.

.PHONY: compile-example
compile-example: $(BUILD)/compiler.ok
	$(if $(EXAMPLE),,$(error usage: make compile-example EXAMPLE=FILE))
	$(Q)$(CC) $(EFI_FLAGS) -c '$(EXAMPLE)' -o '$(EXAMPLE).o'
