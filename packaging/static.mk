# `make static` leaves build/static/varsnoop, which needs no library.

# Capstone reaches each architecture through two functions in a table. Defining those of the other
# architectures keeps the linker from taking their code, which cs_open() would never call.
CAPSTONE_ARCH_x86_64 := X86
OTHER_DECODERS = $(shell nm -u "$$($(CC) -print-file-name=libcapstone.a)" | \
	sed -n 's/.* \(.*\)_global_init$$/\1/p' | grep -vx $(CAPSTONE_ARCH_$(ARCH)))
STATIC_FLAGS = -static -s -Wl,--gc-sections \
	$(foreach decoder,$(OTHER_DECODERS),-Wl,--defsym=$(decoder)_global_init=0,--defsym=$(decoder)_option=0)

.PHONY: static
static: $(BUILD)/static/varsnoop

$(BUILD)/static/varsnoop: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(STATIC_FLAGS) -o $@ $^ $(LIBS) -lbz2 $(LDLIBS)
