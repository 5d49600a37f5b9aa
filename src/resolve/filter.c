#include "resolve/filter.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "plan/pattern.h"
#include "resolve/filter_operand.h"
#include "resolve/formatter.h"
#include "resolve/show_text.h"

/*
 * Joining terms by EXPR_SELECT folds better and reads better in -n, but many such nodes would pass
 * EXPR_MAX_NODES.
 */
enum {
	MOST_TERMS_BY_CHOICE = 16
};

static struct error *compile(struct filter *filter, const struct condition *condition,
			     const struct expr **out);

/*
 * `left` & `right`. The result can be negative only if both can, and is as wide as the bits that
 * can be left.
 */
static struct filter_operand bit_and(struct arena *arena, const struct filter_operand *left,
				     const struct filter_operand *right)
{
	struct filter_operand result = left->kind == OPERAND_CONSTANT ? *right : *left;
	const struct filter_operand *mask = left->kind == OPERAND_CONSTANT ? left : right;
	bool is_within = mask->kind == OPERAND_CONSTANT && !mask->is_signed && result.bits < 64 &&
			 mask->number->number >> result.bits == 0;

	if (result.is_signed && !is_within && (mask->kind != OPERAND_CONSTANT || !mask->is_signed))
		result.bits = LARGER(result.bits, mask->bits);
	result.is_signed &= mask->is_signed;
	result.number = expr_binary(arena, EXPR_AND, false, left->number, right->number);
	return result;
}

static struct error *read_operand(struct filter *filter, const struct condition *condition,
				  const struct filter_operand *beside, struct filter_operand *out)
{
	struct filter_operand right;

	if (condition->kind == CONDITION_VALUE) {
		TRY(scope_error_at(filter->scope,
				   operand_read_leaf(filter, &condition->value, beside, out),
				   condition->span));
	} else if (condition->kind == CONDITION_BIT_AND) {
		TRY(read_operand(filter, condition->left, beside, out));
		TRY(read_operand(filter, condition->right, out, &right));
		TRY(operand_need_number(filter, out));
		TRY(operand_need_number(filter, &right));
		*out = bit_and(filter->arena, out, &right);
	} else {
		*out = (struct filter_operand){.bits = 1, .is_typed = true, .is_boolean = true};
		TRY(compile(filter, condition, &out->number));
	}
	out->span = condition->span;
	return NULL;
}

static struct error *compare_address(struct filter *filter, const struct filter_operand *operand,
				     const char *text, const struct expr **out)
{
	bool is_ipv4 = operand->value->show.kind == SHOW_IPV4;
	struct arena *arena = filter->arena;
	const struct expr *address;
	uint64_t words[2] = {0};

	if (inet_pton(is_ipv4 ? AF_INET : AF_INET6, text, words) != 1)
		return error_new("\"%s\" is not an IPv%d address", text, is_ipv4 ? 4 : 6);
	if (is_ipv4) {
		*out = expr_binary(arena, EXPR_EQUAL, false, operand->number,
				   expr_constant(arena, ntohl((uint32_t)words[0])));
		return NULL;
	}
	TRY(show_address(filter->scope, &operand->object, &address));
	*out = expr_constant(arena, 1);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		*out = expr_binary(arena, EXPR_AND, false, *out,
				   expr_binary(arena, EXPR_EQUAL, false,
					       expr_load(arena, expr_offset(arena, address, 8 * i),
							 8, operand->object.space),
					       expr_constant(arena, words[i])));
	return NULL;
}

