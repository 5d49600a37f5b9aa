# The program behind interpreter.cases, which checks the BPF interpreter against plain C.

INTERPRETER_SOURCES := $(sort $(wildcard tests/interpreter/*.c))
TEST_INPUTS += $(BUILD)/e2e/interpreter

$(BUILD)/e2e/interpreter: $(INTERPRETER_SOURCES) tests/interpreter/model.h \
		$(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -O1 $(LDFLAGS) -o $@ $(filter-out %.h,$^) $(LIBS)
