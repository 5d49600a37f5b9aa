#include "spec/fetch.h"

#include "spec/cast.h"
#include "spec/operators.h"
#include "spec/root.h"
#include "spec/show.h"

static struct error *parse_expression(struct parser *parser, const struct fetch **out);
static struct error *parse_operand(struct parser *parser, const struct fetch **out);
static struct error *parse_fetch(struct parser *parser, const struct fetch **out);

/* Stores a node that began at `start`. */
static struct error *finish(struct parser *parser, uint32_t start, struct fetch *fetch,
			    const struct fetch **out)
{
	uint32_t steps = 0;

	fetch->span = parser_since(parser, start);
	if (!fetch->name_span.length)
		fetch->name_span = fetch->span;
	for (const struct fetch *step = fetch; step && step->kind != FETCH_BINARY;
	     step = step->operand)
		steps += step->kind != FETCH_TYPED;
	if (steps > SPEC_MAX_DEPTH)
		return parser_error(parser, fetch->span,
				    "the value takes more steps than the limit of %d",
				    SPEC_MAX_DEPTH);
	*out = arena_copy(parser->arena, fetch, sizeof(*fetch));
	return NULL;
}

/* Takes an opening bracket and an expression, up to `closing`, which is in quotes. */
static struct error *parse_up_to(struct parser *parser, const char *closing,
				 const struct fetch **out)
{
	const uint32_t choices = parser->choices;

	parser->choices = 0;
	parser_open(parser);
	TRY(parse_expression(parser, out));
	parser_skip_space(parser);
	if (parser_peek(parser) != closing[1])
		return parser_missing_operator(parser, closing);
	parser->choices = choices;

	struct fetch *bracketed = arena_copy(parser->arena, *out, sizeof(*bracketed));

	bracketed->is_bracketed = true;
	*out = bracketed;
	return NULL;
}

static struct error *parse_bracketed(struct parser *parser, const struct fetch **out)
{
	const bool is_round = parser_peek(parser) == '(';

	TRY(parse_up_to(parser, is_round ? "')'" : "']'", out));
	return parser_close(parser, is_round ? ")" : "]");
}

/* An index or a length nests without passing parse_fetch() on its way in. */
static struct error *parse_nested(struct parser *parser, const struct fetch **out)
{
	TRY(parser_descend(parser));
	TRY(parse_bracketed(parser, out));
	parser->depth--;
	return NULL;
}

static struct error *parse_length(struct parser *parser, struct show *show)
{
	TRY(parse_nested(parser, &show->length));
	if (show->length->kind == FETCH_NUMBER && (int64_t)show->length->number <= 0)
		return parser_error(parser, show->length->span, "a length is 1 or more");
	return NULL;
}

static struct error *parse_count(struct parser *parser, struct show *show)
{
	const struct fetch *count = NULL;

	show->is_open = parser_accept(parser, "[]");
	if (show->is_open)
		return NULL;
	TRY(parse_nested(parser, &count));
	if (count->kind != FETCH_NUMBER)
		show->computed_count = count;
	else if (count->number && count->number <= SPEC_MAX_COUNT)
		show->count = (uint32_t)count->number;
	else
		return parser_error(parser, count->span,
				    "an array has at least 1 element, and fewer than %d",
				    SPEC_MAX_COUNT + 1);
	return NULL;
}

static struct error *parse_family(struct parser *parser, struct show *show)
{
	parser_open(parser);
	if (!is_name_start(parser_peek(parser)))
		return error_hint(parser_expected(parser, "a prefix or the name of an enum"),
				  "write enum(SIG) or flags(O_)");
	show->family = parser_scoped_word(parser);
	if (equals(show->family, "enum") && is_space(parser_peek(parser))) {
		parser_skip_space(parser);
		show->family =
			is_name_start(parser_peek(parser)) ? parser_scoped_word(parser) : "enum";
	}
	return parser_close(parser, ")");
}

static struct error *parse_show(struct parser *parser, struct show *show)
{
	const uint32_t start = ++parser->at;

	TRY(parse_type_name(parser, show));

