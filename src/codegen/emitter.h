/*
 * The state of writing one generated function, and the sequences that read its context and memory.
 *
 * A node's code leaves its number in R0 and may spoil R2 to R5, and R1 too if the node `calls`. If
 * the node fails, the code jumps to a label of a struct failure instead.
 */
#pragma once

#include "codegen/assembler.h"
#include "codegen/graph.h"

/*
 * What a program reads with no helper. The verifier holds each such read against the kernel's BTF,
 * and may refuse it. Each step includes those before it; all after the first are for trampolines.
 */
enum reach {
	REACH_NOTHING,
	REACH_TASK,    /* members of the current task, which only the run time reads */
	REACH_WORDS,   /* of the context */
	REACH_MEMBERS, /* what those point to */
	REACH_CHAINS,  /* what the members point to, and so on */
};

/* How a program is attached, as far as its code has to know. */
struct program_form {
	bool is_trampoline, is_sleepable;
	enum reach reach;
};

/* A body keeps these in the same registers throughout. */
#define CONTEXT R6
#define SCRATCH R7
#define COOKIE R8

enum {
	GUARD_TEMPORARIES = 4
};

struct emitter {
	struct assembler out;
	const struct program_form *form;
	uint32_t argument_words;
	enum bpf_register context;
	/*
	 * NULL in a body. A guard has no scratch slot, and jumps here when it cannot tell without
	 * one.
	 */
	struct label *undecided;
	uint32_t temporaries; /* in use */
	enum reach reached;
};

/* Where code goes when a node fails. Zero it, or set only `anyhow`. */
struct failure {
	struct label *anyhow; /* if the status does not matter */
	struct label by_status[STATUSES];
	struct label in_r0;
};

struct label *failure_label(struct failure *failure, enum status status);
/* For a status that is in R0. */
struct label *failure_label_in_r0(struct failure *failure);
bool failure_is_possible(const struct failure *failure);
/* Places the labels. The code that follows them has the status in R0. */
void emit_failure(struct emitter *emitter, struct failure *failure);

/* Keeps R0 until the matching emit_restore(). */
void emit_keep(struct emitter *emitter);
void emit_restore(struct emitter *emitter, enum bpf_register target);

/* Has the verifier forget what it has deduced about the number in a register. */
void emit_forget_bounds(struct emitter *emitter, enum bpf_register number);

/* `is_copied` says that the number will only be stored, so that it may keep a pointer's type. */
void emit_word(struct emitter *emitter, uint64_t word, bool is_copied);
/* Whether emit_direct_load() can read a NODE_LOAD. */
bool can_load_directly(const struct emitter *emitter, const struct node *load);
/* Jumps to `has_value` with the number in R0, or goes on if a helper must tell. */
void emit_direct_load(struct emitter *emitter, const struct node *load, struct label *has_value);
/* Finishes a NODE_LOAD whose operand is in R0. */
void emit_load(struct emitter *emitter, const struct node *load, struct failure *failure);
/*
 * Decides a NODE_MATCH that has plain text, whose address is in R0. It goes on if the text matches,
 * and else jumps to `differs`, or to `unread` if the words around the text cannot be read.
 */
void emit_plain_match(struct emitter *emitter, const struct node *match, struct label *differs,
		      struct label *unread);
