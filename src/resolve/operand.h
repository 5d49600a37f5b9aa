/* An object with its :TYPE, as an operator sees it: a number of some width and sign, or text. */
#pragma once

#include "resolve/scope.h"

/* The variable that a value's derived name hides, as `len` is hidden by `b->len`. */
struct hidden_variable {
	const struct fetch *name;
	const char *value; /* the text of the value that hides it */
	struct object object;
};

struct operand {
	struct object object;
	struct show show;
	struct span span;
	bool is_user;    /* @user */
	bool is_named;   /* it is one of the spec's values, whose :TYPE another may replace */
	bool is_derived; /* if it has no value, then for its operands' sake */
	const struct hidden_variable *hidden;
	/* The scope's fields of these names after its fetch, which the next fetch overwrites. */
	const struct fetch *untyped_symbol;
	enum caller_memory caller_memory;

	/* operand_read_number() fills these in. */
	const struct expr *number; /* extended to 64 bits, in host order */
	uint32_t bits;
	bool is_signed, is_typed, is_pointer, is_swapped;
};

/* Fails unless the operand is an integer or a pointer. */
struct error *operand_read_number(struct scope *scope, struct operand *operand) MUST_CHECK;
/* C's integer promotion of a number that has been read; NULL if it has no known type. */
const struct type *operand_promoted(const struct operand *operand);
/* Turns an operand that has a :TYPE into the plain number that it shows. */
struct error *operand_apply_type(struct scope *scope, struct operand *operand) MUST_CHECK;
bool operand_is_shown_as_text(const struct operand *operand);
struct error *operand_check_not_array(struct scope *scope, const struct operand *operand)
	MUST_CHECK;
/* Refuses a name that is both a value's and a variable's, if the test would suit either. */
struct error *operand_check_one_meaning(struct scope *scope, const struct operand *operand,
					bool is_text_test) MUST_CHECK;
/* Its type, for messages: "int", "text" or "no known type". */
const char *operand_type_name(struct scope *scope, const struct operand *operand);
/* Whether a comparison takes the object as text when it has no :TYPE. */
bool is_text_without_type(const struct object *object);
