#include "arch/aarch64/encoding.h"

/* The first row that matches counts. */
static const struct {
	uint32_t mask, bits;
	enum a64_class class;
} classes[] = {
	{0xffff0000, 0x00000000, A64_UNDEFINED},
	{0xffff0000, 0xffff0000, A64_INVALID},
	{0x9e000000, 0x00000000, A64_INVALID},
	{0x1a000000, 0x02000000, A64_INVALID},
	{0x3f000000, 0x18000000, A64_LITERAL},
	{0x3f000000, 0x1c000000, A64_LITERAL},
	{0xbfa00000, 0x08200000, A64_MEMORY}, /* casp */
	{0x3f800000, 0x08000000, A64_EXCLUSIVE},
	{0x0a000000, 0x08000000, A64_MEMORY},
	{0x1f800000, 0x11000000, A64_ADD_NUMBER},
	{0x1f000000, 0x0a000000, A64_LOGIC_SHIFTED},
	{0x1f800000, 0x12800000, A64_MOVE_WIDE},
	{0xfc000000, 0x14000000, A64_JUMP},
	{0xfc000000, 0x94000000, A64_CALL},
	{0xff000000, 0x54000000, A64_JUMP_IF},
	{0x7e000000, 0x34000000, A64_JUMP_IF_ZERO},
	{0x7e000000, 0x36000000, A64_JUMP_IF_BIT},
	{0xfffff01f, 0xd503201f, A64_HINT},
	{0xffe0001c, 0xd4000000, A64_SYSTEM_CALL},
	{0xff000000, 0xd4000000, A64_TRAP},
	{0xfefff000, 0xd61f0000, A64_JUMP_REGISTER},
	{0xfefff000, 0xd63f0000, A64_CALL_REGISTER},
	{0xfffff000, 0xd65f0000, A64_RETURN},
	{0xffdff000, 0xd69f0000, A64_LEAVE_EXCEPTION},
	{0xffc00000, 0xd5000000, A64_OTHER},
	{0xffc00000, 0xd5400000, A64_OTHER},
	{0x1c000000, 0x14000000, A64_INVALID}, /* a kind of branch that is newer than this list */
	{0x9f000000, 0x10000000, A64_ADDRESS},
	{0x9f000000, 0x90000000, A64_PAGE},
	{0x1f800000, 0x12000000, A64_LOGIC_NUMBER},
	{0x1f800000, 0x13000000, A64_BITFIELD},
	{0x1f200000, 0x0b000000, A64_ADD_SHIFTED},
	{0x1f200000, 0x0b200000, A64_ADD_EXTENDED},
	{0x3fe00800, 0x1a800000, A64_SELECT},
};

enum a64_class a64_classify(uint32_t word)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if ((word & classes[i].mask) == classes[i].bits)
			return classes[i].class;
	return A64_OTHER;
}

uint64_t a64_target(uint32_t word, uint64_t address)
{
	const uint64_t middle = (uint64_t)a64_signed_field(word, 5, 19) * A64_SIZE;

	switch (a64_classify(word)) {
	case A64_JUMP:
	case A64_CALL:
		return address + (uint64_t)a64_signed_field(word, 0, 26) * A64_SIZE;
	case A64_JUMP_IF:
	case A64_JUMP_IF_ZERO:
	case A64_LITERAL:
		return address + middle;
	case A64_JUMP_IF_BIT:
		return address + (uint64_t)a64_signed_field(word, 5, 14) * A64_SIZE;
	case A64_ADDRESS:
		return address + middle + a64_field(word, 29, 2);
	case A64_PAGE:
		return ((address >> 12) + middle + a64_field(word, 29, 2)) << 12;
	default:
		return 0;
	}
}

int64_t a64_addend(uint32_t word)
{
	const int64_t number = (int64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);

	return a64_field(word, 30, 1) ? -number : number;
}

static uint64_t cut_to_width(uint32_t word, uint64_t number)
{
	return a64_width(word) == WORD_SIZE ? number : (uint32_t)number;
}

/* A run of ones, rotated within an element of 2 to 64 bits, which is then repeated. */
uint64_t a64_bitmask(uint32_t word)
{
	const uint32_t lengths = a64_field(word, 22, 1) << 6 | (a64_field(word, 10, 6) ^ 63);
	const unsigned size = 1U << (31 - __builtin_clz(lengths | 1));
	const unsigned ones = a64_field(word, 10, 6) % size + 1;
	const unsigned rotation = a64_field(word, 16, 6) % size;
	uint64_t mask = 0;

	for (unsigned bit = 0; bit < 64; bit++)
		mask |= (uint64_t)((bit + rotation) % size < ones) << bit;
	return cut_to_width(word, mask);
}

