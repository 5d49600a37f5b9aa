# The programs that the user-space cases trace, in build/user.

PACKAGES += systemtap-sdt-dev rustc rust-gdb golang-go sqlite3 libc++-14-dev libc++abi-14-dev

USER_FROM := tests/fixtures/user
USER_TO := $(BUILD)/user
SHOP_SOURCES := $(USER_FROM)/shop.c $(USER_FROM)/sink.c
SHOP_INPUTS := $(SHOP_SOURCES) $(USER_FROM)/shop.h

# One program, built every way: matrix/COMPILER_LEVEL_FORM/shop.
SHOP_MATRIX := $(foreach compiler,gcc clang,$(foreach level,O0 O2, \
	$(foreach form,dwarf4 dwarf5 split dwz debuglink, \
		$(USER_TO)/matrix/$(compiler)_$(level)_$(form)/shop))) \
	$(foreach build,gcc_O2_dwp4 clang_O2_dwp5 gcc_O2_sup,$(USER_TO)/matrix/$(build)/shop)
FORM_dwarf4 := -gdwarf-4
FORM_dwarf5 := -gdwarf-5
FORM_split := -gdwarf-5 -gsplit-dwarf
FORM_dwp4 := -gdwarf-4 -gsplit-dwarf -fdebug-types-section
FORM_dwp5 := $(FORM_split)
FORM_sup := -gdwarf-5
AFTER_dwp4 := dwp -e shop && rm *.dwo
AFTER_dwp5 := llvm-dwp -e shop -o shop.dwp && rm *.dwo
AFTER_sup := cp shop twin && dwz -5 -m shared.debug -M shared.debug shop twin && rm twin
FORM_debuglink := -gdwarf-5 -gz
# dwz cannot read the DWARF 5 that Clang writes.
FORM_dwz = $(if $(filter clang,$(call variant,1)),-gdwarf-4,-gdwarf-5)
AFTER_dwz := cp shop twin && dwz -m shared.debug -M shared.debug shop twin && rm twin
AFTER_debuglink := objcopy --only-keep-debug shop shop.debug && \
	objcopy --strip-all --add-gnu-debuglink=shop.debug shop
variant = $(word $(1),$(subst _, ,$*))

$(USER_TO)/matrix/%/shop: $(SHOP_INPUTS)
	@mkdir -p $(@D)
	cd $(@D) && $(call variant,1) -$(call variant,2) -g $(FORM_$(call variant,3)) \
		-c $(abspath $(SHOP_SOURCES)) && \
		$(call variant,1) $(filter -gz,$(FORM_$(call variant,3))) -Wl,--build-id \
		-o shop shop.o sink.o && rm shop.o sink.o && $(or $(AFTER_$(call variant,3)),true)

# And linked every way: layout/LAYOUT.
LAYOUT_pie := -pie -fPIE
LAYOUT_fixed := -no-pie -fno-PIE
LAYOUT_lld := -fuse-ld=lld -pie -fPIE
LAYOUT_lld_fixed := -fuse-ld=lld -no-pie -fno-PIE
LAYOUT_lld_unpadded := $(LAYOUT_lld) -Wl,-z,common-page-size=16
LAYOUT_static := -static
LAYOUT_static_pie := -static-pie -fPIE
LAYOUT_stripped := -rdynamic -s
SHOP_LAYOUTS := $(addprefix $(USER_TO)/layout/,pie fixed lld lld_fixed lld_unpadded static static_pie stripped)

$(USER_TO)/layout/%: $(SHOP_INPUTS)
	@mkdir -p $(@D)
	gcc -O2 -g -fno-omit-frame-pointer -Wl,--build-id $(LAYOUT_$*) -o $@ $(abspath $(SHOP_SOURCES))

# Each function and variable is in a unit of its own, and two files have a static `count`.
$(USER_TO)/twins: $(USER_FROM)/twins.c
	@mkdir -p $(@D)
	ln -sf $(abspath $<) $@_other.c
	gcc -O2 -g -flto -DFIRST=500 -DCALLER=other -c -o $@_other.o $@_other.c
	gcc -O2 -g -flto=1 -flto-partition=max -o $@ $< $@_other.o

$(USER_TO)/libprice.so.1: $(USER_FROM)/price.c $(USER_FROM)/price.map
	@mkdir -p $(@D)
	gcc -O2 -g -shared -fPIC -Wl,-soname,$(@F),--version-script=$(USER_FROM)/price.map -o $@ $<

$(USER_TO)/buyer: $(USER_FROM)/buyer.c $(USER_TO)/libprice.so.1
	gcc -O2 -g -Wl,-rpath,'$$ORIGIN' -o $@ $^

