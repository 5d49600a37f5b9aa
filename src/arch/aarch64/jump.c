#include "arch/aarch64/encoding.h"

/* Bits of PSTATE. */
enum {
	OVERFLOW = 28,
	CARRY,
	ZERO,
	NEGATIVE,
};

enum {
	LOOKUP_SEARCH = 16, /* instructions before a switch's jump */
	ABOVE = 8,          /* the condition of b.hi; the next is that of b.ls */
};

static const struct expr *flag(struct arena *arena, uint32_t bit)
{
	return expr_bits(arena, expr_leaf(arena, EXPR_REGISTER, A64_PSTATE), bit, 1, false);
}

static const struct expr *general(struct arena *arena, uint8_t number)
{
	return number == A64_ZERO ? expr_constant(arena, 0)
				  : expr_leaf(arena, EXPR_REGISTER, number);
}

/* The conditions come in pairs, of which the second is the opposite of the first. */
static const struct expr *first_of_pair(struct arena *arena, unsigned pair)
{
	const struct expr *zero = flag(arena, ZERO), *carry = flag(arena, CARRY);
	const struct expr *at_least =
		expr_binary(arena, EXPR_EQUAL, false, flag(arena, NEGATIVE), flag(arena, OVERFLOW));
	const struct expr *const conditions[] = {
		zero,
		carry,
		flag(arena, NEGATIVE),
		flag(arena, OVERFLOW),
		expr_binary(arena, EXPR_LESS, false, zero, carry),
		at_least,
		expr_binary(arena, EXPR_LESS, false, zero, at_least),
	};

	return conditions[pair];
}

const struct expr *a64_jump_condition(struct arena *arena, const uint8_t *code, size_t size)
{
	const uint32_t word = a64_word(code, size), condition = a64_field(word, 0, 4);
	const struct expr *tested = general(arena, a64_rd(word));
	bool wants_zero = !a64_field(word, 24, 1);

	switch (a64_classify(word)) {
	case A64_JUMP_IF:
		if (condition / 2 == 7)
			return expr_constant(arena, 1);
		tested = first_of_pair(arena, condition / 2);
		wants_zero = condition % 2;
		break;
	case A64_JUMP_IF_ZERO:
		tested = expr_bits(arena, tested, 0, 8 * a64_width(word), false);
		break;
	case A64_JUMP_IF_BIT:
		tested = expr_bits(arena, tested, word >> 31 << 5 | a64_field(word, 19, 5), 1,
				   false);
		break;
	default:
		return NULL;
	}
	return expr_binary(arena, wants_zero ? EXPR_EQUAL : EXPR_NOT_EQUAL, false, tested,
			   expr_constant(arena, 0));
}

/* The target of a jump that authenticates it has a signature in its top bits. */
struct indirect_jump a64_indirect_jump(struct arena *arena, const uint8_t *code,
				       const struct decoded_instruction *jump, uint32_t image)
{
	const uint32_t word = a64_word(code, jump->size);

	(void)image;
	if (!jump->is_indirect || a64_field(word, 11, 1))
		return (struct indirect_jump){0};
	return (struct indirect_jump){.target = general(arena, a64_rn(word)),
				      .slot = jump->reference};
}

/* The instructions before a jump, which are counted backwards from it. */
struct lead_up {
	const uint8_t *jump;
	uint64_t address;
	size_t count;
};

static uint32_t word_before(const struct lead_up *code, size_t distance)
{
	return distance <= code->count ? a64_word(code->jump - distance * A64_SIZE, A64_SIZE)
				       : UINT32_MAX;
}

/* The nearest instruction before `distance` that writes the register, or one past the first. */
static size_t find_writer(const struct lead_up *code, size_t distance, uint8_t number)
{
	while (++distance <= code->count &&
	       !(a64_written(word_before(code, distance)) >> number & 1))
		;
	return distance;
}

/* Whether it loads from a register plus another. */
static bool is_indexed_load(uint32_t word)
{
	return (word & 0x3f200c00) == 0x38200800 && a64_field(word, 22, 2);
}

/* Finds "ldr ENTRY, [TABLE, INDEX]" and "add TARGET, BASE, ENTRY". */
static bool find_lookup(const struct lead_up *code, size_t *load, size_t *sum)
{
	*sum = find_writer(code, 0, a64_rn(word_before(code, 0)));

	const uint32_t add = word_before(code, *sum);
	const enum a64_class class = a64_classify(add);

	*load = find_writer(code, *sum, a64_rm(add));
	return (class == A64_ADD_SHIFTED || class == A64_ADD_EXTENDED) && add >> 29 == 4 &&
	       *load <= LOOKUP_SEARCH && is_indexed_load(word_before(code, *load));
}

