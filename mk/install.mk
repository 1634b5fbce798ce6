# Installing, and the Debian package. The command is a link to run.sh, which finds its programs beside itself.

PREFIX ?= /usr/local
DEB_MAINTAINER ?= pmutest <root@localhost>
DEB := $(BUILD)/pmutest_$(VERSION)_amd64.deb

INSTALLED_SCRIPTS := $(addprefix scripts/,arguments.sh guest.sh host-kernel.sh kvm.sh model-qemu.sh nested.sh \
	nested-init.sh prepare.sh private-apt.sh qemu.sh)
destination = "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))/$(1)"

.PHONY: install install-files uninstall deb
install: ## install the pmutest and pmureport commands under PREFIX; DESTDIR works too
	@scripts/packages.sh kernel tools model $(if $(DESTDIR),,qemu nested)
	@$(MAKE) install-files

install-files: $(addprefix $(BUILD)/,pmutest.efi model.efi pmumodel pmureport)
	$(Q)install -D -t $(call destination,lib/pmutest) run.sh $(BUILD)/pmumodel $(BUILD)/pmureport
	$(Q)install -m 644 -t $(call destination,lib/pmutest) VERSION $(BUILD)/pmutest.efi $(BUILD)/model.efi
	$(Q)install -D -m 644 -t $(call destination,lib/pmutest/scripts) $(INSTALLED_SCRIPTS)
	$(Q)install -t $(call destination,lib/pmutest/scripts) scripts/unpack-kernel.sh
	$(Q)install -D -m 644 -t $(call destination,share/man/man1) packaging/man/*.1
	$(Q)install -D -m 644 -t $(call destination,share/pmutest/lava) packaging/lava/*.yaml
	$(Q)install -D -m 644 -t $(call destination,share/doc/pmutest/docs) $(wildcard docs/*.*)
	$(Q)install -m 644 -t $(call destination,share/doc/pmutest) README.md CHANGELOG.md $(wildcard LICENSE) packaging/copyright
	$(Q)install -m 644 $(ZYDIS_SOURCE)/LICENSE $(call destination,share/doc/pmutest/LICENSE.zydis)
	$(Q)$(foreach file,$(wildcard $(FONT_LICENCE)),install -m 644 $(file) $(call destination,share/doc/pmutest/LICENSE.spleen))
	$(Q)test -d $(call destination,bin) || install -d $(call destination,bin)
	$(Q)ln -sf ../lib/pmutest/run.sh $(call destination,bin/pmutest)
	$(Q)ln -sf ../lib/pmutest/pmureport $(call destination,bin/pmureport)

uninstall: ## remove what install put under PREFIX
	$(RM) -r $(foreach path,lib/pmutest share/pmutest share/doc/pmutest bin/pmutest bin/pmureport \
		share/man/man1/pmutest.1 share/man/man1/pmureport.1,$(call destination,$(path)))

deb: ## build/pmutest_VERSION_amd64.deb
	@scripts/packages.sh kernel tools model deb
	$(Q)$(RM) -r $(BUILD)/deb
	@$(MAKE) install-files DESTDIR='$(BUILD)/deb/debian/pmutest' PREFIX=/usr
	$(Q)packaging/deb.sh '$(BUILD)/deb' '$(DEB)' '$(DEB_MAINTAINER)'
