# `make deb` leaves a Debian package in build/. It needs no root.

DEB := $(BUILD)/varsnoop_$(VERSION)_$(DEBIAN_ARCH_$(ARCH)).deb
DEB_ROOT := $(BUILD)/deb/debian/varsnoop

STRIP ?= strip

PACKAGES += dpkg-dev

.PHONY: deb
deb: $(DEB)

# dpkg-shlibdeps reads the dependencies from the program, and dpkg-gencontrol fills them in.
$(DEB): $(BUILD)/varsnoop $(BUILD)/varsnoop.1 CHANGELOG.md $(wildcard packaging/* docs/*.md)
	rm -rf $(BUILD)/deb
	umask 022 && mkdir -p $(DEB_ROOT)/DEBIAN
	$(MAKE) install DESTDIR=$(DEB_ROOT) PREFIX=/usr \
		ZSH_COMPLETION_DIR=/usr/share/zsh/vendor-completions
	$(STRIP) $(DEB_ROOT)/usr/bin/varsnoop
	gzip -9n $(DEB_ROOT)/usr/share/man/man1/varsnoop.1
	maintainer=$$(packaging/maintainer) && cd $(BUILD)/deb && \
		{ printf 'Maintainer: %s\n' "$$maintainer"; cat $(abspath packaging/control); } > debian/control && \
		printf '%s\n' 'varsnoop ($(VERSION)) unstable; urgency=medium' '' '  * Release $(VERSION).' '' \
			" -- $$maintainer  $$(date -R)" > debian/changelog
	cd $(BUILD)/deb && export DEB_HOST_ARCH=$(DEBIAN_ARCH_$(ARCH)) && \
		dpkg-shlibdeps $(SYSROOT:%=-S%) debian/varsnoop/usr/bin/varsnoop && dpkg-gencontrol -Pdebian/varsnoop
	cd $(DEB_ROOT) && find usr -type f -exec md5sum {} + > DEBIAN/md5sums
	dpkg-deb --root-owner-group --build $(DEB_ROOT) $@
