# The programs whose user stacks are unwound, in build/stacks, each with gdb's backtraces beside it.

STACKS_FROM := tests/fixtures/stacks
STACKS_TO := $(BUILD)/stacks
STACKED := $(addprefix $(STACKS_TO)/,gcc_O0 gcc_O2 clang_O0 clang_O2)
TEST_INPUTS += $(addsuffix .gdb,$(STACKED) $(addprefix $(STACKS_TO)/,debug_frame debug_file rust_0 rust_2 go))
TEST_INPUTS += $(addprefix $(STACKS_TO)/,generated foreign astray framed_gcc framed_clang framed_bare)
NO_EH_FRAME := -g -fno-asynchronous-unwind-tables -fno-unwind-tables

$(STACKS_TO)/libplugin.so: $(STACKS_FROM)/plugin.c
	@mkdir -p $(@D)
	gcc -O2 -shared -fPIC -o $@ $<

$(STACKED): $(STACKS_TO)/%: $(STACKS_FROM)/stacked.c $(STACKS_TO)/libplugin.so
	$(call variant,1) -$(call variant,2) $(if $(filter gcc%,$*),-fno-ipa-cp -fno-ipa-vrp) -pthread \
		-Wl,-rpath,'$$ORIGIN' -o $@ $<

$(STACKS_TO)/debug_frame: $(STACKS_FROM)/stacked.c $(STACKS_TO)/libplugin.so
	clang -O2 $(NO_EH_FRAME) -pthread -Wl,-rpath,'$$ORIGIN' -o $@ $<

$(STACKS_TO)/debug_file: $(STACKS_TO)/debug_frame
	objcopy --only-keep-debug --compress-debug-sections $< $@.debug
	objcopy --strip-debug --add-gnu-debuglink=$@.debug $< $@

$(STACKS_TO)/rust_0 $(STACKS_TO)/rust_2: $(STACKS_TO)/rust_%: $(STACKS_FROM)/stacked.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -C opt-level=$* -o $@ $<

$(STACKS_TO)/go: $(STACKS_FROM)/chained.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=0 go build -o $@ $<

$(STACKS_TO)/foreign: $(STACKS_FROM)/foreign.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=1 go build -o $@ $<

$(STACKS_TO)/framed_%: $(STACKS_FROM)/framed.c
	@mkdir -p $(@D)
	$* -O2 -g -fno-omit-frame-pointer -o $@ $<

$(STACKS_TO)/framed_bare: $(STACKS_FROM)/framed.c
	@mkdir -p $(@D)
	clang -O2 $(NO_EH_FRAME) -fomit-frame-pointer -o $@ $<

$(STACKS_TO)/generated $(STACKS_TO)/astray: $(STACKS_TO)/%: $(STACKS_FROM)/%.c
	@mkdir -p $(@D)
	gcc -O0 -o $@ $<

$(STACKS_TO)/%.gdb: $(STACKS_TO)/% $(STACKS_FROM)/backtraces.py
	echo 1 | STOP=$(if $(filter go,$*),main.)bottom OUTPUT=$@ \
		gdb -nx -batch-silent -iex 'set auto-load off' -x $(STACKS_FROM)/backtraces.py $< >/dev/null
	test -s $@
