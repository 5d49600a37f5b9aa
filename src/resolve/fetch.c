#include "resolve/fetch.h"

#include "arch/architecture.h"
#include "resolve/access.h"
#include "resolve/arithmetic.h"
#include "resolve/compare.h"
#include "resolve/formatter.h"
#include "resolve/library_values.h"
#include "resolve/names.h"
#include "resolve/prototype.h"
#include "resolve/roots.h"
#include "resolve/store_order.h"
#include "resolve/types.h"
#include "resolve/variables.h"
#include "type/builtin.h"

enum {
	/* Values that name each other can double their size at each step. */
	MAX_STEPS = 16 * EXPR_MAX_NODES,
	MAX_EXPANSIONS = 16,
	/*
	 * Joining terms by EXPR_SELECT folds better and reads better in -n, but many such nodes
	 * would pass EXPR_MAX_NODES.
	 */
	MOST_TERMS_BY_CHOICE = 16,
};

static struct error *evaluate(struct scope *scope, const struct name_query *query,
			      struct operand *out);

static struct error *evaluate_operand(struct scope *scope, const struct fetch *fetch,
				      struct operand *out)
{
	return evaluate(scope, &(struct name_query){fetch, .is_tested = scope->in_filter}, out);
}

/* For what a step starts from, or a length: there a variable goes before a value of its name. */
static struct error *evaluate_base(struct scope *scope, const struct fetch *fetch,
				   struct operand *out)
{
	return evaluate(scope, &(struct name_query){fetch, .is_tested = false}, out);
}

/* An index, a length or a count, which is a fetch of its own in the middle of another. */
static struct error *evaluate_integer(struct scope *scope, const struct name_query *query,
				      const char *role, struct operand *out)
{
	const struct fetch *untyped_symbol = scope->untyped_symbol;
	const enum caller_memory caller_memory = scope->caller_memory;

	TRY(evaluate(scope, query, out));
	scope->untyped_symbol = untyped_symbol;
	scope->caller_memory = caller_memory;

	CLEANUP_ERROR struct error *error = operand_read_number(scope, out);

	if (!error && !out->is_pointer)
		return NULL;
	return scope_error_at(scope,
			      error_new("%s must be an integer, and '%s' is %s", role,
					scope_text(scope, out->span),
					operand_type_name(scope, out)),
			      out->span);
}

static struct error *add_type(struct scope *scope, const struct show *show, bool is_user,
			      struct operand *operand)
{
	const struct fetch *size = show->length ?: show->computed_count;
	struct operand length;

	operand->is_user |= is_user;
	if (show->kind == SHOW_DEFAULT)
		return NULL;
	if (show->kind == SHOW_RAW && operand->object.reference)
		operand->object = *operand->object.reference;
	if (!operand->is_named)
		TRY(operand_apply_type(scope, operand));
	operand->show = *show;
	operand->object.length = NULL;
	if (!size)
		return NULL;
	TRY(evaluate_integer(scope, &(struct name_query){size, .is_tested = false}, "a length",
			     &length));
	operand->object.length =
		show_safe_length(scope->arena, length.number, length.is_typed && length.bits > 32);
	return NULL;
}

struct error *scope_value(struct scope *scope, const struct spec_value *value, struct operand *out)
{
	const struct expansion expansion = {value, scope->expansions};
	size_t depth = 0;

	for (const struct expansion *open = &expansion; open; open = open->outer)
		depth++;
	if (depth > MAX_EXPANSIONS)
		return error_new("values name each other more than %d deep", MAX_EXPANSIONS);
	scope->expansions = &expansion;

	struct error *error = evaluate_base(scope, value->fetch, out);

	error = error ?: add_type(scope, &value->show, value->is_user, out);
	scope->expansions = expansion.outer;
	return error;
}

static struct error *evaluate_name(struct scope *scope, const struct name_query *query,
				   struct operand *out)
{
	const bool in_filter = scope->in_filter;
	const char *key = scope->key;
	struct meaning meaning;

	TRY(scope_look_up(scope, query, &meaning));
	out->object = meaning.object;
	if (!meaning.value)
		return NULL;
	scope->in_filter = false;
	scope->key = NULL;

	struct error *error = scope_value(scope, meaning.value, out);

	scope->in_filter = in_filter;
	scope->key = key;
	out->show.span = query->fetch->span;
	out->is_named = true;
	out->hidden = meaning.hidden;
	return error;
}

