/* Random expressions over a call's arguments and this program's memory, and what they must give. */
#pragma once

#include "expr/expr.h"
#include "plan/hit.h"

enum {
	MODEL_ARGUMENTS = 3
};

struct generator {
	struct arena *arena;
	uint64_t state;                /* the seed, at first */
	bool is_return;                /* arguments are then wrapped in EXPR_AT_ENTRY */
	const struct expr *recent[16]; /* reused, so that trees share branches */
};

struct call {
	uint64_t arguments[MODEL_ARGUMENTS], result;
};

struct outcome {
	uint64_t value;
	enum datum_status status;
};

/* Fills the memory that expressions read. Call it first. */
void model_init(struct generator *generator);
/* Often at the edge of some width. */
uint64_t random_number(struct generator *generator);
const struct expr *random_expression(struct generator *generator, unsigned depth);
/* Mostly of the shapes that become quick tests. */
const struct expr *random_filter(struct generator *generator);
struct outcome evaluate(const struct expr *expr, const struct call *call);
