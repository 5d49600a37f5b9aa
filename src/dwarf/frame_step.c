/*
 * libdwfl works a row out afresh at every step, which costs far more than the rest of a printed
 * stack. So a row that is only distances from one register is kept, and stepped by here.
 */
#include "dwarf/frame_step.h"

#include <dwarf.h>
#include <fnmatch.h>

#include "arch/registers.h"
#include "arch/signature.h"
#include "dwarf/frame_tables.h"
#include "elf/program.h"

#define NO_SLOT INT32_MIN

enum {
	MAX_CACHED_RULES = 16 * 1024, /* past this the cache starts afresh */
	STUB_SIZE = 16,               /* in a PLT */
	WORD = sizeof(uint64_t),
};

struct rule {
	/* The canonical frame address is `offset` from this register; NO_REGISTER if it is not. */
	uint32_t base;
	int64_t offset;
	int32_t slots[FRAME_REGISTERS]; /* from that address to where each is saved, or NO_SLOT */
	struct frame_tables *tables;    /* set if the above is not the whole of the row */
	bool is_known, is_signal_frame, is_outermost;
	bool has_return_address; /* elsewhere than in the link register */
	bool has_lost_link;      /* it is not in that register either */
	bool is_unlinked;        /* the frame pointer is saved, but may not point at that */
	bool is_realigned;       /* the frame pointer is saved where it points */
	bool is_from_code;       /* so it does not know where the frame ends */
};

void frame_rules_deinit(struct frame_rules *rules)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules->tables); i++)
		frame_tables_close(rules->tables[i]);
	unwind_table_deinit(&rules->ranges);
	arena_deinit(&rules->ranges_arena);
	arena_deinit(&rules->arena);
}

/* The register whose rule gives the return address. */
static uint32_t return_column(void)
{
	return arch->registers->link == NO_REGISTER ? arch->registers->instruction_pointer
						    : arch->registers->link;
}

static struct rule rule_from(uint32_t base, int64_t offset)
{
	struct rule rule = {.base = base, .offset = offset, .is_known = true};

	for (size_t i = 0; i < FRAME_REGISTERS; i++)
		rule.slots[i] = NO_SLOT;
	return rule;
}

/* False if it takes more than a slot to say where the caller's value is. */
static bool read_slot(const Dwarf_Op *items, size_t count, uint32_t number, struct rule *rule)
{
	if (count != 2 || items[0].atom != DW_OP_call_frame_cfa)
		return !count;
	if (items[1].atom == DW_OP_stack_value)
		return number == arch->registers->stack_pointer;
	if (items[1].atom != DW_OP_plus_uconst ||
	    (int64_t)items[1].number != (int32_t)items[1].number)
		return false;
	rule->slots[number] = (int32_t)items[1].number;
	return true;
}

static struct rule read_row(struct frame_tables *tables, Dwarf_Frame *row)
{
	Dwarf_Op room[3], *items;
	size_t count;

	if (dwarf_frame_cfa(row, &items, &count) || !count)
		return (struct rule){0};

	bool is_plain = count == 1 && items->atom == DW_OP_bregx && items->number < FRAME_REGISTERS;
	struct rule rule = rule_from(is_plain ? (uint32_t)items->number : NO_REGISTER,
				     (int64_t)items->number2);

	if (dwarf_frame_info(row, NULL, NULL, &rule.is_signal_frame) != (int)return_column())
		return (struct rule){0};
	for (uint32_t i = 0; i <= LARGER(return_column(), arch->registers->stack_pointer); i++) {
		if (dwarf_frame_register(row, (int)i, room, &items, &count))
			return (struct rule){0};
		is_plain &= read_slot(items, count, i, &rule);
		rule.is_realigned |= i == arch->registers->frame_pointer && count &&
				     items[count - 1].atom == DW_OP_breg0 + i;
		if (i != return_column())
			continue;
		/* For a register that is undefined, libdw gives an array with nothing in it. */
		rule.is_outermost = !count && (items || arch->registers->link == NO_REGISTER);
		rule.has_return_address = count;
	}
	rule.tables = is_plain ? NULL : tables;
	return rule;
}