/* Whether a system call's entry, named by its symbol, has its $arg1 used as the pt_regs pointer. */
static bool reads_saved_registers(const struct scope *scope, const struct fetch *fetch)
{
	const struct fetch *operand = fetch->operand;

	if (operand->kind != FETCH_ARGUMENT || operand->number != 1 || scope->site->is_syscall ||
	    !site_is_syscall_entry(scope->site))
		return false;
	if (fetch->kind == FETCH_MEMORY)
		return scope->spec->is_kernel_syntax
			       ? fetch->number != 0
			       : arch->syscalls->is_saved_offset(fetch->number);
	if (fetch->kind == FETCH_CAST)
		return equals(fetch->cast.name, "pt_regs");
	return fetch->kind == FETCH_ARROW || fetch->kind == FETCH_DEREFERENCE;
}

static bool continues_chain(const struct fetch *fetch)
{
	return !fetch->is_bracketed && (fetch->kind == FETCH_ARROW || fetch->kind == FETCH_DOT ||
					fetch->kind == FETCH_INDEX);
}

static const struct fetch *with_cast_at_root(struct arena *arena, const struct fetch *cast,
					     const struct fetch *chain)
{
	struct fetch *copy =
		arena_copy(arena, continues_chain(chain) ? chain : cast, sizeof(*copy));

	if (continues_chain(chain)) {
		copy->operand = with_cast_at_root(arena, cast, chain->operand);
	} else {
		copy->operand = chain;
		copy->cast.pointers = !cast->cast.member;
	}
	return copy;
}

/* In the kernel's own (STRUCT)p->m and (STRUCT,MEMBER)p->m, the cast is of p. Else gives NULL. */
static struct error *read_kernel_cast(struct scope *scope, const struct fetch *cast,
				      const struct fetch **out)
{
	const struct type *type;

	*out = NULL;
	if (cast->cast.pointers || !continues_chain(cast->operand))
		return NULL;
	TRY(scope_cast_type(scope, &cast->cast, &type));
	if (has_members(type))
		*out = with_cast_at_root(scope->arena, cast, cast->operand);
	return NULL;
}

static struct error *evaluate_access(struct scope *scope, const struct fetch *fetch,
				     struct operand *out)
{
	struct operand base = {0}, index = {0};
	const struct fetch *meant = NULL;

	if (fetch->kind == FETCH_CAST)
		TRY(read_kernel_cast(scope, fetch, &meant));
	if (meant)
		return evaluate_base(scope, meant, out);
	TRY(reads_saved_registers(scope, fetch)
		    ? scope_function_argument(scope, 1, &base.object)
		    : evaluate(scope, &(struct name_query){fetch->operand, .step = fetch}, &base));
	/* A value's :TYPE says how to show it, and its members are still those of its own type. */
	if (!base.is_named || !operand_is_shown_as_text(&base))
		TRY(operand_apply_type(scope, &base));
	scope->untyped_symbol = NULL;
	if (fetch->right)
		TRY(evaluate_integer(scope, &(struct name_query){fetch->right, .is_tested = false},
				     "an index", &index));
	if (index.number && index.number->kind != EXPR_CONSTANT)
		scope_check_stores(scope, &base.object, scope_text(scope, base.span));
	TRY(scope_access(scope, fetch, &base.object, index.number, &out->object));
	out->object.is_element =
		fetch->kind == FETCH_INDEX || (fetch->kind == FETCH_DOT && base.object.is_element);
	if (base.object.location.kind == LOCATION_NONE &&
	    object_type_kind(&base.object) != TYPE_FLOAT)
		out->is_derived = true;
	return NULL;
}

/* The operand is only asked for its type, so it may lack a location, and raises no doubt. */
static struct error *type_of(struct scope *scope, const struct fetch *fetch,
			     const struct type **out)
{
	const struct fetch *missing = scope->missing;
	const char *open_doubt = scope->open_doubt;
	const struct doubts doubts = scope->doubts;
	struct operand operand;

	*out = fetch->kind == FETCH_VARIABLE ? type_builtin(scope->arena, fetch->name) : NULL;
	if (*out)
		return NULL;

	struct error *error = evaluate_base(scope, fetch, &operand);

	scope->missing = missing;
	scope->open_doubt = open_doubt;
	scope->doubts = doubts;
	if (error && fetch->kind == FETCH_VARIABLE) {
		CLEANUP_ERROR struct error *no_type =
			scope_cast_type(scope, &(struct c_type){.name = fetch->name}, out);

		if (!no_type)
			error_destroy(error);
		return no_type ? error : NULL;
	}
	TRY(error);
	TRY(operand_apply_type(scope, &operand));
	*out = operand.object.type;
	if (*out && !operand.object.bits)
		return NULL;
	return error_new("sizeof cannot take '%s', which is %s", scope_text(scope, fetch->span),
			 *out ? "a bitfield" : operand_type_name(scope, &operand));
}

static struct error *evaluate_sizeof(struct scope *scope, const struct fetch *fetch,
				     struct object *out)
{
	const struct type *type = NULL;

