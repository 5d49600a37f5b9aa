# Each tests/unit/NAME_test.c is a cmocka program, built with the sanitizers against every module
# but main. The other C files there are support code for all of them.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_SOURCES := $(sort $(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
SANITIZED_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o, \
	$(filter-out src/cli/main.c,$(SOURCES)) $(UNIT_SUPPORT))

$(BUILD)/sanitized/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(SANITIZE) -DBUILD_DIR='"$(BUILD)"' -MD -MP -c -o $@ $<

$(BUILD)/sanitized/modules.a: $(SANITIZED_OBJECTS)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/modules.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $< $(BUILD)/sanitized/modules.a $(LIBS) -lcmocka

-include $(SANITIZED_OBJECTS:.o=.d) $(UNIT_SOURCES:%.c=$(BUILD)/sanitized/%.d)