uint64_t a64_wide_number(uint32_t word)
{
	const uint64_t number = (uint64_t)a64_field(word, 5, 16) << 16 * a64_field(word, 21, 2);

	return cut_to_width(word, a64_field(word, 29, 2) ? number : ~number);
}

/* `mode` is 1 to change the base after the access, and 3 to change it before. */
static void set_offset(struct a64_access *access, int64_t offset, uint32_t mode)
{
	access->offset = mode == 1 ? 0 : (int32_t)offset;
	access->change = mode % 2 ? (int32_t)offset : 0;
}

static bool find_pair(uint32_t word, struct a64_access *access)
{
	const uint32_t kind = word >> 30, is_load = a64_field(word, 22, 1);

	access->count = 2;
	access->registers[1] = (uint8_t)a64_field(word, 10, 5);
	access->size = (uint8_t)(4 << (access->is_vector ? kind : kind / 2));
	access->is_signed = !access->is_vector && kind == 1;
	access->loaded_size = !is_load ? 0 : access->is_signed ? WORD_SIZE : access->size;
	set_offset(access, a64_signed_field(word, 15, 7) * access->size, a64_field(word, 23, 2));
	return kind != 3 && (is_load || !access->is_signed);
}

bool a64_find_access(uint32_t word, struct a64_access *access)
{
	const uint32_t kind = a64_field(word, 22, 2);
	const bool is_scaled = (word & 0x3b000000) == 0x39000000;

	*access = (struct a64_access){.base = a64_rn(word),
				      .count = 1,
				      .registers = {a64_rd(word)},
				      .size = (uint8_t)(1 << (word >> 30)),
				      .is_vector = a64_field(word, 26, 1)};
	if ((word & 0x3a000000) == 0x28000000)
		return find_pair(word, access);
	if (!is_scaled && (word & 0x3b200000) != 0x38000000)
		return false;
	if (access->is_vector) {
		access->size = kind >= 2 ? 16 : access->size;
		access->loaded_size = kind % 2 ? access->size : 0;
	} else if (kind) {
		access->is_signed = kind >= 2;
		access->loaded_size = kind == 2 || access->size == WORD_SIZE ? WORD_SIZE : 4;
	}
	if (is_scaled)
		access->offset = (int32_t)a64_field(word, 10, 12) * access->size;
	else
		set_offset(access, a64_signed_field(word, 12, 9), a64_field(word, 10, 2));
	/* What would be a signed load of eight bytes is a prefetch. */
	return !access->is_signed || access->size < WORD_SIZE;
}

static uint32_t general(uint32_t number)
{
	return number == A64_ZERO ? 0 : 1U << number;
}

/* Outside the plain forms, any register that is named may be written. */
static uint32_t written_by_access(uint32_t word)
{
	struct a64_access access;

	if (a64_find_access(word, &access))
		return (access.change ? 1U << access.base : 0) |
		       (access.loaded_size && !access.is_vector
				? general(access.registers[0]) |
					  general(access.registers[access.count - 1])
				: 0);
	if (a64_is_access_at_sum(word))
		return a64_field(word, 22, 2) && !a64_field(word, 26, 1) ? general(a64_rd(word))
									 : 0;
	if ((word & 0x3fa00000) == 0x08800000) /* ldar, stlr */
		return a64_field(word, 22, 1) ? general(a64_rd(word)) : 0;
	if ((word & 0x3f200c00) == 0x38200000) /* atomics */
		return general(a64_rd(word));
	if ((word & 0xffc00000) == 0xf9800000) /* prfm */
		return 0;
	if ((word & 0x3f000000) == 0x08000000) /* exclusives and cas, perhaps of pairs */
		return general(a64_rd(word)) | general(a64_field(word, 10, 5)) |
		       general(a64_rm(word)) |
		       ((word & 0xbfa00000) == 0x08200000 ? general(a64_rm(word) | 1) : 0);
	return general(a64_rd(word)) | general(a64_rm(word)) | 1U << a64_rn(word);
}

static uint32_t written_by_hint(uint32_t word)
{
	const uint32_t hint = a64_field(word, 5, 7);

	if (hint == 7 || hint / 8 == 3) /* xpaclri, and those that sign or authenticate x30 */
		return 1U << A64_LR;
	return hint / 8 == 1 ? 1U << 17 : hint == 40 ? 1U << 16 : 0;
}

