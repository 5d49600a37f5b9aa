# What fleets.cases and the cookbook's servers need. The runner asks for each when a case does.

PACKAGES += crun skopeo umoci yq python3-jsonschema openssh-client
# The libraries of the servers, which are themselves only unpacked.
PACKAGES += libatomic1 libicu72 libjemalloc2 liblzf1 libpq5 libwrap0 libxml2 tzdata

$(BUILD)/servers/fetched: tests/servers/fetch
	$< $(@D) && touch $@

$(BUILD)/schema/daemonset.json: tests/packaging/fetch-schema
	$< $(@D)

ifndef CROSS

$(BUILD)/bundle/config.json: IMAGE_ARCH := amd64
$(BUILD)/aarch64/bundle/config.json: IMAGE_ARCH := arm64
$(BUILD)/bundle/config.json $(BUILD)/aarch64/bundle/config.json: tests/packaging/unpack-image $(OCI_IMAGE) \
		packaging/kubernetes.yaml
	$< $(OCI_IMAGE) $(IMAGE_ARCH) $(@D)

endif
