#include "dwarf/frame_step.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "arch/registers.h"
#include "arch/signature.h"

enum {
	MAX_CACHED_RULES = 16 * 1024, /* past this the cache starts afresh */
	MAX_OPERANDS = 8,
	WORD = sizeof(uint64_t),
};

struct operations {
	const Dwarf_Op *items;
	size_t count;
};

/* With no operations a register keeps its value. */
struct rule {
	struct operations frame, registers[FRAME_REGISTERS];
	bool is_signal_frame, is_outermost;
	bool is_unlinked;  /* the frame pointer is saved, but may not point at that */
	bool is_from_code; /* so it does not know where the frame ends */
};

struct evaluation {
	const struct stack_memory *memory;
	const struct frame_registers *registers;
	uint64_t frame; /* the canonical frame address */
	uint64_t stack[MAX_OPERANDS];
	size_t height;
	enum step_result result;
};

void frame_rules_deinit(struct frame_rules *rules)
{
	unwind_table_deinit(&rules->table);
	arena_deinit(&rules->table_arena);
	arena_deinit(&rules->arena);
}

bool stack_memory_read(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	const uint64_t offset = address - memory->address;

	if (offset >= memory->size || memory->size - offset < sizeof(*word))
		return false;
	memcpy(word, memory->bytes + offset, sizeof(*word));
	return true;
}

/* The register whose rule gives the return address. */
static uint32_t return_column(void)
{
	return arch->registers->link == NO_REGISTER ? arch->registers->instruction_pointer
						    : arch->registers->link;
}

static struct operations keep(struct arena *arena, const Dwarf_Op *items, size_t count)
{
	return (struct operations){count ? arena_copy(arena, items, count * sizeof(*items)) : NULL,
				   count};
}

static void read_rule(struct frame_rules *rules, uint64_t address, struct rule *rule)
{
	CLEANUP_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op room[3], *items;
	size_t count;

	if (dwarf_cfi_addrframe(rules->table.rules, address, &frame) ||
	    dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame) != (int)return_column())
		return;
	for (uint32_t i = 0; i <= LARGER(return_column(), arch->registers->stack_pointer); i++) {
		if (dwarf_frame_register(frame, (int)i, room, &items, &count))
			return;
		/* For a register that is undefined, libdw gives an array with nothing in it. */
		if (i == return_column())
			rule->is_outermost =
				!count && (items || arch->registers->link == NO_REGISTER);
		rule->registers[i] = keep(&rules->arena, items, count);
	}
	if (dwarf_frame_cfa(frame, &items, &count) == 0)
		rule->frame = keep(&rules->arena, items, count);
}

static struct operations at_register(struct arena *arena, uint32_t number, uint64_t offset)
{
	return keep(arena, &(Dwarf_Op){.atom = DW_OP_bregx, .number = number, .number2 = offset},
		    1);
}

static struct operations in_frame(struct arena *arena, uint64_t offset)
{
	return keep(arena,
		    (Dwarf_Op[]){{.atom = DW_OP_call_frame_cfa},
				 {.atom = DW_OP_plus_uconst, .number = offset}},
		    2);
}

/* The code of the section that holds the address, and its offset there; NULL if there is none. */
static const uint8_t *code_around(const struct frame_rules *rules, uint64_t address, size_t *size,
				  size_t *offset)
{
	const struct section *section = binary_section_at(rules->binary, address);

	*offset = section ? address - section->address : 0;
	return section ? binary_bytes_at(rules->binary, section->address, size) : NULL;
}

/* An address inside an instruction is that of a call, where the table is right. */
static void correct_by_code(struct frame_rules *rules, uint64_t address, struct rule *rule)
{
	const struct register_set *set = arch->registers;
	struct code_frame frame;

	if (address % arch->code->alignment || !rule->frame.count || rule->is_signal_frame ||
	    rule->is_outermost)
		return;
	if (!unwind_frame_by_code(&rules->table, address, &frame)) {
		rule->is_unlinked = rule->frame.items->number != set->frame_pointer;
		return;
	}
	*rule = (struct rule){.frame = frame.from_stack != NO_DISTANCE
					       ? at_register(&rules->arena, set->stack_pointer,
							     (uint64_t)frame.from_stack)
					       : at_register(&rules->arena, set->frame_pointer,
							     (uint64_t)frame.from_frame),
			      .is_unlinked = frame.from_frame != frame.saved[set->frame_pointer]};
	for (uint32_t i = 0; i < set->stack_pointer; i++) {
		if (frame.saved[i])
			rule->registers[i] =
				in_frame(&rules->arena, (uint64_t) - (int64_t)frame.saved[i]);
	}
}

