# What tests/e2e/cases/packaging.cases installs and runs.

PACKAGES += zsh man-db
TEST_INPUTS += $(BUILD)/static/varsnoop $(DEB) $(BUILD)/cloned/opt/varsnoop/bin/varsnoop

$(BUILD)/cloned/opt/varsnoop/bin/varsnoop: $(BUILD)/varsnoop $(wildcard packaging/*)
	tests/packaging/build-clone $(BUILD)/cloned