static uint32_t written_by_other(uint32_t word)
{
	const bool is_system = (word & 0xff000000) == 0xd5000000;
	const bool is_vector = (word & 0x0e000000) == 0x0e000000;
	const bool leaves_vector = (word & 0x5f20fc00) == 0x1e200000 ||
				   (word & 0x5f200000) == 0x1e000000 ||
				   (word & 0xbfe0ec00) == 0x0e002c00;
	const bool is_conditional_compare = (word & 0x1fe00000) == 0x1a400000;

	if ((is_system && !a64_field(word, 21, 1)) || (is_vector && !leaves_vector) ||
	    is_conditional_compare)
		return 0;
	/* addvl and addg can move the stack pointer. */
	if ((word & 0xffa0f000) == 0x04205000 || (word & 0xbfc00000) == 0x91800000)
		return 1U << a64_rd(word);
	return general(a64_rd(word));
}

uint32_t a64_written(uint32_t word)
{
	const uint32_t or_stack = 1U << a64_rd(word), plain = general(a64_rd(word));

	switch (a64_classify(word)) {
	case A64_UNDEFINED:
	case A64_TRAP:
	case A64_JUMP:
	case A64_JUMP_IF:
	case A64_JUMP_IF_ZERO:
	case A64_JUMP_IF_BIT:
	case A64_JUMP_REGISTER:
	case A64_RETURN:
	case A64_LEAVE_EXCEPTION:
		return 0;
	case A64_INVALID:
		return UINT32_MAX;
	case A64_CALL:
	case A64_CALL_REGISTER:
		return ~(uint32_t)a64_registers.preserved;
	case A64_SYSTEM_CALL:
		return 1;
	case A64_HINT:
		return written_by_hint(word);
	case A64_OTHER:
		return written_by_other(word);
	case A64_ADD_NUMBER:
	case A64_ADD_EXTENDED:
	case A64_LOGIC_NUMBER:
		return a64_may_set_flags(word) ? plain : or_stack;
	case A64_EXCLUSIVE:
	case A64_MEMORY:
		return written_by_access(word);
	case A64_ADDRESS:
	case A64_PAGE:
	case A64_LITERAL:
	case A64_ADD_SHIFTED:
	case A64_LOGIC_SHIFTED:
	case A64_MOVE_WIDE:
	case A64_BITFIELD:
	case A64_SELECT:
		break;
	}
	return plain;
}

bool a64_may_set_flags(uint32_t word)
{
	switch (a64_classify(word)) {
	case A64_ADD_NUMBER:
	case A64_ADD_SHIFTED:
	case A64_ADD_EXTENDED:
		return a64_field(word, 29, 1);
	case A64_LOGIC_NUMBER:
	case A64_LOGIC_SHIFTED:
		return a64_field(word, 29, 2) == 3;
	case A64_OTHER: /* but for the arithmetic on registers that has no S bit, and mrs */
		return (word & 0x3e000000) != 0x1a000000 && (word & 0xfff00000) != 0xd5300000;
	case A64_MEMORY: /* the instructions that copy and set memory */
		return (word & 0x3b200c00) == 0x19000400;
	default:
		return false;
	}
}

/* No instruction starts with the 16 ones that a kernel address does. */
bool a64_is_ftrace_literal(const uint8_t *code, size_t size, uint64_t address)
{
	return address >= KERNEL_ADDRESS_LOWEST && address % WORD_SIZE == 0 && size >= WORD_SIZE &&
	       a64_word(code + A64_SIZE, A64_SIZE) >> 16 == 0xffff;
}

uint64_t a64_follow_address(struct a64_addresses *addresses, uint32_t word, uint64_t address)
{
	const enum a64_class class = a64_classify(word);
	const uint64_t base = addresses->in_register[a64_rn(word)];
	struct a64_access access;
	uint64_t found = 0;

	if (class == A64_ADDRESS || class == A64_PAGE || class == A64_LITERAL)
		found = a64_target(word, address);
	else if (base && class == A64_ADD_NUMBER && word >> 29 == 4)
		found = base + (uint64_t)a64_addend(word);
	else if (base && a64_find_access(word, &access))
		found = base + (uint64_t)access.offset;
	for (uint32_t written = a64_written(word); written; written &= written - 1)
		addresses->in_register[__builtin_ctz(written)] = 0;
	if (class != A64_LITERAL && class != A64_MEMORY && found && a64_rd(word) != A64_ZERO)
		addresses->in_register[a64_rd(word)] = found;
	return class == A64_PAGE ? 0 : found;
}

/* "adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17" */
uint64_t a64_stub_slot(const uint8_t *jump, size_t size, uint64_t address)
{
	const size_t length = 3 * A64_SIZE;
	uint32_t words[4];

	if (size < length)
		return 0;
	memcpy(words, jump - length, sizeof(words));
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211 ||
	    (words[2] & 0xffc003ff) != 0x91000210 || words[3] != 0xd61f0220)
		return 0;
	return a64_target(words[0], address - length) + (uint64_t)a64_addend(words[2]);
}
