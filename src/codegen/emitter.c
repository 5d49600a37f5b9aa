#include "codegen/emitter.h"

#include "arch/architecture.h"
#include <assert.h>

_Static_assert(EXPR_MAX_DEPTH + 4 <= ABI_TEMPORARIES, "each level of a tree may need a temporary");

/* From the top of the stack. */
enum {
	BUFFER = -PLAIN_TEXT_SIZE, /* for helpers to write to */
	KEPT_ADDRESS = BUFFER + 8,
	TEMPORARIES = BUFFER - 8 * GUARD_TEMPORARIES,
};

enum {
	/* Each link's slow way tries the links before it again, so code grows with the square. */
	MAX_DIRECT_LINKS = 4
};

static const uint8_t widths[] = {[1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW};

struct label *failure_label(struct failure *failure, enum status status)
{
	return failure->anyhow ?: &failure->by_status[status];
}

struct label *failure_label_in_r0(struct failure *failure)
{
	return failure->anyhow ?: &failure->in_r0;
}

bool failure_is_possible(const struct failure *failure)
{
	for (size_t status = 0; status < ARRAY_SIZE(failure->by_status); status++) {
		if (failure->by_status[status].jumps.count)
			return true;
	}
	return failure->in_r0.jumps.count != 0;
}

void emit_failure(struct emitter *emitter, struct failure *failure)
{
	struct assembler *out = &emitter->out;

	for (size_t status = 0; status < ARRAY_SIZE(failure->by_status); status++) {
		if (!failure->by_status[status].jumps.count)
			continue;
		asm_place(out, &failure->by_status[status]);
		asm_with_number(out, BPF_MOV, R0, status);
		asm_jump(out, &failure->in_r0);
	}
	asm_place(out, &failure->in_r0);
}

/* A tree can need more temporaries than a stack has room for, so a body keeps them in its slot. */
static size_t temporary(const struct emitter *emitter, enum bpf_register *base)
{
	size_t offset = emitter->temporaries * sizeof(uint64_t);

	assert(emitter->temporaries < (emitter->undecided ? GUARD_TEMPORARIES : ABI_TEMPORARIES));
	*base = emitter->undecided ? R10 : SCRATCH;
	return offset +
	       (emitter->undecided ? (size_t)TEMPORARIES : offsetof(struct scratch, temporaries));
}

void emit_keep(struct emitter *emitter)
{
	enum bpf_register base;
	size_t offset = temporary(emitter, &base);

	asm_store(&emitter->out, BPF_DW, base, offset, R0);
	emitter->temporaries++;
}

void emit_restore(struct emitter *emitter, enum bpf_register target)
{
	enum bpf_register base;

	emitter->temporaries--;

	size_t offset = temporary(emitter, &base);

	asm_load(&emitter->out, BPF_DW, target, base, offset);
}

/* The verifier follows a whole register through the stack, but not one that is written in parts. */
void emit_forget_bounds(struct emitter *emitter, enum bpf_register number)
{
	asm_store(&emitter->out, BPF_DW, R10, (size_t)BUFFER, number);
	asm_store(&emitter->out, BPF_B, R10, (size_t)BUFFER, number);
	asm_load(&emitter->out, BPF_DW, number, R10, (size_t)BUFFER);
}

static void point_at_buffer(struct assembler *out, enum bpf_register target)
{
	asm_with_register(out, BPF_MOV, target, R10);
	asm_with_number(out, BPF_ADD, target, (uint64_t)BUFFER);
}

/* A trampoline's words come with their types, and the verifier lets little be done to a pointer. */
static void forget_type(struct assembler *out)
{
	asm_negate(out, R0);
	asm_negate(out, R0);
}

static void load_typed_word(struct emitter *emitter, uint64_t word, enum reach reach)
{
	size_t index = word == WORD_RESULT ? emitter->argument_words : word;

	asm_load(&emitter->out, BPF_DW, R0, emitter->context, index * sizeof(uint64_t));
	emitter->reached = LARGER(emitter->reached, reach);
}

void emit_word(struct emitter *emitter, uint64_t word, bool is_copied)
{
	struct assembler *out = &emitter->out;

	if (!emitter->form->is_trampoline) {
		asm_load(out, BPF_DW, R0, emitter->context, word * sizeof(uint64_t));
		return;
	}
	if (emitter->form->reach >= REACH_WORDS) {
		load_typed_word(emitter, word, REACH_WORDS);
		if (!is_copied)
			forget_type(out);
		return;
	}
	asm_store_number(out, BPF_DW, R10, (size_t)BUFFER, 0);
	asm_with_register(out, BPF_MOV, R1, emitter->context);
	if (word != WORD_RESULT)
		asm_with_number(out, BPF_MOV, R2, word);
	point_at_buffer(out, word == WORD_RESULT ? R2 : R3);
	asm_call(out, word == WORD_RESULT ? BPF_FUNC_get_func_ret : BPF_FUNC_get_func_arg);
	asm_load(out, BPF_DW, R0, R10, (size_t)BUFFER);
}

static const struct node *pointer_of(const struct node *load)
{
	const struct node *pointer = load->is.left;

	return pointer->is.kind == NODE_NOT_NULL ? pointer->is.left : pointer;
}

/* How many loads lead from a word of the context to this one; 0 if it is no such chain. */
static size_t chain_length(const struct node *load)
{
	if (load->is.kind != NODE_LOAD || load->is.space == SPACE_USER ||
	    load->is.number > INT16_MAX)
		return 0;

	const struct node *pointer = pointer_of(load);

	if (pointer->is.kind == NODE_WORD)
		return 1;

	size_t before = pointer->is.size == sizeof(uint64_t) ? chain_length(pointer) : 0;

	return before ? before + 1 : 0;
}

bool can_load_directly(const struct emitter *emitter, const struct node *load)
{
	enum reach reach = emitter->form->reach;
	size_t length = reach >= REACH_MEMBERS ? chain_length(load) : 0;

	return length && length <= (reach >= REACH_CHAINS ? MAX_DIRECT_LINKS : 1);
}

/* The verifier wants a test before some pointers are followed. */
static void follow_chain(struct emitter *emitter, const struct node *load, struct label *unsure)
{
	const struct node *pointer = pointer_of(load);

	if (pointer->is.kind == NODE_WORD) {
		load_typed_word(emitter, pointer->is.number, REACH_MEMBERS);
	} else {
		follow_chain(emitter, pointer, unsure);
		emitter->reached = REACH_CHAINS;
	}
	asm_jump_if(&emitter->out, R0, BPF_JEQ, 0, unsure);
	asm_load(&emitter->out, widths[load->is.size], R0, R0, load->is.number);
}

/* A direct load gives 0 for a fault, so only other numbers are believed. */
void emit_direct_load(struct emitter *emitter, const struct node *load, struct label *has_value)
{
	struct assembler *out = &emitter->out;
	struct label unsure = {0};

	follow_chain(emitter, load, &unsure);
	if (load->is.size == sizeof(uint64_t))
		forget_type(out);
	asm_jump_if(out, R0, BPF_JNE, 0, has_value);
	asm_place(out, &unsure);
}

/* The address is kept after the word that is read. */
static void read_again_if_absent(struct assembler *out, size_t size, struct label *done)
{
	asm_jump_if(out, R0, BPF_JEQ, 0, done);
	asm_load(out, BPF_DW, R1, R10, (size_t)KEPT_ADDRESS);
	asm_with_number(out, BPF_MOV, R2, size);
	asm_call_function(out, RUNTIME_PAGE_IN);
	point_at_buffer(out, R1);
	asm_with_number(out, BPF_MOV, R2, size);
	asm_load(out, BPF_DW, R3, R10, (size_t)KEPT_ADDRESS);
	asm_call(out, BPF_FUNC_probe_read_user);
}

/* The highest bit below the tag tells whose an address is, so the tag becomes copies of that. */
static void drop_tag(struct assembler *out)
{
	asm_with_number(out, BPF_LSH, R3, arch->tag_bits);
	asm_with_number(out, BPF_ARSH, R3, arch->tag_bits);
}

/* Reads at the address in R3 into the buffer. The kernel has the negative addresses. */
static void read_into_buffer(struct assembler *out, size_t size, enum memory_space space,
			     bool pages_in, struct label *unread)
{
	struct label kernel = {0}, done = {0};

	point_at_buffer(out, R1);
	asm_with_number(out, BPF_MOV, R2, size);
	if (arch->tag_bits && space != SPACE_KERNEL)
		drop_tag(out);
	if (space == SPACE_BY_ADDRESS)
		asm_jump_if(out, R3, BPF_JSLT, 0, &kernel);
	if (space != SPACE_KERNEL && pages_in)
		asm_store(out, BPF_DW, R10, (size_t)KEPT_ADDRESS, R3);
	if (space != SPACE_KERNEL)
		asm_call(out, BPF_FUNC_probe_read_user);
	if (space != SPACE_KERNEL && pages_in)
		read_again_if_absent(out, size, &done);
	if (space == SPACE_BY_ADDRESS)
		asm_jump(out, &done);
	asm_place(out, &kernel);
	if (space != SPACE_USER)
		asm_call(out, BPF_FUNC_probe_read_kernel);
	asm_place(out, &done);
	asm_jump_if(out, R0, BPF_JNE, 0, unread);
}

void emit_load(struct emitter *emitter, const struct node *load, struct failure *failure)
{
	struct assembler *out = &emitter->out;

	asm_with_register(out, BPF_MOV, R3, R0);
	asm_with_number(out, BPF_ADD, R3, load->is.number);
	read_into_buffer(out, load->is.size, load->is.space, emitter->form->is_sleepable,
			 failure_label(failure, STATUS_FAULT));
	asm_load(out, widths[load->is.size], R0, R10, (size_t)BUFFER);
}

/* Whole words are the cheapest to read. What lies beyond the pattern is masked. */
void emit_plain_match(struct emitter *emitter, const struct node *match, struct label *differs,
		      struct label *unread)
{
	const struct plain_text *plain = match->is.plain;
	const struct node *text = match->is.left;
	const size_t word_size = sizeof(uint64_t);
	struct assembler *out = &emitter->out;

	if (text->is.text == CAPTURE_COMM) {
		point_at_buffer(out, R1);
		asm_with_number(out, BPF_MOV, R2, ABI_COMM_SIZE);
		asm_call(out, BPF_FUNC_get_current_comm);
	} else {
		asm_with_register(out, BPF_MOV, R3, R0);
		read_into_buffer(out, ROUND_UP(plain->length, word_size), text->is.space, false,
				 unread);
	}
	for (size_t at = 0; at < plain->length; at += word_size) {
		uint64_t wanted = 0, mask = 0;

		memcpy(&wanted, plain->bytes + at, SMALLER(plain->length - at, word_size));
		memset(&mask, 0xff, SMALLER(plain->length - at, word_size));
		asm_load(out, BPF_DW, R0, R10, (size_t)BUFFER + at);
		asm_with_number(out, BPF_AND, R0, mask);
		asm_jump_if(out, R0, BPF_JNE, wanted, differs);
	}
}
