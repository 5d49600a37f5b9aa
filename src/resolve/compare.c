#include "resolve/compare.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "plan/pattern.h"
#include "resolve/arithmetic.h"
#include "resolve/formatter.h"
#include "resolve/library_values.h"
#include "resolve/show_text.h"

static struct error *compare_address(struct scope *scope, struct operand *operand, const char *text,
				     const struct expr **out)
{
	bool is_ipv4 = operand->show.kind == SHOW_IPV4;
	struct arena *arena = scope->arena;
	const struct expr *address;
	uint64_t words[2] = {0};

	if (inet_pton(is_ipv4 ? AF_INET : AF_INET6, text, words) != 1)
		return error_new("\"%s\" is not an IPv%d address", text, is_ipv4 ? 4 : 6);
	if (is_ipv4) {
		TRY(operand_read_number(scope, operand));
		*out = expr_binary(arena, EXPR_EQUAL, false, operand->number,
				   expr_constant(arena, ntohl((uint32_t)words[0])));
		return NULL;
	}
	TRY(show_address(scope, &operand->object, &address));
	*out = expr_constant(arena, 1);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		*out = expr_binary(arena, EXPR_AND, false, *out,
				   expr_binary(arena, EXPR_EQUAL, false,
					       expr_load(arena, expr_offset(arena, address, 8 * i),
							 8, operand->object.space),
					       expr_constant(arena, words[i])));
	return NULL;
}

/* In "[::1]:80" the brackets are those of an address, where a glob would see a class. */
static const char *escape_addresses(struct arena *arena, const char *glob)
{
	CLEANUP_TEXT struct text escaped = {0};

	for (const char *c = glob; *c; c++) {
		if (*c == '\\' && c[1])
			text_add_char(&escaped, *c++);
		else if (*c == '[' && (c[strcspn(c, ":]")] == ':' || starts_with(c, "[*]")))
			text_add_char(&escaped, '\\');
		text_add_char(&escaped, *c);
	}
	return arena_strdup(arena, text_string(&escaped));
}

static struct error *match_variant(struct scope *scope, const struct object *object,
				   const struct variant_part *part, const char *name,
				   const struct expr **out)
{
	const bool is_optional = !part->variants.items->payload.name;
	const struct variant *variant = variant_named(part, name);

	if (is_optional && !equals(name, NO_VALUE_WORD))
		return error_hint(
			error_new("an optional can only be compared with \"" NO_VALUE_WORD "\""),
			"put * before it for its value");
	if (!is_optional && !variant)
		return no_such_variant(scope, object, part, name);
	*out = variant_test(scope->arena, object, part, variant ?: &part->variants.items[1]);
	return NULL;
}

static struct error *match_text(struct scope *scope, struct operand *operand, const char *text,
				bool is_glob, const struct expr **out)
{
	struct capture *capture = arena_alloc(scope->arena, 1, sizeof(*capture));
	const struct show *show = &operand->show;
	const struct object *object = &operand->object;

	TRY(operand_check_one_meaning(scope, operand, true));
	scope->untyped_symbol = operand->untyped_symbol;
	scope->caller_memory = operand->caller_memory;
	if (is_glob && is_endpoint_show(show->kind))
		text = escape_addresses(scope->arena, text);
	if (strlen(text) > PLAN_MAX_PATTERN)
		return error_new("text in a filter may have at most %d bytes", PLAN_MAX_PATTERN);
	if (object->kind == OBJECT_COMM && !pattern_fits_comm(text, is_glob))
		return error_hint(error_new("no task can be named \"%s\"", text),
				  "the kernel keeps only the first %d bytes of a name",
				  ABI_COMM_SIZE - 1);
	if (object->kind != OBJECT_DATA && show->kind != SHOW_DEFAULT && show->kind != SHOW_STRING)
		return error_new("text takes no :TYPE but string");
	TRY(operand_check_not_array(scope, operand));

	const struct variant_part part = variants_of(scope->arena, object->type);

	if (part.variants.count && !is_glob && show->kind == SHOW_DEFAULT)
		return match_variant(scope, object, &part, text, out);
	if (!is_glob && (show->kind == SHOW_IPV4 || show->kind == SHOW_IPV6))
		return compare_address(scope, operand, text, out);
	if ((show->kind == SHOW_SYMBOL || show->kind == SHOW_SYMSTR) &&
	    scope->site->image->kind != IMAGE_USER) {
		TRY(operand_read_number(scope, operand));
		*capture = (struct capture){.kind = CAPTURE_SYMBOL, .source = operand->number};
	} else if (object->kind != OBJECT_TEXT &&
		   (is_text_show(show->kind) ||
		    (show->kind == SHOW_DEFAULT && is_text_without_type(object)))) {
		TRY(text_capture(scope, show, *object, capture));
	} else {
		return error_hint(
			error_new("'%s' is not text, but %s", scope_text(scope, operand->span),
				  object->kind == OBJECT_TEXT ? "a constant"
							      : operand_type_name(scope, operand)),
			"%s",
			show->kind == SHOW_ENUM || show->kind == SHOW_FLAGS ||
					show->kind == SHOW_ERRNO ||
					object_type_kind(object) == TYPE_ENUM
				? "write a constant's name with no quotes"
				: "add :string, or :path for a file");
	}
	*out = (capture->source && capture->source->kind == EXPR_UNAVAILABLE) ||
			       (capture->length && capture->length->kind == EXPR_UNAVAILABLE)
		       ? expr_unavailable()
		       : arena_new(scope->arena, struct expr, .kind = EXPR_MATCH, .name = text,
				   .is_glob = is_glob, .capture = capture);
	return NULL;
}