static struct error *match_text(struct filter *filter, const struct filter_operand *operand,
				const char *text, bool is_glob, const struct expr **out)
{
	struct capture *capture = arena_alloc(filter->arena, 1, sizeof(*capture));
	const struct show *show = operand->value ? &operand->value->show : NULL;
	const struct object *object = &operand->object;

	TRY(operand_check_one_meaning(filter, operand, true));
	filter->scope->untyped_symbol = operand->untyped_symbol;
	filter->scope->caller_memory = operand->caller_memory;
	if (strlen(text) > PLAN_MAX_PATTERN)
		return error_new("text in a filter may have at most %d bytes", PLAN_MAX_PATTERN);
	if (object->kind == OBJECT_COMM && !pattern_fits_comm(text, is_glob))
		return error_hint(error_new("no task can be named \"%s\"", text),
				  "the kernel keeps only the first %d bytes of a name",
				  ABI_COMM_SIZE - 1);
	if (show && !is_glob && (show->kind == SHOW_IPV4 || show->kind == SHOW_IPV6))
		return compare_address(filter, operand, text, out);
	if (show && (show->kind == SHOW_SYMBOL || show->kind == SHOW_SYMSTR) &&
	    filter->scope->site->image->kind != IMAGE_USER)
		*capture = (struct capture){.kind = CAPTURE_SYMBOL, .source = operand->number};
	else if (show && (is_text_show(show->kind) ||
			  (show->kind == SHOW_DEFAULT && is_text_without_type(object))))
		TRY(text_capture(filter->scope, show, *object, capture));
	else
		return error_hint(
			error_new("'%s' is not text", scope_text(filter->scope, operand->span)),
			"add :string, or :path for a file");
	*out = capture->source && capture->source->kind == EXPR_UNAVAILABLE
		       ? capture->source
		       : arena_new(filter->arena, struct expr, .kind = EXPR_MATCH, .name = text,
				   .is_glob = is_glob, .capture = capture);
	return NULL;
}

static struct error *compare_text(struct filter *filter, enum condition_kind kind,
				  const struct filter_operand *left,
				  const struct filter_operand *right, const struct expr **out)
{
	bool is_swapped = left->kind == OPERAND_LITERAL && kind != CONDITION_GLOB;
	const struct filter_operand *literal = is_swapped ? left : right;

	if (literal->kind != OPERAND_LITERAL)
		return error_new("~ takes a pattern in double quotes on its right");
	if (kind != CONDITION_EQUAL && kind != CONDITION_NOT_EQUAL && kind != CONDITION_GLOB)
		return error_new("text is compared with ==, != or ~");
	TRY(match_text(filter, is_swapped ? right : left, literal->text, kind == CONDITION_GLOB,
		       out));
	if (kind == CONDITION_NOT_EQUAL)
		*out = expr_binary(filter->arena, EXPR_XOR, false, *out,
				   expr_constant(filter->arena, 1));
	return NULL;
}

/* The number of the error that :errno shows. A result is an error only when it is negative. */
static const struct expr *shown_errno(struct arena *arena, const struct filter_operand *value)
{
	const struct expr *zero = expr_constant(arena, 0);
	const struct expr *negated = expr_binary(arena, EXPR_SUBTRACT, false, zero, value->number);

	if (value->object.is_result)
		return negated;
	return expr_select(arena, expr_binary(arena, EXPR_LESS, true, value->number, zero), negated,
			   value->number);
}

/* Brings a constant to the width and sign of the value that it is compared with. */
static struct error *fit_constant(struct filter *filter, bool is_order, bool tests_sign,
				  struct filter_operand *value, struct filter_operand *fixed)
{
	const char *text = scope_text(filter->scope, value->span);
	uint64_t number = fixed->number->number;
	struct arena *arena = filter->arena;

