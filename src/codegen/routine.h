/* Writes a site's steps as instructions: a guard and a body. */
#pragma once

#include "codegen/emitter.h"
#include "codegen/steps.h"

enum {
	/* The verifier's time grows faster than the square of the calls that it follows at once. */
	MAX_RUNTIME_CALLS = 96
};

struct routine {
	/*
	 * Runs first, with no scratch slot, and only rejects hits that the filter would. It keeps
	 * the context in R6, or in R1 if it `leaves_r1`. A hit that passes runs off its end, and
	 * one that it rejects lands on the instruction after that. It may be empty.
	 */
	instruction_vector guard;
	bool leaves_r1;
	/* Starts with CONTEXT, SCRATCH and COOKIE set, and exits with an enum verdict. */
	instruction_vector body;
	/* Functions of their own that a large body calls, as RUNTIME_FIRST_PART and onwards. */
	VECTOR(instruction_vector) parts;
	enum reach reached;
};

struct routine_options {
	struct program_form form;
	uint32_t argument_words;
	bool is_alone; /* no other routine will share its program */
	bool has_no_guard;
	bool guard_may_read; /* memory, and not only the context */
};

/* Uses up the steps. The instructions go into `arena`. */
struct error *routine_write(struct arena *arena, struct steps *steps,
			    const struct routine_options *options, struct routine *routine)
	MUST_CHECK;
/* In instructions. */
size_t routine_size(const struct routine *routine);
/* Leaves out the calls of page_in(), which is verified once by itself. */
size_t count_runtime_calls(const instruction_vector *code);
