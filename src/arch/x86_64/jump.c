#include "arch/registers.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/x86_64.h"

/* Bits of the flags register. */
enum {
	CARRY = 0,
	PARITY = 2,
	ZERO = 6,
	SIGN = 7,
	OVERFLOW = 11,
};

enum {
	REX_B = 1,
	REX_X = 2,
	NO_TRACK = 0x3e,
	BOUND = 0xf2,
};

static const struct expr *flag(struct arena *arena, uint32_t bit)
{
	return expr_bits(arena, expr_leaf(arena, EXPR_REGISTER, X86_FLAGS), bit, 1, false);
}

static const struct expr *either(struct arena *arena, const struct expr *a, const struct expr *b)
{
	return expr_binary(arena, EXPR_OR, false, a, b);
}

/* The conditions come in pairs, of which the second is the opposite of the first. */
static const struct expr *first_of_pair(struct arena *arena, unsigned pair)
{
	const struct expr *less =
		expr_binary(arena, EXPR_XOR, false, flag(arena, SIGN), flag(arena, OVERFLOW));
	const struct expr *const conditions[] = {
		flag(arena, OVERFLOW),
		flag(arena, CARRY),
		flag(arena, ZERO),
		either(arena, flag(arena, CARRY), flag(arena, ZERO)),
		flag(arena, SIGN),
		flag(arena, PARITY),
		less,
		either(arena, less, flag(arena, ZERO)),
	};

	return conditions[pair];
}

const struct expr *x86_jump_condition(struct arena *arena, const uint8_t *code, size_t size)
{
	size_t at = encoding_prefixes(code, size);

	if (size - at < 2 || (code[at] == 0x0f ? code[at + 1] >> 4 != 8 : code[at] >> 4 != 7))
		return NULL;

	unsigned number = code[at + (code[at] == 0x0f)] & 0x0f;

	return expr_binary(arena, EXPR_XOR, false, first_of_pair(arena, number / 2),
			   expr_constant(arena, number % 2));
}

/* From the three bits in a ModR/M or SIB byte, and the one that REX adds. */
static const struct expr *encoded_register(struct arena *arena, unsigned low, bool is_high)
{
	static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};

	return expr_leaf(arena, EXPR_REGISTER, is_high ? 8 + (low & 7) : numbers[low & 7]);
}

static uint64_t signed_number(const uint8_t *bytes, size_t size)
{
	int32_t number = 0;

	if (size == sizeof(number))
		memcpy(&number, bytes, size);
	else if (size)
		number = *bytes < 0x80 ? *bytes : *bytes - 0x100;
	return (uint64_t)number;
}

/* `modrm` is followed by the rest of the instruction, up to `end`. */
static const struct expr *operand_address(struct arena *arena, const uint8_t *modrm,
					  const uint8_t *end, uint8_t rex, uint64_t *table)
{
	bool has_sib = (*modrm & 7) == 4;
	const uint8_t base = modrm[has_sib], *rest = modrm + 1 + has_sib;
	uint64_t displacement = signed_number(rest, (size_t)(end - rest));
	const struct expr *address = expr_constant(arena, displacement);

	if (*modrm >> 6 || (base & 7) != 5)
		address = expr_offset(arena, encoded_register(arena, base, rex & REX_B),
				      displacement);
	else
		*table = displacement;
	if (!has_sib || ((base >> 3 & 7) == 4 && !(rex & REX_X)))
		return address;
	return expr_binary(arena, EXPR_ADD, false, address,
			   expr_binary(arena, EXPR_SHIFT_LEFT, false,
				       encoded_register(arena, base >> 3, rex & REX_X),
				       expr_constant(arena, base >> 6)));
}

struct indirect_jump x86_indirect_jump(struct arena *arena, const uint8_t *code,
				       const struct decoded_instruction *jump, uint32_t image)
{
	size_t prefixes = encoding_prefixes(code, jump->size);
	struct indirect_jump out = {.is_switch = memchr(code, NO_TRACK, prefixes)};
	const uint8_t *modrm = code + prefixes + 1;
	const struct expr *address;
	uint8_t rex = 0;

	for (size_t i = 0; i < prefixes; i++) {
		if (code[i] >> 4 == 4)
			rex = code[i];
		else if (code[i] != BOUND)
			return out;
	}
	if (code[prefixes] != 0xff || (*modrm >> 3 & 7) != 4)
		return out;
	if (*modrm >> 6 == 3) {
		out.target = encoded_register(arena, *modrm, rex & REX_B);
		return out;
	}
	if ((*modrm & 0xc7) == 0x05) {
		out.slot = jump->reference;
		address = expr_address(arena, image, NULL, out.slot);
	} else {
		address = operand_address(arena, modrm, code + jump->size, rex, &out.table);
	}
	out.target = expr_load(arena, address, WORD_SIZE, SPACE_USER);
	return out;
}

/* "movslq (%BASE,%INDEX,4),%A", whose base may need a displacement of 0; then "add %B,%C". */
bool x86_follows_table_lookup(const uint8_t *jump, size_t size)
{
	const size_t add_size = 3;
	const uint8_t *add = jump - add_size;

	if (size < add_size || add[0] >> 3 != 9 || add[1] != 0x01 || add[2] >> 6 != 3)
		return false;
	for (unsigned mode = 0; mode <= 1 && add_size + 4 + mode <= size; mode++) {
		const uint8_t *load = add - 4 - mode;

		if (load[0] >> 3 == 9 && load[1] == 0x63 && (load[2] & 0xc7) == (mode << 6 | 4) &&
		    load[3] >> 6 == 2)
			return true;
	}
	return false;
}

bool x86_may_jump_to(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
		     uint64_t high)
{
	for (size_t at = 0; at < size; at++) {
		bool is_short =
			code[at] >> 4 == 7 || code[at] == 0xeb || code[at] >> 2 == 0xe0 >> 2;
		bool is_near =
			code[at] == 0xe9 || (code[at] >> 4 == 8 && at && code[at - 1] == 0x0f);
		size_t width = is_short ? 1 : is_near ? 4 : 0, end = at + 1 + width;

		if (width && end <= size &&
		    address + end + signed_number(code + at + 1, width) - low < high - low)
			return true;
	}
	return false;
}

bool x86_may_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee)
{
	const uint8_t call = 0xe8, jump = 0xe9;

	for (size_t at = 0; at + X86_CALL_SIZE <= size; at++) {
		if ((code[at] == call || code[at] == jump) &&
		    address + at + X86_CALL_SIZE + signed_number(code + at + 1, sizeof(int32_t)) ==
			    callee)
			return true;
	}
	return false;
}
