# Linux as witness of the model: a kernel image, and an initramfs with the one program that checks perf.

WITNESS := $(BUILD)/witness

$(WITNESS)/distribution.vmlinuz:
	@mkdir -p $(@D)
	$(Q)tree=$$(scripts/unpack-kernel.sh $(BUILD)/kernels) && find "$$tree" -type f -name 'vmlinuz*' -exec cat {} + >$@

# Copied only if it differs, so that it follows WITNESS_KERNEL.
.PHONY: witness-kernel
$(WITNESS)/vmlinuz: $(or $(WITNESS_KERNEL),$(WITNESS)/distribution.vmlinuz) witness-kernel
	@mkdir -p $(@D)
	$(Q)cmp -s $< $@ || cat $< >$@

$(WITNESS)/init: $(call objects,host,$(wildcard tests/witness/*.c)) $(BUILD)/host/libpmutest.a
	@mkdir -p $(@D)
	$(Q)$(CC) -static -s $^ -o $@

$(WITNESS)/initramfs: $(WITNESS)/init
	$(Q)cd $(@D) && echo init | busybox cpio -o -H newc >$(@F) 2>/dev/null

# Without apt, the witness needs WITNESS_KERNEL and is skipped otherwise.
ifneq ($(WITNESS_KERNEL)$(shell command -v apt-get),)
test-build: $(WITNESS)/vmlinuz $(WITNESS)/initramfs
endif