/*
 * arm64's vDSO has no table, but keeps frame pointers, and holds the code that a signal handler
 * returns to. An `address` inside an instruction is that of a call.
 */
static void derive_rule(struct frame_rules *rules, uint64_t address, struct rule *rule)
{
	const struct register_set *set = arch->registers;
	size_t size = 0, offset;
	const uint8_t *code = code_around(rules, address, &size, &offset);

	if (!code)
		return;

	const size_t next = offset + -offset % arch->code->alignment;
	const enum link_state state =
		next != offset ? LINK_SAVED : arch->code->link_state(code, size, offset);

	if (next + WORD <= size && !memcmp(code + next, &set->signal_return, WORD)) {
		rule->is_signal_frame = true;
		rule->frame =
			at_register(&rules->arena, set->stack_pointer, set->signal_registers_at);
		for (uint32_t i = 0; i <= set->instruction_pointer; i++)
			rule->registers[i] = in_frame(&rules->arena, register_offset(i));
		return;
	}
	rule->is_from_code = true;
	if (state != LINK_UNKNOWN)
		rule->frame = at_register(
			&rules->arena, state == LINK_LIVE ? set->stack_pointer : set->frame_pointer,
			state == LINK_LIVE ? 0 : 2 * WORD);
	if (state == LINK_SAVED) {
		rule->registers[set->frame_pointer] = in_frame(&rules->arena, -2 * (uint64_t)WORD);
		rule->registers[set->link] = in_frame(&rules->arena, -(uint64_t)WORD);
	}
}

/* NULL if the table has none. */
static const struct rule *rule_at(struct frame_rules *rules, uint64_t address)
{
	if (!rules->is_open && arch->code->frame_at)
		unwind_table_init(&rules->table, &rules->table_arena, rules->binary);
	else if (!rules->is_open)
		rules->table.rules = dwarf_getcfi_elf(rules->binary->elf);
	rules->is_open = true;

	const bool reads_code = rules->is_vdso && arch->code->link_state;

	if (!rules->table.rules && !reads_code)
		return NULL;
	if (rules->cache.count >= MAX_CACHED_RULES) {
		arena_deinit(&rules->arena);
		rules->cache = (struct table){0};
	}

	void **slot = table_slot(&rules->arena, &rules->cache, &address, sizeof(address));

	if (!*slot) {
		*slot = arena_alloc(&rules->arena, 1, sizeof(struct rule));
		(reads_code ? derive_rule : read_rule)(rules, address, *slot);
		correct_by_code(rules, address, *slot);
	}

	const struct rule *rule = *slot;

	return rule->frame.count ? rule : NULL;
}

static bool is_register_plus(struct operations frame, uint64_t number, uint64_t offset)
{
	return frame.count == 1 && frame.items->atom == DW_OP_bregx &&
	       frame.items->number == number && frame.items->number2 == offset;
}

/* How far from the frame's address the register is saved; 0 if it is not. */
static uint64_t slot_of(const struct rule *rule, uint32_t number)
{
	const struct operations saved = rule->registers[number];

	return saved.count == 2 && saved.items[0].atom == DW_OP_call_frame_cfa &&
			       saved.items[1].atom == DW_OP_plus_uconst
		       ? saved.items[1].number
		       : 0;
}

/* With a link register, the record of the frame pointer and the return address may lie anywhere. */
static enum frame_form form_with_link(const struct rule *rule)
{
	const uint64_t record = slot_of(rule, arch->registers->frame_pointer);

	if (record && slot_of(rule, arch->registers->link) == record + WORD &&
	    !rule->is_signal_frame && !rule->is_unlinked)
		return FORM_CHAINED;
	return record || rule->registers[arch->registers->link].count ? FORM_OTHER : FORM_FRAMELESS;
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
	if (is_register_plus(rule->frame, arch->registers->frame_pointer, 2 * WORD))
		return FORM_CHAINED;
	return is_register_plus(rule->frame, arch->registers->stack_pointer, WORD) ? FORM_FRAMELESS
										   : FORM_OTHER;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->height < MAX_OPERANDS)
		evaluation->stack[evaluation->height++] = value;
	else
		evaluation->result = STEP_NO_RULE;
}

static uint64_t pop(struct evaluation *evaluation)
{
	if (evaluation->height)
		return evaluation->stack[--evaluation->height];
	evaluation->result = STEP_NO_RULE;
	return 0;
}

