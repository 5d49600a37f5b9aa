# `make image` leaves an OCI image of the static program, for both architectures, in build/.

.PHONY: image

ifdef CROSS

image:
	$(error the image has both architectures; leave out ARCH)

else

OTHER_ARCH := $(filter-out $(ARCH),x86_64 aarch64)
OTHER_STATIC := $(BUILD)/$(OTHER_ARCH)/static/varsnoop
OCI_IMAGE := $(BUILD)/varsnoop_$(VERSION).oci.tar

image: $(OCI_IMAGE)

$(OTHER_STATIC): always
	$(MAKE) ARCH=$(OTHER_ARCH) static

$(OCI_IMAGE): packaging/write-image $(BUILD)/static/varsnoop $(OTHER_STATIC)
	$< $@ $(VERSION) $(DEBIAN_ARCH_$(ARCH))=$(BUILD)/static/varsnoop \
		$(DEBIAN_ARCH_$(OTHER_ARCH))=$(OTHER_STATIC)

endif