static struct rule read_rule(struct frame_rules *rules, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules->tables); i++) {
		CLEANUP_FREE Dwarf_Frame *row =
			rules->tables[i] ? frame_tables_row(rules->tables[i], address) : NULL;

		if (row)
			return read_row(rules->tables[i], row);
	}
	return (struct rule){0};
}

/* The code of the section that holds the address, and its offset there; NULL if there is none. */
static const uint8_t *code_around(const struct frame_rules *rules, uint64_t address, size_t *size,
				  size_t *offset)
{
	const struct section *section = binary_section_at(rules->binary, address);

	*offset = section ? address - section->address : 0;
	return section ? binary_bytes_at(rules->binary, section->address, size) : NULL;
}

/* False also in a part of a function, which starts with the frame made. */
static bool read_frame_from_code(struct frame_rules *rules, uint64_t address,
				 struct code_frame *frame)
{
	const struct unwind_range *listed = unwind_range_at(&rules->ranges, address);
	const struct symbol *named = listed ? NULL : symbol_table_at(rules->symbols, address);

	if (!listed && (!named || address - named->address >= named->size))
		return false;

	const struct unwind_range range =
		listed ? *listed
		       : (struct unwind_range){named->address, .end = named->address + named->size};
	const struct rule first = read_rule(rules, range.start);

	return first.is_known && !first.is_outermost &&
	       first.base == arch->registers->stack_pointer &&
	       (!first.offset || unwind_makes_own_frame(rules->binary, &range, first.offset)) &&
	       unwind_frame_by_code(rules->binary, &range, address, frame);
}

/* An address inside an instruction is that of a call, where the table is right. */
static void correct_by_code(struct frame_rules *rules, uint64_t address, struct rule *rule)
{
	const struct register_set *set = arch->registers;
	struct code_frame frame = {0};

	if (!arch->code->frame_at || address % arch->code->alignment || !rule->is_known ||
	    rule->is_signal_frame || rule->is_outermost)
		return;
	if (!read_frame_from_code(rules, address, &frame)) {
		rule->is_unlinked = rule->base != set->frame_pointer;
		/* With the stack pointer unknown, the code may have saved it unseen. */
		rule->has_lost_link = frame.has_lost_link && frame.from_stack != NO_DISTANCE &&
				      !rule->has_return_address;
		return;
	}
	/* Where the table goes by the frame pointer, some path may have passed an alloca(). */
	*rule = frame.from_stack == NO_DISTANCE || (rule->base == set->frame_pointer &&
						    rule->offset == frame.from_frame)
			? rule_from(set->frame_pointer, frame.from_frame)
			: rule_from(set->stack_pointer, frame.from_stack);
	rule->is_unlinked = frame.from_frame != frame.saved[set->frame_pointer];
	rule->has_return_address = frame.saved[set->link];
	for (uint32_t i = 0; i < set->stack_pointer; i++)
		rule->slots[i] = frame.saved[i] ? -frame.saved[i] : NO_SLOT;
}

/*
 * arm64's vDSO has no table, but keeps frame pointers, and holds the code that a signal handler
 * returns to. An `address` inside an instruction is that of a call.
 */
static struct rule derive_rule(const struct frame_rules *rules, uint64_t address)
{
	const struct register_set *set = arch->registers;
	size_t size = 0, offset;
	const uint8_t *code = code_around(rules, address, &size, &offset);
	struct rule rule = {0};

	if (!code)
		return rule;

	const size_t next = offset + -offset % arch->code->alignment;
	const enum link_state state =
		next != offset ? LINK_SAVED : arch->code->link_state(code, size, offset);

	if (next + WORD <= size && !memcmp(code + next, &set->signal_return, WORD)) {
		rule = rule_from(set->stack_pointer, (int64_t)set->signal_registers_at);
		rule.is_signal_frame = rule.has_return_address = true;
		for (uint32_t i = 0; i <= set->instruction_pointer; i++)
			rule.slots[i] = (int32_t)register_offset(i);
		return rule;
	}
	if (state == LINK_LIVE)
		rule = rule_from(set->stack_pointer, 0);
	if (state == LINK_SAVED) {
		rule = rule_from(set->frame_pointer, 2 * WORD);
		rule.slots[set->frame_pointer] = -2 * WORD;
		rule.slots[set->link] = -WORD;
		rule.has_return_address = true;
	}
	rule.is_from_code = true;
	return rule;
}

