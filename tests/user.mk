# The programs that the user-space cases trace, in build/user.

PACKAGES += systemtap-sdt-dev rustc golang-go

USER_FROM := tests/fixtures/user
USER_TO := $(BUILD)/user
SHOP_SOURCES := $(USER_FROM)/shop.c $(USER_FROM)/sink.c
SHOP_INPUTS := $(SHOP_SOURCES) $(USER_FROM)/shop.h

# One program, built every way: matrix/COMPILER_LEVEL_FORM/shop.
SHOP_MATRIX := $(foreach compiler,gcc clang,$(foreach level,O0 O2, \
	$(foreach form,dwarf4 dwarf5 split dwz debuglink, \
		$(USER_TO)/matrix/$(compiler)_$(level)_$(form)/shop)))
FORM_dwarf4 := -gdwarf-4
FORM_dwarf5 := -gdwarf-5
FORM_split := -gdwarf-5 -gsplit-dwarf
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
LAYOUT_static := -static
LAYOUT_static_pie := -static-pie -fPIE
LAYOUT_stripped := -rdynamic -s
SHOP_LAYOUTS := $(addprefix $(USER_TO)/layout/,pie fixed lld lld_fixed static static_pie stripped)

$(USER_TO)/layout/%: $(SHOP_INPUTS)
	@mkdir -p $(@D)
	gcc -O2 -g -fno-omit-frame-pointer -Wl,--build-id $(LAYOUT_$*) -o $@ $(abspath $(SHOP_SOURCES))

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

$(USER_TO)/vector: $(USER_FROM)/vector.c
	@mkdir -p $(@D)
	gcc -O2 -o $@ $<

$(USER_TO)/till: $(USER_FROM)/till.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc -g -o $@ $<

$(USER_TO)/queue: $(USER_FROM)/queue.go
	@mkdir -p $(@D)
	GOCACHE=$(abspath $(USER_TO))/go-cache CGO_ENABLED=0 go build -o $@ $<

USER_PROGRAMS := $(SHOP_MATRIX) $(SHOP_LAYOUTS) $(CARTS) \
	$(addprefix $(USER_TO)/,buyer vector till queue)
TEST_INPUTS += $(USER_PROGRAMS)

.PHONY: user-programs
user-programs: $(USER_PROGRAMS)
