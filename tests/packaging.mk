# What tests/e2e/cases/packaging.cases installs and runs.

PACKAGES += zsh man-db
TEST_INPUTS += $(BUILD)/static/varsnoop $(DEB) $(BUILD)/cloned/opt/varsnoop/bin/varsnoop

$(BUILD)/cloned/opt/varsnoop/bin/varsnoop: $(BUILD)/varsnoop $(wildcard packaging/*)
	tests/packaging/build-clone $(BUILD)/cloned

# The same program, on the libraries of the next Debian.
NEWER_LIBRARIES = $(abspath $(BUILD))/newer/root/usr/lib/x86_64-linux-gnu
TEST_INPUTS += $(BUILD)/newer/varsnoop

$(BUILD)/newer/fetched: tests/packaging/fetch-newer
	$< $(@D) && touch $@

$(BUILD)/newer/varsnoop: $(OBJECTS) $(BUILD)/newer/fetched
	$(CC) $(CFLAGS) -o $@ $(OBJECTS) $(LIBS) -Wl,--disable-new-dtags,-rpath,$(NEWER_LIBRARIES) \
		-Wl,--dynamic-linker,$(NEWER_LIBRARIES)/ld-linux-x86-64.so.2
