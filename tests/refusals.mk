# The program with which the cases hold our predicted refusals against the kernel's real answers.

TEST_INPUTS += $(BUILD)/e2e/refusal-oracle

ORACLE_OBJECTS := $(filter $(foreach folder,arch base btf elf kernel expr type,$(BUILD)/src/$(folder)/%),$(OBJECTS))

$(BUILD)/e2e/refusal-oracle: tests/refusals/oracle.c $(ORACLE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) -o $@ $^ $(LIBS)