/*
 * lld gives a PLT no table, nor does ld on arm64. Only lazy binding uses the stack there: in the
 * header, and on x86-64 in a stub past its first instruction.
 */
static struct rule rule_of_stub(const struct frame_rules *rules, uint64_t address)
{
	const struct register_set *set = arch->registers;
	const struct section *section = binary_section_at(rules->binary, address);
	struct rule rule = rule_from(set->stack_pointer, arch->return_address_size);
	size_t size;

	if (!section || fnmatch("@(.plt|.plt.sec|.iplt)", section->name, FNM_EXTMATCH))
		return (struct rule){0};

	const uint64_t offset = address - section->address;

	if (equals(section->name, ".plt") &&
	    binary_section_data(rules->binary, ".dynamic", &size) &&
	    (set->link == NO_REGISTER ? !offset || offset % STUB_SIZE : offset < 2 * STUB_SIZE))
		return (struct rule){0};
	if (set->link == NO_REGISTER) {
		rule.slots[set->instruction_pointer] = -WORD;
		rule.has_return_address = true;
	}
	return rule;
}

static bool is_outlined(const struct symbol *symbol)
{
	return symbol && name_is_outlined(symbol->name);
}

/*
 * LLVM can outline prologues and epilogues. Those change their caller's frame, and no table says
 * so: neither there, nor in other outlined code that jumps to one, nor at or just after a call of
 * one.
 */
static bool is_in_borrowed_frame(const struct frame_rules *rules, uint64_t address)
{
	CLEANUP_ARENA struct arena scratch = {0};
	decoded_instruction_vector before = {0};
	const uint64_t previous = (address - 1) & -(uint64_t)arch->code->alignment;
	size_t size = 0;
	const uint8_t *code = binary_bytes_at(rules->binary, previous, &size);

	if (code)
		arch->code->decode(code, SMALLER(size, arch->code->alignment), previous, &scratch,
				   &before);
	return is_outlined(symbol_table_at(rules->symbols, address)) ||
	       (before.count && before.items->is_call &&
		is_outlined(symbol_table_at(rules->symbols, before.items->reference)));
}

static void open_tables(struct frame_rules *rules)
{
	struct binary *debug = rules->binary->debug;

	rules->is_open = true;
	rules->tables[0] = frame_tables_open(rules->binary);
	rules->tables[1] = debug && !program_is_go(rules->binary) ? frame_tables_open(debug) : NULL;
	if (!arch->code->frame_at)
		return;
	unwind_table_init(&rules->ranges, &rules->ranges_arena, rules->binary);
	for (size_t i = 0; rules->symbols && i < rules->symbols->count; i++)
		rules->has_outlined_prologues |=
			starts_with(rules->symbols->items[i].name, "OUTLINED_FUNCTION_PROLOG");
}

/* NULL if no table has one. */
static const struct rule *rule_at(struct frame_rules *rules, uint64_t address)
{
	if (!rules->is_open)
		open_tables(rules);
	if (rules->cache.count >= MAX_CACHED_RULES) {
		arena_deinit(&rules->arena);
		rules->cache = (struct table){0};
	}

	void **slot = table_slot(&rules->arena, &rules->cache, &address, sizeof(address));
	struct rule *rule = *slot;

	if (!rule) {
		*slot = rule = arena_alloc(&rules->arena, 1, sizeof(*rule));
		if (rules->is_vdso && arch->code->link_state) {
			*rule = derive_rule(rules, address);
		} else if (!rules->has_outlined_prologues ||
			   !is_in_borrowed_frame(rules, address)) {
			*rule = read_rule(rules, address);
			correct_by_code(rules, address, rule);
			*rule = rule->is_known ? *rule : rule_of_stub(rules, address);
		}
	}
	return rule->is_known ? rule : NULL;
}