CARTS := $(foreach compiler,gcc clang,$(foreach level,O0 O2,$(USER_TO)/cart/$(compiler)_$(level)))

$(USER_TO)/cart/%: $(USER_FROM)/cart.cc
	@mkdir -p $(@D)
	$(call variant,1) -$(call variant,2) -g -fno-exceptions \
		$(if $(filter gcc,$(call variant,1)),-fno-ipa-sra -fno-ipa-cp) -o $@ $<

MISPLACED := $(addprefix $(USER_TO)/misplaced/,g++_O2 g++_Os clang++_O0 clang++_O2)

$(MISPLACED): $(USER_TO)/misplaced/%: $(USER_FROM)/misplaced.cc
	@mkdir -p $(@D)
	$(call variant,1) -$(call variant,2) -g -fno-exceptions -o $@ $<

REORDERED := $(addprefix $(USER_TO)/reordered/,gcc_O0 gcc_O2 clang_O0 clang_O2)

$(REORDERED): $(USER_TO)/reordered/%: $(USER_FROM)/reordered.c
	@mkdir -p $(@D)
	$(call variant,1) -$(call variant,2) -g -o $@ $<

UNREAD := $(addprefix $(USER_TO)/unread/,g++ clang++)

$(UNREAD): $(USER_TO)/unread/%: $(USER_FROM)/unread.cc
	@mkdir -p $(@D)
	$* -O2 -g -fstack-protector-strong -o $@ $<

UNREAD += $(addprefix $(USER_TO)/aliased/,gcc clang gcc_lto clang_lto) $(USER_TO)/guarded
UNREAD += $(addprefix $(USER_TO)/rejoined/,g++ clang++)

$(USER_TO)/rejoined/%: $(USER_FROM)/rejoined.cc
	@mkdir -p $(@D)
	$* -std=c++17 -O2 -g -o $@ $<

UNREAD += $(USER_TO)/folded

$(USER_TO)/folded: $(USER_FROM)/folded.c
	@mkdir -p $(@D)
	gcc -O2 -g -o $@ $<

$(USER_TO)/guarded: $(USER_FROM)/guarded.cc
	@mkdir -p $(@D)
	g++ -Os -g -o $@ $<

$(USER_TO)/aliased/%: $(USER_FROM)/aliased.c
	@mkdir -p $(@D)
	$(call variant,1) -O2 -g $(if $(call variant,2),-flto) -DELSEWHERE -c -o $@.o $<
	$(call variant,1) -O2 -g $(if $(call variant,2),-flto) $(if $(filter clang_lto,$*),-fuse-ld=lld) -o $@ $< $@.o

UNROLLED := $(addprefix $(USER_TO)/unrolled/,clang rust_0 rust_2)

$(USER_TO)/unrolled/clang: $(USER_FROM)/unrolled.c
	@mkdir -p $(@D)
	clang -O2 -g -o $@ $<

$(USER_TO)/unrolled/rust_%: $(USER_FROM)/unrolled.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -g -C opt-level=$* -o $@ $<

$(USER_TO)/vector: $(USER_FROM)/vector.c
	@mkdir -p $(@D)
	gcc -O2 -o $@ $<

$(USER_TO)/till: $(USER_FROM)/till.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -g -o $@ $<

$(USER_TO)/queue: $(USER_FROM)/queue.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=0 go build -o $@ $<

# The library types of each language: holdings/COMPILER_LEVEL_LIBRARY, holdings/rust and holdings/go.
HOLDINGS := $(addprefix $(USER_TO)/holdings/,g++_O0_gnu g++_O2_gnu clang++_O0_gnu clang++_O2_gnu clang++_O2_llvm)

$(HOLDINGS): $(USER_TO)/holdings/%: $(USER_FROM)/holdings.cc
	@mkdir -p $(@D)
	$(call variant,1) -std=c++20 -$(call variant,2) -g $(if $(filter %_llvm,$@),-stdlib=libc++) \
		$(if $(filter g++,$(call variant,1)),-fno-ipa-sra -fno-ipa-cp) -o $@ $<

# Debian's Rust, and whichever is first on the path. For arm64 both are Debian's.
RUST_HOLDINGS := $(addprefix $(USER_TO)/holdings/,rust rust_optimized rust_debian rust_debian_optimized)
rust_tool = $(if $(CROSS),,$(if $(findstring debian,$(@F)),PATH=/usr/bin)) $(1)