	const enum show_kind kind = show->kind;
	const bool has_argument = parser_peek(parser) == '(';

	if (has_argument && (kind == SHOW_ENUM || kind == SHOW_FLAGS))
		TRY(parse_family(parser, show));
	if (has_argument && (kind == SHOW_BYTES || kind == SHOW_STRING || kind == SHOW_USTRING ||
			     kind == SHOW_SOCKADDR))
		TRY(parse_length(parser, show));
	else if (kind == SHOW_BYTES)
		return error_hint(
			parser_error(parser, parser_since(parser, start), "hex needs a length"),
			"write hex(16) or hex(len) for bytes, or x for a number");
	else if (parser_peek(parser) == '[' && kind == SHOW_RAW)
		return error_hint(parser_error(parser, parser_since(parser, start),
					       "there are no arrays of raw"),
				  "name each element, as in p[0]:raw p[1]:raw");
	else if (parser_peek(parser) == '[')
		TRY(parse_count(parser, show));
	show->span = parser_since(parser, start);
	show->text = parser_copy(parser, show->span);
	return NULL;
}

/* +OFFSET(fetch), -OFFSET(fetch), +uOFFSET(fetch) */
static struct error *parse_memory(struct parser *parser, struct fetch *fetch)
{
	bool is_negative = parser->text[parser->at++] == '-';

	fetch->kind = FETCH_MEMORY;
	fetch->is_user = parser_accept(parser, "u");
	TRY(error_hint(parser_signed(parser, "an offset", &fetch->number),
		       "memory is read with +OFFSET(fetch), as in +8($arg1)"));
	if (is_negative)
		fetch->number = -fetch->number;
	if (parser_peek(parser) != '(')
		return error_hint(parser_expected(parser, "'(' after the offset"),
				  "write +8($arg1) for memory, or \\8 for a constant");
	return parse_bracketed(parser, &fetch->operand);
}

static struct error *parse_container(struct parser *parser, struct fetch *fetch)
{
	fetch->kind = FETCH_CAST;
	TRY(parse_up_to(parser, "','", &fetch->operand));
	parser->at++;
	TRY(parse_c_type(parser, &fetch->cast));
	return fetch->cast.member ? parser_close(parser, ")")
				  : parser_expected(parser, "',' and a member");
}

static struct error *parse_cast(struct parser *parser, struct c_type *type)
{
	parser_open(parser);
	TRY(parse_c_type(parser, type));
	return parser_close(parser, ")");
}

/* Takes the name of a function of the language, if its bracket follows. */
static bool accept_function(struct parser *parser, const char *name)
{
	return starts_with(parser_rest(parser), name) && parser_rest(parser)[strlen(name)] == '(' &&
	       parser_accept(parser, name);
}

/* Takes what steps can follow. */
static struct error *parse_primary(struct parser *parser, const struct fetch **out)
{
	const uint32_t start = parser->at;
	struct fetch fetch = {0};

	if (parser_peek(parser) == '(')
		return parse_bracketed(parser, out);
	if (accept_function(parser, "this_cpu_ptr"))
		fetch.kind = FETCH_THIS_CPU_PTR;
	else if (accept_function(parser, "this_cpu_read"))
		fetch.kind = FETCH_THIS_CPU_READ;
	if (parser->at != start)
		TRY(parse_bracketed(parser, &fetch.operand));
	else if (accept_function(parser, "container_of"))
		TRY(error_hint(parse_container(parser, &fetch),
			       "write container_of(pointer, struct NAME, member)"));
	else if (is_one_of(parser_peek(parser), "+-") && parser_at_memory(parser))
		TRY(parse_memory(parser, &fetch));
	else
		TRY(parse_root(parser, &fetch));
	return finish(parser, start, &fetch, out);
}

static struct error *parse_step(struct parser *parser, struct fetch *step)
{
	if (parser_peek(parser) == '[') {
		step->kind = FETCH_INDEX;
		return parse_nested(parser, &step->right);
	}
	step->kind = parser_peek(parser) == '.' ? FETCH_DOT : FETCH_ARROW;
	parser->at += step->kind == FETCH_DOT ? 1 : 2;
	if (parser_in_expression(parser))
		parser_skip_space(parser);
	return parse_name(parser, "a member's name", step);
}