	if (!value->is_typed && (fixed->is_signed || tests_sign))
		return error_hint(error_new("'%s' has no known type, so its sign is unknown", text),
				  "add one: %s:s32 for an int, %s:s64 for a long or a pointer",
				  text, text);
	if (!value->is_signed && (tests_sign || (fixed->is_signed && !value->is_pointer &&
						 (is_order || value->bits < 32))))
		return error_hint(error_new("'%s' is %s, and never negative", text,
					    value->is_pointer ? "a pointer" : "unsigned"),
				  "to read it as signed, write %s:s%" PRIu32, text,
				  value->bits <= 32 ? 32 : 64);
	if (fixed->text && value->value && value->value->show.kind == SHOW_ERRNO && !is_order)
		value->number = shown_errno(arena, value);
	/* As in C, 0xffffffff equals an int of -1, and -1 an unsigned int of 0xffffffff. */
	if (!is_order && value->bits < 64 &&
	    (fixed->is_signed ? !value->is_signed : number >> value->bits == 0))
		fixed->number = expr_bits(arena, fixed->number, 0, value->bits, value->is_signed);
	if (value->is_pointer)
		fixed->is_signed = false;
	else if (!fixed->is_signed && (int64_t)number >= 0)
		fixed->bits = 63;
	return NULL;
}

/* `low` < `high`, or <=, as the numbers are, whatever their signs. */
static const struct expr *order(struct arena *arena, enum expr_kind kind,
				const struct filter_operand *low, const struct filter_operand *high)
{
	const struct filter_operand *signed_one = low->is_signed ? low : high;
	const struct filter_operand *other = low->is_signed ? high : low;

	if (!signed_one->is_signed || other->is_signed || other->bits < 64)
		return expr_binary(arena, kind, signed_one->is_signed, low->number, high->number);
	const struct expr *is_negative =
		expr_binary(arena, EXPR_LESS, true, signed_one->number, expr_constant(arena, 0));
	const struct expr *by_size = expr_binary(arena, kind, false, low->number, high->number);

	if (signed_one == low)
		return expr_binary(arena, EXPR_OR, false, is_negative, by_size);
	return expr_binary(arena, EXPR_LESS, false, is_negative, by_size);
}

static bool is_shown_as_text(const struct filter_operand *operand)
{
	const struct spec_value *value = operand->value;

	return value && (is_text_show(value->show.kind) || value->show.kind == SHOW_IPV6);
}

/*
 * Refuses to compare text with a number other than 0. The number of a text is only where it lies,
 * and all that is worth asking is whether that is NULL.
 */
static struct error *check_text_against_number(struct filter *filter, bool is_order,
					       const struct filter_operand *text,
					       const struct filter_operand *other)
{
	if (!is_shown_as_text(text) || (!is_order && text->value->show.kind != SHOW_IPV6 &&
					other->kind == OPERAND_CONSTANT && !other->number->number))
		return NULL;
	return error_hint(
		error_new("'%s' is text, and cannot be compared with a number",
			  scope_text(filter->scope, text->span)),
		"put the other side in double quotes, or use :x64 to compare the pointer");
}

static struct error *compare_numbers(struct filter *filter, enum condition_kind kind,
				     struct filter_operand *left, struct filter_operand *right,
				     const struct expr **out)
{
	bool is_order = kind != CONDITION_EQUAL && kind != CONDITION_NOT_EQUAL;
	bool is_reversed = kind == CONDITION_GREATER || kind == CONDITION_GREATER_EQUAL;
	bool is_strict = kind == CONDITION_LESS || kind == CONDITION_GREATER;
	struct filter_operand *low = is_reversed ? right : left, *high = is_reversed ? left : right;
	struct filter_operand *fixed = right->kind == OPERAND_CONSTANT ? right : left;
	struct filter_operand *value = fixed == right ? left : right;

	TRY(operand_need_number(filter, left));
	TRY(operand_need_number(filter, right));
	TRY(check_text_against_number(filter, is_order, left, right));
	TRY(check_text_against_number(filter, is_order, right, left));
	if (fixed->kind == OPERAND_CONSTANT && value->kind != OPERAND_CONSTANT) {
		/* x < 0, or 0 <= x */
		bool tests_sign =
			is_order && fixed->number->number == 0 && is_strict == (fixed == high);

		TRY(scope_error_at(filter->scope,
				   fit_constant(filter, is_order, tests_sign, value, fixed),
				   value->span));
	}
	if (is_order)
		*out = order(filter->arena, is_strict ? EXPR_LESS : EXPR_LESS_EQUAL, low, high);
	else
		*out = expr_binary(filter->arena,
				   kind == CONDITION_EQUAL ? EXPR_EQUAL : EXPR_NOT_EQUAL, false,
				   left->number, right->number);
	return NULL;
}

