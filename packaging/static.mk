# `make static` leaves build/static/varsnoop, which needs no library.

.PHONY: static
static: $(BUILD)/static/varsnoop

# libdwfl refers to dlopen() for a debuginfod client, which varsnoop never asks it for.
NO_DLOPEN := -Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort

$(BUILD)/static/varsnoop: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections $(NO_DLOPEN) -o $@ $^ $(LIBS) -lbz2 $(LDLIBS)