/* ->MEMBER, .MEMBER and [INDEX], any number of times. */
static struct error *parse_steps(struct parser *parser, uint32_t start, const struct fetch **out)
{
	for (;;) {
		struct parser ahead = *parser;
		struct fetch step = {.operand = *out};

		if (parser_in_expression(parser))
			parser_skip_space(&ahead);
		if (!starts_with(parser_rest(&ahead), "->") &&
		    !is_one_of(parser_peek(&ahead), ".["))
			break;
		parser->at = ahead.at;
		TRY(parse_step(parser, &step));
		TRY(finish(parser, start, &step, out));
	}
	const char *rest = parser_rest(parser);

	if (*rest == '-' && (!rest[1] || (is_space(rest[1]) && !parser_in_expression(parser))))
		return hint_quotes(
			parser_error(parser, (struct span){parser->at, 1}, "the value ends in '-'"),
			"takes the > of -> as a redirection to a file");
	return NULL;
}

/* Takes an operator that stands before a number; false if there is none. */
static bool accept_unary(struct parser *parser, enum operator_kind *kind)
{
	const char *rest = parser_rest(parser);

	if (!parser_in_expression(parser) || starts_with(rest, "!=") || starts_with(rest, "->") ||
	    (is_one_of(*rest, "+-") && parser_at_memory(parser)) ||
	    (*rest == '-' && parser_at_negative_number(parser)))
		return false;
	for (enum operator_kind tried = OPERATOR_NOT; tried < OPERATOR_MULTIPLY; tried++) {
		if (parser_accept(parser, operator_rows[tried].name)) {
			*kind = tried;
			return true;
		}
	}
	return false;
}

static bool accept_sizeof(struct parser *parser)
{
	return accept_function(parser, "sizeof") ||
	       (parser_in_expression(parser) && parser_accept(parser, "sizeof "));
}

/* In sizeof(name), only the resolver can tell a type from a variable. */
static struct error *parse_sizeof(struct parser *parser, struct fetch *fetch)
{
	fetch->kind = FETCH_SIZEOF;
	parser_skip_space(parser);
	if (parser_peek(parser) != '(')
		return parse_fetch(parser, &fetch->operand);
	if (parser_at_sure_type(parser))
		return parse_cast(parser, &fetch->cast);

	const uint32_t start = parser->at;

	TRY(parse_bracketed(parser, &fetch->operand));
	return parse_steps(parser, start, &fetch->operand);
}

static struct error *parse_prefixed(struct parser *parser, struct fetch *fetch)
{
	if (parser_peek(parser) == '(') {
		fetch->kind = FETCH_CAST;
		TRY(parse_cast(parser, &fetch->cast));
	} else {
		fetch->kind =
			parser->text[parser->at++] == '*' ? FETCH_DEREFERENCE : FETCH_ADDRESS_OF;
	}
	if (fetch->kind == FETCH_CAST || parser_in_expression(parser))
		parser_skip_space(parser);
	return parse_fetch(parser, &fetch->operand);
}

/* A :TYPE goes with all of "*p" or "(int)x", but with only the x of "-x" or "!x". */
static struct error *parse_fetch(struct parser *parser, const struct fetch **out)
{
	const uint32_t start = parser->at;
	const char c = parser_peek(parser);
	struct fetch fetch = {.kind = FETCH_UNARY};

	TRY(parser_descend(parser));
	if (accept_unary(parser, &fetch.operation)) {
		parser_skip_space(parser);
		TRY(parse_operand(parser, &fetch.operand));
	} else if (accept_sizeof(parser)) {
		TRY(parse_sizeof(parser, &fetch));
	} else if (is_one_of(c, "*&") || (c == '(' && parser_at_cast(parser))) {
		TRY(parse_prefixed(parser, &fetch));
	} else {
		TRY(parse_primary(parser, out));
		parser->depth--;
		return parse_steps(parser, start, out);
	}
	parser->depth--;
	return finish(parser, start, &fetch, out);
}

