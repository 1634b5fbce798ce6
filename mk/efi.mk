# From objects to an EFI program: give $(BUILD)/NAME.so its objects, and ask for $(BUILD)/NAME.efi.

EFI_SECTIONS := .text .rodata .data .dynamic .rela .sbat .reloc

# The start-up code applies the relocations, so `-z text` keeps them out of what firmware may map read-only: in nasm,
# a table of addresses goes in .data.
$(BUILD)/%.so: linker.ld
	$(Q)$(LD) -nostdlib -pie --no-dynamic-linker -z text -z nocombreloc -z noexecstack -z max-page-size=4096 \
		-T linker.ld $(EFI_LIB)crt0-efi-x86_64.o $(filter %.o,$^) $(filter %.a,$^) -L$(EFI_LIB) -lgnuefi -o $@

$(BUILD)/%.efi: $(BUILD)/%.so boot/pe.sh
	$(Q)SOURCE_DATE_EPOCH=0 objcopy $(addprefix -j ,$(EFI_SECTIONS)) --strip-all -O pei-x86-64 --subsystem=10 \
		--file-alignment=4096 $< $@
	$(Q)boot/pe.sh mark-nx $@
	$(Q)boot/pe.sh lint $@
