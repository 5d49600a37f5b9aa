/* Turns expression trees into the operations of one job. */
#pragma once

#include "base/table.h"
#include "bpf/abi.h"
#include "trace/images.h"

/* The code of one load of the program. */
struct code {
	struct arena arena;
	VECTOR(struct job) jobs;
	VECTOR(struct op) ops;
	VECTOR(struct pattern) patterns;
	struct table pattern_numbers;
};

/* Where a job runs, which decides how it finds registers and arguments. */
struct vantage {
	const struct plan_place *place;
	bool is_trampoline, is_user;
	bool is_at_entry; /* of the function, and on the way in */
	bool is_return;
	const struct expr *frame; /* in a function's body, or NULL */
};

/* An operation whose operands are still earlier steps, numbered from 1; 0 is none. */
struct step {
	struct op op;
	uint32_t left, right, third;
	uint32_t unused;
};

/* Set the first four members and leave the rest zero. */
struct compiler {
	struct code *code;
	struct images *images;
	struct vantage vantage;
	uint32_t string_max;

	struct arena arena;
	VECTOR(struct step) steps;
	struct table step_numbers;
	VECTOR(const struct expr *) entry_values; /* what the companion must save */
	bool recalls;                             /* the job needs a companion */
	struct error *error;
};

void compiler_deinit(struct compiler *compiler);

/* Each of these appends to the job. Their trees must be within the limits of expr.h. */
void compile_requirement(struct compiler *compiler, const struct expr *condition);
void compile_admission(struct compiler *compiler);
void compile_capture(struct compiler *compiler, const struct capture *capture);
void compile_bucket(struct compiler *compiler, const struct expr *value, bool is_signed);
void compile_save(struct compiler *compiler, const struct expr *value, uint32_t index);
/* Gives the steps their cells, adds them to the code, and names them in `job`. */
struct error *compile_finish(struct compiler *compiler, struct job *job) MUST_CHECK;

/* Whether `expr` is just a word of the program's context. */
bool vantage_word(const struct vantage *vantage, const struct expr *expr, uint8_t *word);