/* fetch[:TYPE][@user] */
static struct error *parse_operand(struct parser *parser, const struct fetch **out)
{
	const uint32_t start = parser->at;
	struct fetch typed = {.kind = FETCH_TYPED};

	TRY(parse_fetch(parser, out));

	const uint32_t end = parser->at;

	typed.operand = *out;
	typed.is_user = parser_accept_word(parser, "@user");
	if (parser_at_type(parser))
		TRY(parse_show(parser, &typed.show));
	typed.is_user = typed.is_user || parser_accept_word(parser, "@user");
	return parser->at == end ? NULL : finish(parser, start, &typed, out);
}

/* Takes operands joined by operators that bind at least as tightly as `level`. */
static struct error *parse_binary(struct parser *parser, enum precedence level,
				  const struct fetch **out)
{
	bool has_compared = false;

	parser_skip_space(parser);
	const uint32_t start = parser->at;

	TRY(parse_operand(parser, out));
	for (;;) {
		struct parser ahead = *parser;

		parser_skip_space(&ahead);

		const enum operator_kind kind = parser_binary_operator(&ahead);
		struct fetch fetch = {.kind = FETCH_BINARY, .operation = kind, .operand = *out};

		if (kind == OPERATORS || operator_rows[kind].precedence < level)
			return NULL;
		parser->at = ahead.at + (uint32_t)strlen(operator_rows[kind].name);
		TRY(parse_binary(parser, operator_rows[kind].precedence + 1, &fetch.right));
		if (++parser->terms >= SPEC_MAX_TERMS)
			return parser_error(parser, fetch.right->span,
					    "the expression has more terms than the limit of %d",
					    SPEC_MAX_TERMS);
		TRY(finish(parser, start, &fetch, out));
		if (has_compared && operator_compares(kind))
			return error_hint(
				parser_error(parser, (*out)->span, "comparisons do not chain"),
				"write A < B && B < C, or (A < B) == C");
		has_compared = operator_compares(kind);
	}
}

static struct error *parse_expression(struct parser *parser, const struct fetch **out)
{
	struct fetch choice = {.kind = FETCH_CHOICE};

	parser_skip_space(parser);
	const uint32_t start = parser->at;

	TRY(parse_binary(parser, PRECEDENCE_OR, out));

	struct parser ahead = *parser;

	parser_skip_space(&ahead);
	if (!parser_accept(&ahead, "?"))
		return NULL;
	*parser = ahead;
	choice.operand = *out;
	TRY(parser_descend(parser));
	parser_skip_space(parser);
	parser->choices++;
	if (parser_peek(parser) != ':' || parser_at_global_name(parser))
		TRY(parse_expression(parser, &choice.right));
	parser->choices--;
	parser_skip_space(parser);
	if (!parser_accept(parser, ":"))
		return parser_missing_operator(parser, "':'");
	TRY(parse_expression(parser, &choice.otherwise));
	parser->depth--;
	return finish(parser, start, &choice, out);
}

struct error *parse_typed_fetch(struct parser *parser, struct spec_value *value)
{
	const uint32_t start = parser->at;
	const char *name = value->name;
	const struct fetch *fetch = NULL;

	parser->terms = 0;
	TRY(parse_operand(parser, &fetch));
	*value = value_of_fetch(fetch);
	value->name = name;
	value->span = parser_since(parser, start);
	return NULL;
}

struct error *parse_filter(struct parser *parser, const struct fetch **out)
{
	parser->in_filter = true;
	parser->terms = 0;
	TRY(parse_expression(parser, out));
	parser_skip_space(parser);
	return parser_peek(parser) ? parser_missing_operator(parser, "the end of the filter")
				   : NULL;
}

struct error *parse_key_part(struct parser *parser, const struct fetch **out)
{
	parser->terms = 0;
	TRY(parse_expression(parser, out));
	parser_skip_space(parser);
	return is_one_of(parser_peek(parser), ",)") ? NULL
						    : parser_missing_operator(parser, "',' or ')'");
}