$(RUST_HOLDINGS): $(USER_FROM)/holdings.rs
	@mkdir -p $(@D)
	MAKEFLAGS= $(call rust_tool,rustc) -g $(if $(filter %_optimized,$@),-O) -o $@ $<

$(USER_TO)/holdings/go: $(USER_FROM)/holdings.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=0 go build -ldflags=-B=0x$$(sha1sum <$< | cut -c-40) -o $@ $<

$(USER_TO)/holdings/go_stripped: $(USER_FROM)/holdings.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=0 go build -buildmode=pie -ldflags='-s -w' -o $@ $<

# What gdb shows of the same values, with each language's own printers. libc++ has none here, and
# gdb 13 crashes on optimized Rust's enums.
SEEN_cc := refer n point text;texts brief view empty;lists numbers words points some none fixed;maybe some none text
SEEN_rust := holdings::choose some none result text owned;holdings::shapes empty pair at niches;holdings::lists view owned numbers slice words empty
SEEN_go := main.texts view empty;main.lists numbers words points
TEST_INPUTS += $(addsuffix .gdb,$(filter %_gnu,$(HOLDINGS)) $(addprefix $(USER_TO)/holdings/,rust rust_debian go))

$(USER_TO)/holdings/%.gdb: $(USER_TO)/holdings/% $(USER_FROM)/arguments.py
	SPECS='$(or $(SEEN_$(call variant,1)),$(SEEN_cc))' OUTPUT=$@ $(if $(filter rust%,$*),$(call rust_tool,rust-gdb),gdb) \
		-nx -batch-silent -iex 'set auto-load safe-path /' -x $(USER_FROM)/arguments.py $<
	test -s $@

# Its symbols are only in MiniDebugInfo, as Fedora ships them.
$(USER_TO)/mini_debug: $(USER_TO)/layout/pie
	objcopy --only-keep-debug $< $@.symbols && objcopy --strip-debug $@.symbols && xz -f $@.symbols
	objcopy --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@ && rm $@.symbols.xz

PER_THREAD := $(addprefix $(USER_TO)/per_thread/,gcc_O2_pie gcc_O0_static clang_O2_lld split linked_gnu linked_gnu2 opened)
PER_THREAD += $(addprefix $(USER_TO)/thread_statics/,gcc clang g++ clang++ gcc_O0 gcc_lto) $(USER_TO)/padded
PER_THREAD += $(addprefix $(USER_TO)/thread_statics/,libgnu.so libgnu2.so libinitial.so host) \
	$(addprefix $(USER_TO)/thread_twins_,gcc clang) $(addprefix $(USER_TO)/namesakes/,g++_no g++_1 clang++_no clang++_full clang++_thin)
PER_THREAD += $(addprefix $(USER_TO)/enumerators/,g++_5 g++_4_types g++_5_types clang++_5 clang++_4_types)
PER_THREAD += $(addprefix $(USER_TO)/members/,g++_O0 g++_O2 clang++_O0 clang++_O2)
PER_THREAD += $(addprefix $(USER_TO)/per_thread/,reopened libsmall.so liblater.so)
PER_THREAD += $(addprefix $(USER_TO)/thread_shapes/,gcc g++ clang)
PER_THREAD += $(addprefix $(USER_TO)/thread_names/,g++ clang++) $(addprefix $(USER_TO)/per_thread/,rust rust_debian)

$(USER_TO)/thread_names/libnames.so: $(USER_FROM)/thread_library.c
	@mkdir -p $(@D)
	gcc -O2 -g -DNAMESAKES -c -o $(@D)/namesakes.o $<
	gcc -O2 -g -shared -fPIC -o $@ $<

$(USER_TO)/thread_names/%: $(USER_FROM)/thread_names.cc $(USER_TO)/thread_names/libnames.so
	$* -std=c++17 -O2 -g -fPIC -ffunction-sections -fdata-sections -Wl,--gc-sections,-rpath,'$$ORIGIN' \
		-o $@ $< $(@D)/namesakes.o -L$(@D) -lnames

$(addprefix $(USER_TO)/per_thread/,rust rust_debian): $(USER_FROM)/per_thread.rs
	@mkdir -p $(@D)
	MAKEFLAGS= $(call rust_tool,rustc) -g -O -o $@ $<

$(USER_TO)/thread_shapes/%: $(USER_FROM)/thread_shapes.c
	@mkdir -p $(@D)
	$* -O2 -g -o $@ $(if $(findstring ++,$*),-x c++) $<

$(USER_TO)/padded: $(USER_FROM)/thread_statics.c
	@mkdir -p $(@D)
	gcc -O2 -g -fpatchable-function-entry=2 -o $@ $<