/* In `*pos if pos != NULL`, only the variable can be meant. */
static struct error *unhide_pointer(struct filter *filter, const struct condition *side,
				    const struct condition *other, struct filter_operand *operand)
{
	if (!operand->hidden_variable || operand->is_pointer || other->kind != CONDITION_VALUE ||
	    !fetch_is_variable(other->value.fetch, "NULL"))
		return NULL;
	TRY(scope_error_at(filter->scope,
			   operand_read_value(filter, &side->value, &side->value.show, operand),
			   side->span));
	operand->span = side->span;
	return NULL;
}

static struct error *compile_comparison(struct filter *filter, const struct condition *condition,
					const struct expr **out)
{
	struct filter_operand left, right;

	TRY(read_operand(filter, condition->left, NULL, &left));
	TRY(read_operand(filter, condition->right, &left, &right));
	TRY(unhide_pointer(filter, condition->left, condition->right, &left));
	TRY(unhide_pointer(filter, condition->right, condition->left, &right));
	if (condition->kind == CONDITION_GLOB || left.kind == OPERAND_LITERAL ||
	    right.kind == OPERAND_LITERAL)
		return compare_text(filter, condition->kind, &left, &right, out);
	return compare_numbers(filter, condition->kind, &left, &right, out);
}

typedef VECTOR(const struct expr *) expr_vector;

/* Appends, in their order, the tests that a run of one operator, && or ||, joins. */
static struct error *compile_terms(struct filter *filter, const struct condition *condition,
				   enum condition_kind kind, expr_vector *terms)
{
	const struct expr *term;

	if (condition->kind == kind) {
		TRY(compile_terms(filter, condition->left, kind, terms));
		return compile_terms(filter, condition->right, kind, terms);
	}
	TRY(compile(filter, condition, &term));
	vector_push(filter->arena, terms, term);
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

/* Compiles a condition to an expression that gives 1 or 0, and never fails. */
static struct error *compile(struct filter *filter, const struct condition *condition,
			     const struct expr **out)
{
	struct arena *arena = filter->arena;
	const struct expr *zero = expr_constant(arena, 0);
	struct filter_operand operand;

	if (condition->kind == CONDITION_AND || condition->kind == CONDITION_OR) {
		const bool is_and = condition->kind == CONDITION_AND;
		expr_vector terms = {0};

		TRY(compile_terms(filter, condition, condition->kind, &terms));
		*out = join_terms(arena, is_and, terms.count > MOST_TERMS_BY_CHOICE, terms.items,
				  terms.count);
		return NULL;
	}
	if (condition->kind == CONDITION_VALUE || condition->kind == CONDITION_BIT_AND ||
	    condition->kind == CONDITION_NOT) {
		bool is_not = condition->kind == CONDITION_NOT;

		TRY(read_operand(filter, is_not ? condition->left : condition, NULL, &operand));
		TRY(operand_need_number(filter, &operand));
		*out = is_not ? expr_binary(arena, EXPR_EQUAL, false, operand.number, zero)
			      : operand.number;
	} else {
		TRY(scope_error_at(filter->scope, compile_comparison(filter, condition, out),
				   condition->span));
	}
	*out = expr_holds(arena, *out);
	return NULL;
}

struct error *resolve_filter(struct scope *scope, const string_vector *value_names,
			     const struct expr **out)
{
	struct filter filter = {scope, scope->arena, value_names};

	return compile(&filter, scope->spec->condition, out);
}