/* With a link register, the record of the frame pointer and the return address may lie anywhere. */
static enum frame_form form_with_link(const struct rule *rule)
{
	const int32_t record = rule->slots[arch->registers->frame_pointer];

	if (record != NO_SLOT && rule->slots[arch->registers->link] == (int64_t)record + WORD &&
	    !rule->is_signal_frame && !rule->is_unlinked)
		return FORM_CHAINED;
	return record != NO_SLOT || rule->has_return_address || rule->has_lost_link
		       ? FORM_OTHER
		       : FORM_FRAMELESS;
}

enum frame_form frame_form_at(struct frame_rules *rules, uint64_t address)
{
	const struct rule *rule = rule_at(rules, address);

	if (!rule)
		return FORM_UNKNOWN;
	if (rule->is_outermost)
		return FORM_OUTERMOST;
	if (arch->registers->link != NO_REGISTER)
		return form_with_link(rule);
	if (rule->base == arch->registers->frame_pointer && rule->offset == 2 * WORD)
		return FORM_CHAINED;
	return rule->base == arch->registers->stack_pointer && rule->offset == WORD ? FORM_FRAMELESS
										    : FORM_OTHER;
}

/*
 * An epilogue's rules still name the slots that it has popped, which now lie below the copy. Those
 * registers have their caller's values again.
 */
static enum step_result step_by_slots(const struct rule *rule, const struct stack_memory *memory,
				      struct frame_registers *registers)
{
	const struct register_set *set = arch->registers;
	struct frame_registers caller = *registers;
	const uint64_t frame = registers->lacks_stack_pointer
				       ? registers->values[set->frame_pointer] -
						 (uint64_t)rule->slots[set->frame_pointer]
				       : registers->values[rule->base] + (uint64_t)rule->offset;

	caller.values[set->stack_pointer] = frame;
	for (uint32_t i = 0; i <= set->instruction_pointer; i++) {
		const uint64_t at = frame + (uint64_t)rule->slots[i];

		if (rule->slots[i] != NO_SLOT &&
		    (at >= memory->address || i == set->instruction_pointer) &&
		    !stack_memory_read(memory, at, &caller.values[i]))
			return STEP_PAST_COPY;
	}
	*registers = caller;
	return STEP_TAKEN;
}

/* gcc's rows for a realigned frame go on using the frame pointer after that has been popped. */
static bool has_left_realigned(const struct rule *rule, const struct frame_registers *registers)
{
	const uint64_t *values = registers->values;
	const uint64_t bottom = values[arch->registers->stack_pointer];

	return rule->is_realigned && rule->base != NO_REGISTER &&
	       values[arch->registers->frame_pointer] - bottom >=
		       values[rule->base] + (uint64_t)rule->offset - bottom;
}

enum step_result frame_step(struct frame_rules *rules, uint64_t address,
			    const struct stack_memory *memory, struct frame_registers *registers)
{
	const struct rule *rule = rule_at(rules, address);
	const uint32_t next = arch->registers->instruction_pointer;

	if (!rule)
		return STEP_NO_RULE;
	if (rule->is_outermost)
		return STEP_OUTERMOST;
	/* A frame that has made a call no longer has its return address in the register. */
	if ((!rule->has_return_address && !registers->is_interrupted) || rule->has_lost_link ||
	    (registers->lacks_stack_pointer && form_with_link(rule) != FORM_CHAINED))
		return STEP_NO_RULE;

	const enum step_result result =
		rule->tables && !registers->lacks_stack_pointer &&
				!has_left_realigned(rule, registers)
			? frame_tables_step(rule->tables, address, memory, registers)
			: step_by_slots(rule, memory, registers);

	if (result != STEP_TAKEN)
		return result;
	if (rule->slots[next] == NO_SLOT)
		registers->values[next] = without_signature(registers->values[return_column()]);
	registers->is_interrupted = rule->is_signal_frame;
	registers->lacks_stack_pointer = rule->is_from_code;
	return STEP_TAKEN;
}
