/* Which instructions take a probe, as arch/arm64/kernel/probes/decode-insn.c has it. */
#include "arch/aarch64/encoding.h"

enum {
	/* The architecture lets no more than these lie between an exclusive load and its store. */
	LONGEST_EXCLUSIVE = 32,
};

struct boundary a64_boundary(const uint8_t *code, size_t size, size_t offset)
{
	const size_t before = offset - offset % A64_SIZE;

	(void)code;
	if (before > size)
		return (struct boundary){BOUNDARY_UNKNOWN, size, size};
	return before == offset ? (struct boundary){BOUNDARY_YES, offset, offset}
				: (struct boundary){BOUNDARY_NO, before, before + A64_SIZE};
}

bool a64_is_inside_instruction(uint64_t offset, bool has_landing_pads)
{
	(void)has_landing_pads;
	return offset % A64_SIZE;
}

static bool is_landing_pad(uint32_t word)
{
	return (word & 0xffffff3f) == 0xd503241f;
}

size_t a64_landing_pad(const uint8_t *code, size_t size)
{
	return is_landing_pad(a64_word(code, size)) ? LANDING_PAD_SIZE : 0;
}

bool a64_is_bug(const uint8_t *code, size_t size)
{
	return a64_word(code, size) == 0xd4210000; /* brk #0x800 */
}

bool a64_is_return(const uint8_t *code, size_t size)
{
	return a64_classify(a64_word(code, size)) == A64_RETURN;
}

/* A trap clears the exclusive monitor, so the store after a probe would fail and loop for ever. */
static bool is_in_exclusive_sequence(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at < size && at < (size_t)LONGEST_EXCLUSIVE * A64_SIZE;
	     at += A64_SIZE) {
		const uint32_t word = a64_word(code + at, size - at);

		switch (a64_classify(word)) {
		case A64_EXCLUSIVE:
			return !a64_field(word, 22, 1);
		case A64_INVALID:
		case A64_JUMP:
		case A64_JUMP_REGISTER:
		case A64_RETURN:
		case A64_CALL:
		case A64_CALL_REGISTER:
			return false;
		default:
			break;
		}
	}
	return false;
}

/* The kernel looks back past any jump, and takes ldar and stlr for exclusive ones too. */
bool a64_ends_in_atomic(const uint8_t *code, size_t size)
{
	for (size_t back = A64_SIZE; back <= SMALLER(size, (size_t)LONGEST_EXCLUSIVE * A64_SIZE);
	     back += A64_SIZE) {
		const uint32_t word = a64_word(code + size - back, back);

		if (a64_field(word, 24, 6) == 8)
			return a64_field(word, 22, 1);
	}
	return false;
}

/* The no-op, landing pads, and the hints that sign or strip a pointer; none that authenticates. */
static bool is_steppable_hint(uint32_t word)
{
	static const uint8_t hints[] = {0, 7, 8, 10, 24, 25, 26, 27};

	return is_landing_pad(word) || memchr(hints, (int)a64_field(word, 5, 7), sizeof(hints));
}

/*
 * Older kernels take these, and run them where they go wrong: a branch that authenticates or has a
 * hint of consistency, and the three instructions of a copy, which must lie together.
 */
static bool is_misrun(uint32_t word)
{
	switch (a64_classify(word)) {
	case A64_JUMP_REGISTER:
	case A64_CALL_REGISTER:
	case A64_RETURN:
		return a64_field(word, 11, 1);
	case A64_JUMP_IF:
		return a64_field(word, 4, 1);
	case A64_MEMORY:
		return a64_may_set_flags(word);
	case A64_INVALID:
		return true;
	default:
		return false;
	}
}

static bool is_refused(uint32_t word)
{
	const bool writes_system_register =
		(word & 0xfff8f01f) == 0xd500401f || (word & 0xfff00000) == 0xd5100000;
	const bool reads_interrupt_mask = (word & 0xffffffe0) == 0xd53b4220;
	const bool is_pair_swap = (word & 0xbfa00000) == 0x08200000;

	switch (a64_classify(word)) {
	case A64_HINT:
		return !is_steppable_hint(word);
	case A64_LITERAL: /* but for a load of a general register */
		return a64_field(word, 26, 1) || word >> 30 == 3;
	case A64_TRAP:
	case A64_SYSTEM_CALL:
	case A64_LEAVE_EXCEPTION:
	case A64_EXCLUSIVE:
		return true;
	default:
		return writes_system_register || reads_interrupt_mask || is_pair_swap;
	}
}

bool a64_takes_kprobe(const uint8_t *code, size_t size)
{
	const uint32_t word = a64_word(code, size);

	return !is_refused(word) && !is_misrun(word) && !is_in_exclusive_sequence(code, size);
}

/* Before Linux 6.12 a uprobe on a literal load has the kernel itself read the program's memory. */
enum uprobe_fit a64_uprobe_fit(const uint8_t *code, size_t size)
{
	const uint32_t word = a64_word(code, size);

	if (is_refused(word))
		return UPROBE_IGNORED;
	return is_misrun(word) || a64_classify(word) == A64_LITERAL ||
			       is_in_exclusive_sequence(code, size)
		       ? UPROBE_MISRUN
		       : UPROBE_FITS;
}