$(USER_TO)/per_thread/reopened: $(USER_FROM)/reopener.c
	@mkdir -p $(@D)
	gcc -O2 -pthread -Wl,-rpath,'$$ORIGIN' -o $@ $<

$(addprefix $(USER_TO)/per_thread/,libsmall.so liblater.so): $(USER_TO)/per_thread/lib%.so: $(USER_FROM)/reopener.c
	@mkdir -p $(@D)
	gcc -O2 -g -shared -fPIC $(if $(filter small,$*),-DVALUE=1 -ftls-model=initial-exec,-DVALUE=2 -mtls-dialect=gnu) -o $@ $<

$(USER_TO)/thread_statics/%: $(USER_FROM)/thread_statics.c $(USER_FROM)/thread_overload.cc
	@mkdir -p $(@D)
	$* -O2 -g -o $@ $(if $(findstring ++,$*),-x c++ $^,$<)

$(USER_TO)/thread_statics/gcc_%: $(USER_FROM)/thread_statics.c
	@mkdir -p $(@D)
	gcc $(if $(filter lto,$*),-O2 -flto -fno-ipa-cp,-$*) -g -o $@ $<

$(USER_TO)/thread_statics/lib%.so: $(USER_FROM)/thread_statics.c
	@mkdir -p $(@D)
	gcc -O2 -g -shared -fPIC $(if $(filter initial,$*),-ftls-model=initial-exec,-mtls-dialect=$*) -o $@ $<

# Its main() is that of the library that LD_PRELOAD names.
$(USER_TO)/thread_statics/host: $(USER_TO)/thread_statics/libgnu.so
	gcc -Wl,-rpath,'$$ORIGIN' -L$(@D) -o $@ -lgnu

$(USER_TO)/thread_twins_%: $(USER_FROM)/thread_twins.c
	@mkdir -p $(@D)
	ln -sf $(abspath $<) $@_other.c
	$* -O2 -g -flto -DBASE=200 -DCALLER=other -c -o $@_other.o $@_other.c
	$* -O2 -g -flto $(if $(filter clang,$*),-fuse-ld=lld) -o $@ $< $@_other.o

$(USER_TO)/namesakes/%: $(USER_FROM)/namesakes.cc $(USER_FROM)/namesakes_other.cc
	@mkdir -p $(@D)
	$(call variant,1) -O2 -gdwarf-$(if $(findstring _no,$*),4,5) $(subst -flto=no,,-flto=$(call variant,2)) \
		$(if $(findstring clang,$*),-fuse-ld=lld) -o $@ $^

$(USER_TO)/members/%: $(USER_FROM)/members.cc
	@mkdir -p $(@D)
	$(call variant,1) -$(call variant,2) -g -o $@ $<

$(USER_TO)/enumerators/%: $(USER_FROM)/enumerators.cc
	@mkdir -p $(@D)
	$(call variant,1) -O2 -gdwarf-$(call variant,2) $(if $(call variant,3),-fdebug-types-section) -o $@ $<

# The same as a library: one that is linked, one with descriptors, and one that is opened later.
# A program that links to it has a `turn` of its own, which the library then uses.
$(USER_TO)/per_thread/lib%.so: $(USER_FROM)/per_thread.c
	@mkdir -p $(@D)
	gcc -O2 -g -shared -fPIC -mtls-dialect=$* -o $@ $<

$(addprefix $(USER_TO)/per_thread/linked_,gnu gnu2): $(USER_TO)/per_thread/linked_%: $(USER_TO)/per_thread/lib%.so
	echo '__thread long turn;' | gcc -xc - -Wl,-rpath,'$$ORIGIN' -L$(@D) -o $@ -l$*

$(USER_TO)/per_thread/split: $(USER_FROM)/per_thread.c
	@mkdir -p $(@D)
	gcc -O2 -g -gsplit-dwarf -pthread -o $(abspath $@) $<

$(USER_TO)/per_thread/opened: $(USER_FROM)/opener.c $(USER_TO)/per_thread/libgnu.so $(USER_TO)/per_thread/libgnu2.so
	gcc -O2 -Wl,-rpath,'$$ORIGIN' -o $@ $<

$(USER_TO)/per_thread/%: $(USER_FROM)/per_thread.c
	@mkdir -p $(@D)
	$(call variant,1) -$(call variant,2) -g -pthread $(LAYOUT_$(call variant,3)) -o $@ $<

# Programs that leave their functions in awkward ways: awkward/COMPILER_LEVEL_FORM/NAME.
AWKWARD_FROM := $(USER_FROM)/awkward
AWKWARD_BUILDS := gcc_O0_plain gcc_O1_plain gcc_O2_plain gcc_O3_lto gcc_O2_stripped gcc_Os_guarded \
	clang_O0_plain clang_O2_plain clang_O3_lto clang_Os_stripped
