#include "codegen/spills.h"

#include "codegen/assembler.h"

enum {
	WORD = sizeof(uint64_t),
	STACK_SIZE = STACK_WORDS * WORD,
};

struct spills {
	uint64_t known; /* a bit for each word */
	struct value values[STACK_WORDS];
	uint8_t widths[STACK_WORDS]; /* BPF_W and so on, of the store at the word's start */
};

static bool is_stack_access(struct bpf_insn insn)
{
	const unsigned class = BPF_CLASS(insn.code);

	return class == BPF_LDX ? insn.src_reg == R10
				: (class == BPF_ST || class == BPF_STX) && insn.dst_reg == R10;
}

/*
 * The lowest offset that the instruction lets something else reach, or 0. An object lies upwards
 * from its address, which is made by a move and an addition.
 */
static int lowest_exposed(const struct bpf_insn *insn, const struct bpf_insn *end)
{
	const unsigned class = BPF_CLASS(insn->code);
	const struct bpf_insn *next = insn + 1;

	if (is_stack_access(*insn) && BPF_MODE(insn->code) != BPF_MEM)
		return insn->off;
	if (insn->src_reg != R10 || class == BPF_LDX || class == BPF_LD)
		return 0;
	if (insn->code == (BPF_ALU64 | BPF_MOV | BPF_X) && next < end &&
	    next->code == (BPF_ALU64 | BPF_ADD) && next->dst_reg == insn->dst_reg)
		return next->imm;
	return -STACK_SIZE;
}

/* The words below this number are the function's spills. */
static int count_private_words(const struct bpf_insn *function, size_t length)
{
	int exposed = 0;

	for (size_t at = 0; at < length; at++)
		exposed = SMALLER(exposed, lowest_exposed(function + at, function + length));
	return LARGER(exposed + STACK_SIZE, 0) / WORD;
}

/* The verifier takes only aligned accesses to the stack, so none lies in two words. */
static void find_in_function(const struct bpf_insn *function, size_t length, uint8_t *words)
{
	const int private_words = count_private_words(function, length);

	for (size_t at = 0; at < length; at++) {
		const int word = (function[at].off + STACK_SIZE) / WORD;

		words[at] = is_stack_access(function[at]) && function[at].off >= -STACK_SIZE &&
					    word < private_words
				    ? (uint8_t)word
				    : NO_SPILL;
	}
}

/* For each instruction, whether a function ends just before it; and one more for the end. */
static const bool *find_ends(struct arena *arena, const struct bpf_insn *program, size_t length)
{
	bool *ends = arena_alloc(arena, length + 1, sizeof(*ends));

	for (size_t at = 0; at < length; at++) {
		const size_t target = at + 1 + (size_t)program[at].imm;

		if (insn_names_function(program[at]) && target < length)
			ends[target] = true;
	}
	ends[length] = true;
	return ends;
}

static size_t end_of(const bool *ends, size_t start)
{
	return (size_t)((const bool *)rawmemchr(ends + start + 1, true) - ends);
}

const uint8_t *spills_find(struct arena *arena, const struct bpf_insn *program, size_t length)
{
	const bool *ends = find_ends(arena, program, length);
	uint8_t *words = arena_alloc(arena, length, sizeof(*words));

	for (size_t start = 0, end; start < length; start = end) {
		end = end_of(ends, start);
		find_in_function(program + start, end - start, words + start);
	}
	return words;
}

static void pack_function(struct bpf_insn *function, size_t length, const uint8_t *words)
{
	const int private_words = count_private_words(function, length);
	uint64_t used = 0;

	for (size_t at = 0; at < length; at++)
		used |= words[at] == NO_SPILL ? 0 : 1ULL << words[at];
	for (size_t at = 0; at < length; at++) {
		if (words[at] == NO_SPILL)
			continue;

		const int word = private_words - __builtin_popcountll(used >> words[at]);

		function[at].off = (int16_t)(function[at].off + (word - words[at]) * WORD);
	}
}

void spills_pack(struct arena *arena, struct bpf_insn *program, size_t length)
{
	const bool *ends = find_ends(arena, program, length);
	const uint8_t *words = spills_find(arena, program, length);

	for (size_t start = 0, end; start < length; start = end) {
		end = end_of(ends, start);
		pack_function(program + start, end - start, words + start);
	}
}

static bool knows(const struct spills *spills, unsigned word)
{
	return spills && word != NO_SPILL && spills->known >> word & 1;
}

struct value spills_load(const struct spills *spills, uint8_t word, struct bpf_insn load)
{
	return knows(spills, word) && load.off % WORD == 0 &&
			       spills->widths[word] == BPF_SIZE(load.code)
		       ? spills->values[word]
		       : (struct value){0};
}

static struct spills *copy_of(struct arena *arena, const struct spills *spills)
{
	return spills ? arena_copy(arena, spills, sizeof(*spills))
		      : arena_alloc(arena, 1, sizeof(*spills));
}

const struct spills *spills_store(struct arena *arena, const struct spills *spills, uint8_t word,
				  struct bpf_insn store, struct value value)
{
	const uint8_t width = BPF_SIZE(store.code);
	const bool is_known = store.off % WORD == 0 && value.knowledge &&
			      (width == BPF_DW || (width == BPF_W && value.knowledge == IS_NUMBER));

	if (word == NO_SPILL || (!is_known && !knows(spills, word)))
		return spills;

	struct spills *after = copy_of(arena, spills);

	after->known = (after->known & ~(1ULL << word)) | (uint64_t)is_known << word;
	after->widths[word] = width;
	after->values[word] = value;
	if (width == BPF_W)
		after->values[word].number = (uint32_t)value.number;
	return after;
}

const struct spills *spills_join(struct arena *arena, const struct spills *first,
				 const struct spills *second)
{
	if (!first || first == second)
		return first;

	uint64_t common = second ? first->known & second->known : 0;

	for (uint64_t left = common; left; left &= left - 1) {
		const int word = __builtin_ctzll(left);

		if (first->widths[word] != second->widths[word] ||
		    first->values[word].knowledge != second->values[word].knowledge ||
		    first->values[word].number != second->values[word].number)
			common &= ~(1ULL << word);
	}
	if (common == first->known)
		return first;
	if (!second || common == second->known)
		return second;

	struct spills *joined = copy_of(arena, first);

	joined->known = common;
	return joined;
}
