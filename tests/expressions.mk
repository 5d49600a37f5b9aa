# The program behind expressions.cases, which checks generated code against plain C.

EXPRESSION_SOURCES := $(sort $(wildcard tests/expressions/*.c))
TEST_INPUTS += $(BUILD)/e2e/expressions

$(BUILD)/e2e/expressions: $(EXPRESSION_SOURCES) tests/expressions/model.h \
		$(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -O1 $(LDFLAGS) -o $@ $(filter-out %.h,$^) $(LIBS)

TEST_INPUTS += $(BUILD)/e2e/against_gcc_1

$(BUILD)/e2e/against_gcc_%: tests/expressions/against-gcc
	@mkdir -p $(@D)
	$< $* > $@.c
	gcc -g -O1 -fwrapv -w -o $@ $@.c