AWKWARD_plain := -g
AWKWARD_lto = -g -flto $(if $(filter clang,$(call variant,1)),-fuse-ld=lld)
AWKWARD_stripped := -rdynamic -s
AWKWARD_guarded := -g -fcf-protection -fno-plt -fstack-protector-all -no-pie -fno-PIE
AWKWARD := $(foreach build,$(AWKWARD_BUILDS),$(addprefix $(USER_TO)/awkward/$(build)/,leaving throwing)) \
	$(addprefix $(USER_TO)/awkward/,handwritten panicking moving moving_bare moving_pie libother.so) \
	$(foreach build,gcc_O2_plain gcc_O3_plain clang_O2_plain clang_O2_sections,$(USER_TO)/awkward/$(build)/misleading) \
	$(USER_TO)/awkward/gcc_O2_bare/leaving
AWKWARD_sections = -g -fbasic-block-sections=all
AWKWARD_bare = -rdynamic -s -fno-asynchronous-unwind-tables
AWKWARD_FLAGS = -$(call variant,2) $(AWKWARD_$(call variant,3)) -Wl,--build-id

$(USER_TO)/awkward/libfar.so: $(AWKWARD_FROM)/far.c
	@mkdir -p $(@D)
	gcc -O2 -shared -fPIC -Wl,-soname,$(@F) -o $@ $<

$(USER_TO)/awkward/libother.so: $(AWKWARD_FROM)/far.c
	@mkdir -p $(@D)
	gcc -O2 -shared -fPIC -DFACTOR=4 -o $@ $<

$(USER_TO)/awkward/%/misleading: $(AWKWARD_FROM)/misleading.c $(USER_TO)/awkward/libfar.so
	@mkdir -p $(@D)
	$(call variant,1) $(AWKWARD_FLAGS) -pthread -Wl,-rpath,'$$ORIGIN/..' -o $@ $^

$(USER_TO)/awkward/%/leaving: $(AWKWARD_FROM)/leaving.c $(USER_TO)/awkward/libfar.so
	@mkdir -p $(@D)
	$(call variant,1) $(AWKWARD_FLAGS) -Wl,-rpath,'$$ORIGIN/..' -o $@ $^

$(USER_TO)/awkward/%/throwing: $(AWKWARD_FROM)/throwing.cc
	@mkdir -p $(@D)
	$(call variant,1) $(AWKWARD_FLAGS) -o $@ $< -lstdc++

$(USER_TO)/awkward/handwritten: $(AWKWARD_FROM)/handwritten.c $(AWKWARD_FROM)/handwritten.s
	@mkdir -p $(@D)
	gcc -O2 -o $@ $^

$(USER_TO)/awkward/panicking: $(AWKWARD_FROM)/panicking.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -g -O -o $@ $<

$(USER_TO)/awkward/moving $(USER_TO)/awkward/moving_bare: $(AWKWARD_FROM)/moving.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=0 go build \
		$(if $(filter %_bare,$@),-ldflags=-w) -o $@ $<

# lld leaves the table of a switch for the loader to fill in.
$(USER_TO)/awkward/moving_pie: $(AWKWARD_FROM)/moving.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache go build -buildmode=pie \
		$(if $(CROSS),,-ldflags='-linkmode=external -extldflags=-fuse-ld=lld') -o $@ $<

$(USER_TO)/served $(USER_TO)/plain_values: $(USER_TO)/%: $(USER_FROM)/%.c
	@mkdir -p $(@D)
	gcc -O1 -g -pthread -o $@ $<

$(USER_TO)/changing_%: $(USER_FROM)/changing.c
	@mkdir -p $(@D)
	gcc -O2 -g -pthread -DFACTOR=$* -Wl,--build-id -o $@ $<

USER_PROGRAMS := $(SHOP_MATRIX) $(SHOP_LAYOUTS) $(CARTS) $(MISPLACED) $(REORDERED) $(UNREAD) $(UNROLLED) $(AWKWARD) $(HOLDINGS) \
	$(RUST_HOLDINGS) $(addprefix $(USER_TO)/holdings/,go go_stripped) $(PER_THREAD) $(USER_TO)/mini_debug \
	$(addprefix $(USER_TO)/,twins buyer vector till queue served plain_values changing_100 changing_110)
TEST_INPUTS += $(USER_PROGRAMS)

.PHONY: user-programs
user-programs: $(USER_PROGRAMS)