bool a64_follows_table_lookup(const uint8_t *jump, size_t size)
{
	size_t load, sum;

	return find_lookup(&(struct lead_up){jump, 0, SMALLER(size / A64_SIZE, LOOKUP_SEARCH)},
			   &load, &sum);
}

/* What adr, or adrp and add, have left in the register by the instruction at `distance`; or 0. */
static uint64_t address_in(const struct lead_up *code, size_t distance, uint8_t number)
{
	size_t writer = find_writer(code, distance, number);
	uint32_t word = word_before(code, writer);
	int64_t offset = 0;

	if (a64_classify(word) == A64_ADD_NUMBER) {
		offset = a64_addend(word);
		writer = find_writer(code, writer, a64_rn(word));
		word = word_before(code, writer);
	}
	if (a64_classify(word) != A64_ADDRESS && a64_classify(word) != A64_PAGE)
		return 0;
	return a64_target(word, code->address - writer * A64_SIZE) + (uint64_t)offset;
}

/*
 * From "cmp INDEX, LAST", whose "b.hi" falls through to the lookup or whose "b.ls" leads to it;
 * 0 if there is none.
 */
static uint32_t count_cases(const struct lead_up *code, size_t load)
{
	size_t at = load;

	for (bool is_past_break = false; ++at <= code->count;) {
		const uint32_t word = word_before(code, at);
		const enum a64_class class = a64_classify(word);
		const uint64_t distance =
			(code->address - a64_target(word, code->address - at * A64_SIZE)) /
			A64_SIZE;
		const uint32_t condition = class == A64_JUMP_IF ? a64_field(word, 0, 4) : 0;

		if (condition == ABOVE + 1 ? distance - load < LOOKUP_SEARCH
					   : condition == ABOVE && !is_past_break)
			break;
		is_past_break |=
			class == A64_JUMP || class == A64_RETURN || at > load + LOOKUP_SEARCH;
	}
	while (++at <= code->count && !a64_may_set_flags(word_before(code, at)))
		;

	const uint32_t compare = word_before(code, at);

	return (compare & 0x7fc0001f) == 0x7100001f ? a64_field(compare, 10, 12) + 1 : 0;
}

bool a64_find_jump_table(const uint8_t *jump, size_t size, uint64_t address,
			 struct jump_table *table)
{
	const struct lead_up code = {jump, address, size / A64_SIZE};
	size_t at_load, at_sum;

	if (!find_lookup(&code, &at_load, &at_sum))
		return false;

	const uint32_t load = word_before(&code, at_load), sum = word_before(&code, at_sum);
	const bool is_extended = a64_classify(sum) == A64_ADD_EXTENDED;

	*table = (struct jump_table){
		.address = address_in(&code, at_load, a64_rn(load)),
		.base = address_in(&code, at_sum, a64_rn(sum)),
		.count = count_cases(&code, at_load),
		.width = 1U << (load >> 30),
		.scale = 1U << a64_field(sum, 10, 3),
		.is_signed = a64_field(load, 23, 1) || (is_extended && a64_field(sum, 15, 1)),
	};
	return table->address && table->base && table->count;
}

bool a64_may_jump_to(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
		     uint64_t high)
{
	for (size_t at = -address % A64_SIZE; at < size; at += A64_SIZE) {
		const uint32_t word = a64_word(code + at, size - at);
		const bool is_branch = (word & 0x1c000000) == 0x14000000;

		if (is_branch && a64_classify(word) != A64_CALL &&
		    a64_target(word, address + at) - low < high - low)
			return true;
	}
	return false;
}

bool a64_may_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee)
{
	for (size_t at = -address % A64_SIZE; at < size; at += A64_SIZE) {
		const uint32_t word = a64_word(code + at, size - at);

		if ((word & 0x7c000000) == 0x14000000 && a64_target(word, address + at) == callee)
			return true;
	}
	return false;
}

/* A page is not forgotten when its register is written, since another path may still have it. */
void a64_list_addresses(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			uint64_t high, struct arena *arena, u64_vector *found)
{
	uint64_t pages[32] = {0};

	for (size_t at = 0; at < size; at += A64_SIZE) {
		const uint32_t word = a64_word(code + at, size - at);
		uint64_t meant = 0;

		if ((word & 0x9f000000) == 0x90000000)
			pages[a64_rd(word)] = a64_target(word, address + at) + 1;
		else if ((word & 0x9f000000) == 0x10000000)
			meant = a64_target(word, address + at);
		else if ((word & 0xffc00000) == 0x91000000 && pages[a64_rn(word)])
			meant = pages[a64_rn(word)] - 1 + (uint64_t)a64_addend(word);
		if (meant && meant >= low && meant < high)
			vector_push(arena, found, meant);
	}
}

void a64_loaded_addresses(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			  u64_vector *found)
{
	a64_list_addresses(code, size, address, 0, UINT64_MAX, arena, found);
}