	TRY(fetch->operand ? type_of(scope, fetch->operand, &type)
			   : scope_cast_type(scope, &fetch->cast, &type));
	TRY(scope_complete(scope, &type));
	*out = object_constant(scope->arena, type_size(type), false);
	out->type = type_builtin(scope->arena, "size_t");
	return NULL;
}

/* In `*pos if pos != NULL`, only the variable can be meant. */
static void unhide_pointer(struct scope *scope, const struct fetch *other, struct operand *operand)
{
	const struct hidden_variable *hidden = operand->hidden;

	if (!hidden || object_type_kind(&operand->object) == TYPE_POINTER ||
	    other->kind != FETCH_VARIABLE || !equals(other->name, "NULL"))
		return;
	*operand = (struct operand){.object = hidden->object, .span = operand->span};
	if (hidden->object.location.kind == LOCATION_NONE)
		scope->missing = scope->missing ?: hidden->name;
}

static struct error *evaluate_both(struct scope *scope, const struct fetch *fetch,
				   struct operand *left, struct operand *right)
{
	TRY(evaluate_operand(scope, fetch->operand, left));
	return evaluate(scope, &(struct name_query){fetch->right, scope->in_filter, .beside = left},
			right);
}

static bool is_logical(const struct fetch *fetch)
{
	return fetch->kind == FETCH_BINARY &&
	       (fetch->operation == OPERATOR_AND || fetch->operation == OPERATOR_OR);
}

static bool is_comparison(const struct fetch *fetch)
{
	return fetch->kind == FETCH_BINARY && operator_compares(fetch->operation);
}

static bool is_negation(const struct fetch *fetch)
{
	return fetch->kind == FETCH_UNARY && fetch->operation == OPERATOR_NOT;
}

static bool gives_truth(const struct fetch *fetch)
{
	return is_logical(fetch) || is_comparison(fetch) || is_negation(fetch);
}

static struct error *evaluate_truth(struct scope *scope, const struct fetch *fetch,
				    bool never_fails, const struct expr **out);

/* Appends, in their order, the tests that a run of one operator, && or ||, joins. */
static struct error *evaluate_terms(struct scope *scope, const struct fetch *fetch,
				    enum operator_kind kind, bool never_fails, expr_vector *terms)
{
	const struct expr *term = NULL;

	if (fetch->kind == FETCH_BINARY && fetch->operation == kind) {
		TRY(evaluate_terms(scope, fetch->operand, kind, never_fails, terms));
		return evaluate_terms(scope, fetch->right, kind, never_fails, terms);
	}
	TRY(evaluate_truth(scope, fetch, never_fails, &term));
	vector_push(scope->arena, terms, term);
	return NULL;
}

/*
 * Joins by halves, so that the depth of the tree grows only with the logarithm of the count. Terms
 * are 1 or 0, so they can be joined `by_bits`, which takes a node less than a choice does.
 */
static const struct expr *join_terms(struct arena *arena, bool is_and, bool by_bits,
				     const struct expr *const *terms, size_t count)
{
	if (count == 1)
		return terms[0];
	size_t half = (count + 1) / 2;
	const struct expr *first = join_terms(arena, is_and, by_bits, terms, half);
	const struct expr *rest = join_terms(arena, is_and, by_bits, terms + half, count - half);

	if (by_bits)
		return expr_binary(arena, is_and ? EXPR_AND : EXPR_OR, false, first, rest);
	return is_and ? expr_select(arena, first, rest, expr_constant(arena, 0))
		      : expr_select(arena, first, expr_constant(arena, 1), rest);
}

/* Gives 1 or 0. With `never_fails`, a test of what cannot be read is false, and so is "!" of that
 * value. */
static struct error *evaluate_truth(struct scope *scope, const struct fetch *fetch,
				    bool never_fails, const struct expr **out)
{
	struct arena *arena = scope->arena;
	const struct expr *zero = expr_constant(arena, 0);
	struct operand left, right;
	expr_vector terms = {0};

	if (is_logical(fetch)) {
		TRY(evaluate_terms(scope, fetch, fetch->operation, never_fails, &terms));
		*out = join_terms(arena, fetch->operation == OPERATOR_AND,
				  never_fails && terms.count > MOST_TERMS_BY_CHOICE, terms.items,
				  terms.count);
		return NULL;
	}
	if (is_comparison(fetch)) {
		TRY(evaluate_both(scope, fetch, &left, &right));
		unhide_pointer(scope, fetch->right, &left);
		unhide_pointer(scope, fetch->operand, &right);
		TRY(scope_error_at(scope,
				   scope_compare(scope, fetch->operation, &left, &right, out),
				   fetch->span));
	} else if (is_negation(fetch) && gives_truth(fetch->operand)) {
		TRY(evaluate_truth(scope, fetch->operand, never_fails, out));
		*out = expr_binary(arena, EXPR_EQUAL, false, *out, zero);
	} else {
		TRY(evaluate_operand(scope, is_negation(fetch) ? fetch->operand : fetch, &left));
		TRY(operand_read_number(scope, &left));
		*out = never_fails && !is_negation(fetch)
			       ? left.number
			       : expr_binary(arena,
					     is_negation(fetch) ? EXPR_EQUAL : EXPR_NOT_EQUAL,
					     false, left.number, zero);
	}
	if (never_fails)
		*out = expr_holds(arena, *out);
	return NULL;
}

