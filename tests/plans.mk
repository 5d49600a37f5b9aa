# Plans for the guests, made here, where the debug info is and their kernels are not running.
# The runner asks for those that its cases name as $PLANS/NAME.

SAVE_PLAN = mkdir -p $(@D) && $(BUILD)/varsnoop -q -k "$$(tests/guest/fetch $* vmlinux)" --save-plan $@

$(BUILD)/plans/%/kernel: tests/fixtures/plans/kernel.specs $(BUILD)/varsnoop | fetch-%-debug
	$(SAVE_PLAN) --file $<

$(BUILD)/plans/%/definitions: tests/fixtures/plans/definitions.specs $(BUILD)/varsnoop | fetch-%-debug
	$(SAVE_PLAN) --file $<

$(BUILD)/plans/%/module: $(BUILD)/fixtures/module/%/gcc/vs-fixture.ko $(BUILD)/varsnoop | fetch-%-debug
	$(SAVE_PLAN) -m $< 'fx_integers a fx_global' \
		-x $(if $(filter arm64,$*),"$$(tests/guest/fetch $* userland)/usr/lib/aarch64-linux-gnu/libc.so.6",libc) \
		'getenv name=$$arg1:string'

# The plan of docs/fleets.md.
$(BUILD)/plans/%/fleet: docs/fleets.md $(BUILD)/varsnoop | fetch-%-debug
	$(SAVE_PLAN) "$$(sed -n "s/.* --save-plan read.plan '\(.*\)'$$/\1/p" $<)"
