# The programs whose calls, errors and lines the cases of --tree, --why and --step know.

CALLS_FROM := tests/fixtures/calls
PACKAGES += gdb
TEST_INPUTS += $(addprefix $(BUILD)/calls/,graph_O0 graph_O2 graph_bare failing)

$(BUILD)/calls/graph_O0 $(BUILD)/calls/graph_O2: $(BUILD)/calls/graph_O%: $(CALLS_FROM)/graph.c
	@mkdir -p $(@D)
	gcc -O$* -g -pthread -o $@ $<

$(BUILD)/calls/graph_bare: $(CALLS_FROM)/graph.c
	@mkdir -p $(@D)
	gcc -O2 -pthread -o $@ $<

$(BUILD)/calls/failing: $(CALLS_FROM)/failing.c
	@mkdir -p $(@D)
	gcc -O2 -D_GNU_SOURCE -static -o $@ $<

TEST_INPUTS += $(BUILD)/calls/graph_O0.gdb $(BUILD)/calls/graph_O2.gdb

$(BUILD)/calls/%.gdb: $(BUILD)/calls/% $(CALLS_FROM)/digits.gdb
	gdb -nx -batch -x $(CALLS_FROM)/digits.gdb $< > $@
