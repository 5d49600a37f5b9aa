/* The operands of a filter: what each name or constant means, and its width and sign. */
#pragma once

#include "resolve/scope.h"

enum operand_kind {
	OPERAND_NUMBER,
	OPERAND_CONSTANT,
	OPERAND_LITERAL, /* "text" */
};

struct filter_operand {
	enum operand_kind kind;
	struct span span;
	const struct expr *number; /* NULL for what is only text */
	uint32_t bits;
	bool is_signed; /* of a constant: it is negative */
	bool is_typed, is_pointer, is_boolean;
	/*
	 * Set if the operand's name was derived, as `len` is from `b->len`, and a variable has that
	 * name too.
	 */
	const struct fetch *hidden_variable;
	const char *text;
	const struct spec_value *value; /* what it was read from, for reading it as text */
	struct object object;
	/*
	 * The scope's fields of these names after this operand's fetch; the other operand's fetch
	 * overwrites those.
	 */
	const struct fetch *untyped_symbol;
	enum caller_memory caller_memory;
};

struct filter {
	struct scope *scope;
	struct arena *arena;
	const string_vector *value_names; /* of the spec's values, in their order */
};

/* Reads a value of the spec or of the filter as an operand, with `show` for its :TYPE. */
struct error *operand_read_value(struct filter *filter, const struct spec_value *value,
				 const struct show *show, struct filter_operand *out) MUST_CHECK;
/* Reads a constant, a name or a fetch. `beside` is the other side of the test, or NULL. */
struct error *operand_read_leaf(struct filter *filter, const struct spec_value *value,
				const struct filter_operand *beside, struct filter_operand *out)
	MUST_CHECK;
/* Fails unless the operand is an integer or a pointer. */
struct error *operand_need_number(struct filter *filter, const struct filter_operand *operand)
	MUST_CHECK;
/* Refuses a name that is both a value's and a variable's, if the test would suit either. */
struct error *operand_check_one_meaning(struct filter *filter, const struct filter_operand *operand,
					bool is_text_test) MUST_CHECK;
/* Whether the fetch is that variable, at most cast. */
bool fetch_is_variable(const struct fetch *fetch, const char *name);
/* Whether a filter compares the object as text when it has no :TYPE. */
bool is_text_without_type(const struct object *object);