static struct error *compare_text(struct scope *scope, enum operator_kind kind,
				  struct operand *left, struct operand *right,
				  const struct expr **out)
{
	bool is_swapped = left->object.kind == OBJECT_TEXT && kind != OPERATOR_GLOB;
	const struct operand *literal = is_swapped ? left : right;

	if (literal->object.kind != OBJECT_TEXT)
		return error_new("~ takes a pattern in double quotes on its right");
	if (kind != OPERATOR_EQUAL && kind != OPERATOR_NOT_EQUAL && kind != OPERATOR_GLOB)
		return error_new("text is compared with ==, != or ~");
	TRY(match_text(scope, is_swapped ? right : left, literal->object.text,
		       kind == OPERATOR_GLOB, out));
	if (kind == OPERATOR_NOT_EQUAL)
		*out = expr_binary(scope->arena, EXPR_XOR, false, *out,
				   expr_constant(scope->arena, 1));
	return NULL;
}

/* The number of the error that :errno shows. A result is an error only when it is negative. */
static const struct expr *shown_errno(struct arena *arena, const struct operand *value)
{
	const struct expr *zero = expr_constant(arena, 0);
	const struct expr *negated = expr_binary(arena, EXPR_SUBTRACT, false, zero, value->number);

	if (value->object.is_result)
		return negated;
	return expr_select(arena, expr_binary(arena, EXPR_LESS, true, value->number, zero), negated,
			   value->number);
}

/* Refuses a test of a sign that the value lacks, or may lack. */
static struct error *check_sign(struct scope *scope, bool is_negative, bool can_convert,
				const struct operand *value)
{
	const char *text = scope_text(scope, value->span);
	const char *bracket = value->object.is_computed && *text != '(' ? "(" : "";
	const char *whole =
		arena_printf(scope->arena, "%s%s%s", bracket, text, *bracket ? ")" : "");

	if (!is_negative || value->is_signed)
		return NULL;
	if (!value->is_typed)
		return error_hint(error_new("'%s' has no known type, so its sign is unknown", text),
				  "add one: %s:s32 for an int, %s:s64 for a long or a pointer",
				  whole, whole);
	if (can_convert)
		return NULL;
	return error_hint(error_new("'%s' is %s, and never negative", text,
				    value->is_pointer ? "a pointer" : "unsigned"),
			  "to read it as signed, write %s:s%" PRIu32, whole,
			  value->bits <= 32 ? 32 : 64);
}

/* Brings a constant to the width and sign of the value that it is compared with. */
static void fit_constant(struct arena *arena, bool is_order, const struct operand *value,
			 struct operand *fixed)
{
	const uint64_t number = fixed->number->number;

	fixed->is_signed &= (int64_t)number < 0;
	fixed->bits = !fixed->is_signed && (int64_t)number >= 0 ? 63 : 64;
	/* As in C, 0xffffffff equals an int of -1, and -1 an unsigned int of 0xffffffff. */
	if (!is_order && value->bits < 64 &&
	    (fixed->is_signed ? !value->is_signed : number >> value->bits == 0))
		fixed->number = expr_bits(arena, fixed->number, 0, value->bits, value->is_signed);
	fixed->is_signed &= !value->is_pointer;
}