static uint64_t load(struct evaluation *evaluation, uint64_t address)
{
	uint64_t word = 0;

	if (!stack_memory_read(evaluation->memory, address, &word))
		evaluation->result = STEP_PAST_COPY;
	return word;
}

static uint64_t register_value(struct evaluation *evaluation, uint64_t number)
{
	if (number < FRAME_REGISTERS)
		return evaluation->registers->values[number];
	evaluation->result = STEP_NO_RULE;
	return 0;
}

/* These are the ones that compilers, the C library and the linker's PLT use. */
static uint64_t run_binary(struct evaluation *evaluation, uint8_t code)
{
	const uint64_t right = pop(evaluation), left = pop(evaluation);

	switch (code) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_shl:
		return left << right % 64;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		evaluation->result = STEP_NO_RULE;
		return 0;
	}
}

static uint64_t run(struct evaluation *evaluation, const Dwarf_Op *operation)
{
	const uint8_t code = operation->atom;

	if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
		return (uint64_t)code - DW_OP_lit0;
	if (code >= DW_OP_const1u && code <= DW_OP_consts)
		return operation->number;
	if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
		return register_value(evaluation, (uint64_t)code - DW_OP_breg0) + operation->number;
	switch (code) {
	case DW_OP_regx:
		return register_value(evaluation, operation->number);
	case DW_OP_bregx:
		return register_value(evaluation, operation->number) + operation->number2;
	case DW_OP_call_frame_cfa:
		return evaluation->frame;
	case DW_OP_plus_uconst:
		return pop(evaluation) + operation->number;
	case DW_OP_deref:
		return load(evaluation, pop(evaluation));
	case DW_OP_stack_value:
		return pop(evaluation);
	default:
		return run_binary(evaluation, code);
	}
}

static uint64_t evaluate(struct evaluation *evaluation, struct operations operations)
{
	evaluation->height = 0;
	for (size_t i = 0; i < operations.count; i++)
		push(evaluation, run(evaluation, &operations.items[i]));
	return pop(evaluation);
}

/*
 * An epilogue's rules still name the slots that it has popped, which now lie below the copy. Those
 * registers have their caller's values again.
 */
static uint64_t restore(struct evaluation *evaluation, const struct rule *rule, size_t number)
{
	const struct operations operations = rule->registers[number];
	const uint64_t own = evaluation->registers->values[number];

	if (!operations.count)
		return own;

	const uint8_t last = operations.items[operations.count - 1].atom;
	const uint64_t value = evaluate(evaluation, operations);

	if (last == DW_OP_stack_value || last == DW_OP_regx)
		return value;
	return value < evaluation->memory->address && number != arch->registers->instruction_pointer
		       ? own
		       : load(evaluation, value);
}

enum step_result frame_step(struct frame_rules *rules, uint64_t address,
			    const struct stack_memory *memory, struct frame_registers *registers)
{
	const struct rule *rule = rule_at(rules, address);
	struct evaluation evaluation = {
		.memory = memory, .registers = registers, .result = STEP_TAKEN};

	if (!rule)
		return STEP_NO_RULE;
	if (rule->is_outermost)
		return STEP_OUTERMOST;
	/* A frame that has made a call no longer has its return address in the register. */
	if ((!rule->registers[return_column()].count && !registers->is_interrupted) ||
	    (registers->lacks_stack_pointer && form_with_link(rule) != FORM_CHAINED))
		return STEP_NO_RULE;

	struct frame_registers caller = {.is_interrupted = rule->is_signal_frame,
					 .lacks_stack_pointer = rule->is_from_code};

	evaluation.frame = registers->lacks_stack_pointer
				   ? registers->values[arch->registers->frame_pointer] -
					     slot_of(rule, arch->registers->frame_pointer)
				   : evaluate(&evaluation, rule->frame);
	for (size_t i = 0; i < FRAME_REGISTERS; i++)
		caller.values[i] = restore(&evaluation, rule, i);
	if (!rule->registers[arch->registers->instruction_pointer].count)
		caller.values[arch->registers->instruction_pointer] =
			without_signature(caller.values[return_column()]);
	if (!rule->registers[arch->registers->stack_pointer].count ||
	    registers->lacks_stack_pointer)
		caller.values[arch->registers->stack_pointer] = evaluation.frame;
	if (evaluation.result == STEP_TAKEN)
		*registers = caller;
	return evaluation.result;
}
