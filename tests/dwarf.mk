# The programs that the DWARF unit tests read and step through: build/dwarf/COMPILER_LEVEL_FORM/known.

DWARF_FROM := tests/fixtures/dwarf
DWARF_SOURCES := $(addprefix $(DWARF_FROM)/,known.c other.c start.c)
DWARF_VARIANTS := \
	$(foreach compiler,gcc clang,$(foreach level,O0 O2, \
		$(foreach form,dwarf4 dwarf5 split4 split5,$(compiler)_$(level)_$(form)))) \
	$(addprefix gcc_O2_,dwarf3 dwarf64 zlib zstd zdebug dwz shared lto inline frames) \
	gcc_O1_dwarf5 gcc_O3_dwarf5 gcc_Os_dwarf5 clang_O2_lld clang_O2_lto clang_O2_frames

DWARF_dwarf3 := -gdwarf-3
DWARF_dwarf4 := -gdwarf-4
DWARF_dwarf64 := -gdwarf64
DWARF_split4 := -gdwarf-4 -gsplit-dwarf
DWARF_split5 := -gsplit-dwarf
DWARF_types4 := -gdwarf-4 -fdebug-types-section
DWARF_types5 := -fdebug-types-section
DWARF_lto := -flto
DWARF_inline := -fno-merge-debug-strings -gvariable-location-views=incompat5
DWARF_frames := -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
DWARF_AFTER_zlib := objcopy --compress-debug-sections=zlib known
DWARF_AFTER_zstd := objcopy --compress-debug-sections=zstd known
DWARF_AFTER_zdebug := objcopy --compress-debug-sections=zlib-gnu known
DWARF_AFTER_dwz := dwz known
DWARF_AFTER_shared := cp known twin && dwz -m shared.debug -M shared.debug known twin && rm twin
dwarf_part = $(word $(1),$(subst _, ,$*))
dwarf_compile = $(call dwarf_part,1) -$(call dwarf_part,2) -g -gdwarf-5 $(DWARF_$(call dwarf_part,3))

$(BUILD)/dwarf/%/known: $(DWARF_SOURCES) $(DWARF_FROM)/known.h
	@mkdir -p $(@D)
	cd $(@D) && $(dwarf_compile) -fno-pie -fno-stack-protector -ffunction-sections \
		-c $(abspath $(DWARF_SOURCES)) && \
		$(dwarf_compile) $(if $(filter clang_O2_l%,$*),-fuse-ld=lld) -nostdlib -static \
		-Wl,--build-id,--gc-sections,--entry=begin,--undefined=begin \
		-o known known.o other.o start.o && $(or $(DWARF_AFTER_$(call dwarf_part,3)),true)

$(BUILD)/dwarf/%/classes: $(DWARF_FROM)/classes.cc
	@mkdir -p $(@D)
	cd $(@D) && $(dwarf_compile) -fno-exceptions -o classes $(abspath $<)

# One object with an .eh_frame, and a program whose .text is just that object's.
$(BUILD)/dwarf/unlinked/linked: $(DWARF_FROM)/known.c $(DWARF_FROM)/known.h
	@mkdir -p $(@D)
	gcc -O2 -g -fno-pie -fno-stack-protector -fno-reorder-functions -fno-reorder-blocks-and-partition \
		-c -o $(@D)/known.o $<
	gcc -nostdlib -static -Wl,--entry=0,--unresolved-symbols=ignore-all -o $@ $(@D)/known.o

DWARF_PROGRAMS := $(DWARF_VARIANTS:%=$(BUILD)/dwarf/%/known) $(BUILD)/dwarf/unlinked/linked \
	$(foreach compiler,gcc clang,$(foreach rest,O0_dwarf5 O2_dwarf4 O0_split5 O0_types4 O0_types5, \
		$(BUILD)/dwarf/$(compiler)_$(rest)/classes))

$(addprefix $(BUILD)/unit/dwarf_,values_test names_test damage_test libdw_test): | $(DWARF_PROGRAMS)

# The fuzzer of the DIE scan reads abbreviation tables too.
$(BUILD)/fuzz/modules.a: $(BUILD)/fuzz/src/dwarf/abbreviations.o