/* `low` < `high`, or <=, as the numbers are, whatever their signs. */
static const struct expr *order(struct arena *arena, enum expr_kind kind, const struct operand *low,
				const struct operand *high)
{
	const struct operand *signed_one = low->is_signed ? low : high;
	const struct operand *other = low->is_signed ? high : low;

	if (!signed_one->is_signed || other->is_signed || other->bits < 64)
		return expr_binary(arena, kind, signed_one->is_signed, low->number, high->number);
	const struct expr *is_negative =
		expr_binary(arena, EXPR_LESS, true, signed_one->number, expr_constant(arena, 0));
	const struct expr *by_size = expr_binary(arena, kind, false, low->number, high->number);

	if (signed_one == low)
		return expr_binary(arena, EXPR_OR, false, is_negative, by_size);
	return expr_binary(arena, EXPR_LESS, false, is_negative, by_size);
}

/*
 * Refuses to compare text with a number other than 0. The number of a text is only where it lies,
 * and all that is worth asking is whether that is NULL.
 */
static struct error *check_text_against_number(struct scope *scope, bool is_order,
					       const struct operand *text,
					       const struct operand *other)
{
	if (!operand_is_shown_as_text(text) ||
	    (!is_order && text->show.kind != SHOW_IPV6 && other->object.is_constant &&
	     !other->number->number))
		return NULL;
	return error_hint(
		error_new("'%s' is text, and cannot be compared with a number",
			  scope_text(scope, text->span)),
		"put the other side in double quotes, or use :x64 to compare the pointer");
}

static bool is_plain(const struct operand *operand)
{
	return operand->object.is_constant || !operand->object.is_computed;
}

/*
 * C would make -1 the largest of all numbers beside an unsigned one, and "$retval < count" would
 * miss every error. So a filter's test of what it has only fetched goes by the numbers themselves.
 */
static struct error *compare_numbers(struct scope *scope, enum operator_kind kind,
				     struct operand *left, struct operand *right,
				     const struct expr **out)
{
	const bool is_order = kind != OPERATOR_EQUAL && kind != OPERATOR_NOT_EQUAL;
	const bool is_reversed = kind == OPERATOR_GREATER || kind == OPERATOR_GREATER_EQUAL;
	const bool is_strict = kind == OPERATOR_LESS || kind == OPERATOR_GREATER;
	const bool converts = !scope->in_filter || !is_plain(left) || !is_plain(right) ||
			      (left->object.is_constant && right->object.is_constant);
	struct operand *low = is_reversed ? right : left, *high = is_reversed ? left : right;
	struct operand *fixed = right->object.is_constant ? right : left;
	struct operand *value = fixed == right ? left : right;

	TRY(operand_read_number(scope, left));
	TRY(operand_read_number(scope, right));
	TRY(check_text_against_number(scope, is_order, left, right));
	TRY(check_text_against_number(scope, is_order, right, left));
	if (fixed->object.is_constant && !value->object.is_constant) {
		const bool is_negative = fixed->is_signed && (int64_t)fixed->number->number < 0;
		/* x < 0, or 0 <= x */
		const bool tests_sign =
			is_order && fixed->number->number == 0 && is_strict == (fixed == high);
		const bool can_convert = tests_sign ? !scope->in_filter
						    : converts || value->is_pointer ||
							      (!is_order && value->bits >= 32);

		TRY(scope_error_at(scope,
				   check_sign(scope, is_negative || tests_sign, can_convert, value),
				   value->span));
		if (fixed->object.is_errno_name && value->show.kind == SHOW_ERRNO && !is_order)
			value->number = shown_errno(scope->arena, value);
		if (!converts)
			fit_constant(scope->arena, is_order, value, fixed);
	}
	if (converts) {
		const struct type *common = convert_operands(scope->arena, left, right);

		left->is_signed = right->is_signed = common && common->is_signed;
	}
	if (is_order)
		*out = order(scope->arena, is_strict ? EXPR_LESS : EXPR_LESS_EQUAL, low, high);
	else
		*out = expr_binary(scope->arena,
				   kind == OPERATOR_EQUAL ? EXPR_EQUAL : EXPR_NOT_EQUAL, false,
				   left->number, right->number);
	return NULL;
}

struct error *scope_compare(struct scope *scope, enum operator_kind kind, struct operand *left,
			    struct operand *right, const struct expr **out)
{
	if (kind == OPERATOR_GLOB || left->object.kind == OBJECT_TEXT ||
	    right->object.kind == OBJECT_TEXT)
		return compare_text(scope, kind, left, right, out);
	return compare_numbers(scope, kind, left, right, out);
}