static struct error *evaluate_operator(struct scope *scope, const struct fetch *fetch,
				       struct object *out)
{
	const struct expr *truth = NULL;
	struct operand left, right;

	if (gives_truth(fetch)) {
		TRY(evaluate_truth(scope, fetch, false, &truth));
		*out = object_value(truth, type_integer(32, true));
		return NULL;
	}
	if (fetch->kind == FETCH_UNARY) {
		TRY(evaluate_operand(scope, fetch->operand, &left));
		return scope_unary(scope, fetch->operation, &left, out);
	}
	if (fetch->kind == FETCH_BINARY) {
		TRY(evaluate_both(scope, fetch, &left, &right));
		return scope_arithmetic(scope, fetch->operation, &left, &right, out);
	}
	TRY(evaluate_truth(scope, fetch->operand, false, &truth));
	TRY(evaluate_operand(scope, fetch->right ?: fetch->operand, &left));
	TRY(evaluate_operand(scope, fetch->otherwise, &right));
	return scope_choice(scope, truth, &left, &right, out);
}

static struct error *evaluate_kind(struct scope *scope, const struct name_query *query,
				   struct operand *out)
{
	const struct fetch *fetch = query->fetch;

	if (fetch->kind == FETCH_VARIABLE)
		return evaluate_name(scope, query, out);
	if (fetch->kind == FETCH_SIZEOF)
		return evaluate_sizeof(scope, fetch, &out->object);
	if (fetch->kind == FETCH_TYPED) {
		TRY(evaluate(scope,
			     &(struct name_query){fetch->operand, query->is_tested, query->beside,
						  query->step},
			     out));
		out->object.is_constant = false;
		return add_type(scope, &fetch->show, fetch->is_user, out);
	}
	if (fetch->kind < FETCH_TYPED)
		return fetch->operand ? evaluate_access(scope, fetch, out)
				      : scope_root(scope, fetch, &out->object);
	TRY(evaluate_operator(scope, fetch, &out->object));
	scope->untyped_symbol = NULL;
	out->is_derived = true;
	return NULL;
}

/* Whether only the object's address is wanted, or only a part of it. */
static bool is_passed_through(const struct name_query *query, const struct object *object)
{
	return query->step &&
	       (query->step->kind == FETCH_ADDRESS_OF || query->step->kind == FETCH_DOT ||
		object_type_kind(object) == TYPE_ARRAY);
}

static struct error *evaluate(struct scope *scope, const struct name_query *query,
			      struct operand *out)
{
	const struct fetch *fetch = query->fetch;

	*out = (struct operand){0};
	scope->caller_memory = CALLER_MEMORY_NONE;
	scope->untyped_symbol = NULL;
	if (++scope->steps > MAX_STEPS)
		return error_hint(
			error_new("a value or filter may have at most %d steps", EXPR_MAX_NODES),
			"split it up");
	TRY(scope_error_at(scope, evaluate_kind(scope, query, out), fetch->span));
	/* $argN is the word that was passed, and a :TYPE has had its say. */
	if (fetch->kind != FETCH_ARGUMENT && out->show.kind == SHOW_DEFAULT) {
		const struct object referent = scope_referent(scope, &out->object);

		if (referent.type != out->object.type && !out->is_named)
			scope_check_stores(scope, &out->object, scope_text(scope, fetch->span));
		out->object = referent;
	}
	if (!out->is_named && !is_passed_through(query, &out->object))
		scope_check_stores(scope, &out->object, scope_text(scope, fetch->span));
	out->span = fetch->span;
	out->untyped_symbol = scope->untyped_symbol;
	out->caller_memory = scope->caller_memory;
	/* A float in a vector register has a location, though no probe can read it. */
	if (out->object.kind == OBJECT_DATA && out->object.location.kind == LOCATION_NONE &&
	    !out->is_derived && object_type_kind(&out->object) != TYPE_FLOAT)
		scope->missing = scope->missing ?: fetch;
	return NULL;
}

struct error *scope_filter(struct scope *scope, const struct expr **out)
{
	scope->in_filter = true;

	struct error *error = evaluate_truth(scope, scope->spec->filter, true, out);

	scope->in_filter = false;
	return error;
}
