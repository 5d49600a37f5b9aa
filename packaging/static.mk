# `make static` leaves build/static/varsnoop, which needs no library.

.PHONY: static
static: $(BUILD)/static/varsnoop

$(BUILD)/static/varsnoop: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ $^ $(LIBS) -lbz2 $(LDLIBS)
