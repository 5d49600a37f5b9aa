#include "spec/spec.h"

#include "spec/fetch.h"
#include "spec/parser.h"
#include "spec/point.h"

static struct error *parse_value(struct parser *parser, struct spec_value *value)
{
	uint32_t start = parser->at;
	struct parser ahead = *parser;

	if (is_name_start(parser_peek(parser))) {
		const char *name = parser_word(&ahead);

		if (parser_accept(&ahead, "=") && parser_peek(&ahead) != '=') {
			value->name = name;
			parser->at = ahead.at;
		}
	}
	if (parser_accept_word(parser, "$params") || parser_accept(parser, "$arg*"))
		value->kind = VALUE_PARAMS;
	else if (parser_accept_word(parser, "$vars"))
		value->kind = VALUE_VARS;
	else
		TRY(parse_typed_fetch(parser, value));
	value->span = parser_since(parser, start);
	char next = parser_peek(parser);
	bool has_ended = !next || is_space(next);

	if (value->kind != VALUE_FETCH && (value->name || !has_ended))
		return error_hint(
			parser_error(parser, value->span, "this stands for several values"),
			"write it alone, with no name, member or type");
	if (has_ended)
		return NULL;
	if (is_one_of(next, "+-*/%^?") || (is_one_of(next, "&|") && parser_rest(parser)[1] != next))
		return error_hint(parser_expected(parser, "a space after the value"),
				  "a value with operators stands in parentheses: sum=(a + b)");
	return error_hint(
		parser_expected(parser, "a space after the value"), "%s",
		is_one_of(next, "=!<>~&|")
			? "a filter starts with 'if', and a NAME= is one plain word"
			: "a value is [NAME=]fetch[:TYPE][@user]; spaces separate values");
}

/* key([EXPR, ...]) or after(EVENT[, EXPR, ...]) */
static struct error *parse_pairing(struct parser *parser, struct spec *spec)
{
	const uint32_t start = parser->at;
	const char *word = parser_word(parser);
	const bool is_end = equals(word, "after");
	struct spec_key *key = is_end ? &spec->ends : &spec->starts;

	if (key->span.length)
		return parser_error(parser, parser_since(parser, start), "a spec has one %s()",
				    word);
	parser_open(parser);
	if (is_end && !is_name_start(parser_peek(parser)))
		return parser_expected(parser, "the name of the start's event");
	/* A group or a tracepoint's system may come first. */
	while (is_end && (!spec->after || parser_accept(parser, ":")))
		spec->after = parser_word(parser);
	for (parser_skip_space(parser); parser_peek(parser) != ')';) {
		if ((is_end || key->parts.count) && !parser_accept(parser, ","))
			return parser_expected(parser, "',' or ')'");
		parser_skip_space(parser);
		TRY(parse_key_part(parser, vector_push(parser->arena, &key->parts, NULL)));
	}
	TRY(parser_close(parser, ")"));
	key->span = parser_since(parser, start);
	if (key->parts.count > SPEC_MAX_KEY)
		return parser_error(parser, key->span, "a key has at most %d parts", SPEC_MAX_KEY);
	return !parser_peek(parser) || is_space(parser_peek(parser))
		       ? NULL
		       : parser_expected(parser, "a space after the key");
}

static struct error *parse_values(struct parser *parser, struct spec *spec)
{
	for (parser_skip_space(parser); parser_peek(parser); parser_skip_space(parser)) {
		struct spec_value value = {0};

		if (!starts_with(parser_rest(parser), "if=") &&
		    !starts_with(parser_rest(parser), "if::") && parser_accept_word(parser, "if"))
			return parse_filter(parser, &spec->filter);
		if (starts_with(parser_rest(parser), "key(") ||
		    starts_with(parser_rest(parser), "after(")) {
			TRY(parse_pairing(parser, spec));
			continue;
		}
		if (spec->values.count && is_one_of(parser_peek(parser), "-*%&") &&
		    is_space(parser_rest(parser)[1]))
			return error_hint(
				parser_error(parser, (struct span){parser->at, 1},
					     "a space has ended the value before this operator"),
				"a value with operators stands in parentheses: sum=(a + b)");
		TRY(parse_value(parser, &value));
		if (spec->values.count == SPEC_MAX_VALUES)
			return error_hint(
				parser_error(parser, value.span,
					     "the spec has more values than the limit of %d",
					     SPEC_MAX_VALUES),
				"split it into several specs");
		vector_push(parser->arena, &spec->values, value);
	}
	return NULL;
}

/* Takes the text up to `end` as the name of an event or a group. */
static struct error *take_label(struct parser *parser, uint32_t end, bool is_group,
				const char **out)
{
	struct span span = span_between(parser->at, end);
	const char *name = parser_copy(parser, span);
	bool is_good = *name && !is_digit(*name) && *name != '-';

	for (const char *c = name; *c; c++)
		is_good &= isalnum((unsigned char)*c) || *c == '_' || (is_group && *c == '-');
	parser->at = end;
	*out = name;
	if (is_good)
		return NULL;
	return error_hint(parser_error(parser, span, "'%s' cannot name %s", name,
				       is_group ? "a group" : "an event"),
			  "use letters, digits and _, and no digit first");
}

/* [GROUP:]EVENT= */
static struct error *parse_event(struct parser *parser, struct spec *spec)
{
	const char *rest = parser_rest(parser);
	uint32_t length = (uint32_t)strcspn(rest, "=;@+%\\\"'([<{ \t\r\n"),
		 end = parser->at + length;
	const char *colon = memchr(rest, ':', length);

	if (rest[length] != '=' || memmem(rest, length, "::", 2))
		return NULL;
	if (colon) {
		TRY(take_label(parser, (uint32_t)(colon - parser->text), true, &spec->group));
		parser->at++;
	}
	TRY(take_label(parser, end, false, &spec->event));
	parser->at++;
	return NULL;
}

/* p|r[MAXACTIVE][:[GROUP/][EVENT]] */
static struct error *parse_kernel_event(struct parser *parser, struct spec *spec)
{
	unsigned long long max_active = 0;

	parser->at++;
	if (is_digit(parser_peek(parser)))
		max_active = strtoull(parser_word(parser), NULL, 10);
	spec->max_active = (uint32_t)SMALLER(max_active, UINT32_MAX);
	if (!parser_accept(parser, ":"))
		return NULL;
	uint32_t end = parser->at + (uint32_t)strcspn(parser_rest(parser), " \t\r\n");
	uint32_t slash = parser->at + (uint32_t)strcspn(parser_rest(parser), "/.");

	if (slash < end) {
		TRY(take_label(parser, slash, true, &spec->group));
		if (++parser->at == end)
			return NULL;
	}
	return take_label(parser, end, false, &spec->event);
}

/* Parses the text in one grammar, and puts its readings before those that `*out` has. */
static struct error *add_readings(struct parser parser, bool is_kernel_syntax,
				  const struct spec **out)
{
	struct spec spec = {.text = parser.text, .is_kernel_syntax = is_kernel_syntax};
	struct point_readings readings;

	if (is_kernel_syntax) {
		bool is_return = parser_peek(&parser) == 'r';

		TRY(parse_kernel_event(&parser, &spec));
		parser_skip_space(&parser);
		TRY(parse_place(&parser, is_return, &readings));
	} else {
		TRY(parse_event(&parser, &spec));
		TRY(parse_point(&parser, &readings));
	}
	TRY(parse_values(&parser, &spec));
	while (readings.count) {
		spec.point = readings.points[--readings.count];
		spec.alternative = *out;
		*out = arena_copy(parser.arena, &spec, sizeof(spec));
	}
	return NULL;
}

/* Parses a text that both grammars may take. If neither does, the kernel's gives the error. */
static struct error *add_both_readings(struct parser parser, bool kernel_first,
				       const struct spec **out)
{
	struct error *kernel_error = kernel_first ? NULL : add_readings(parser, true, out);

	error_destroy(add_readings(parser, false, out));
	if (kernel_first)
		kernel_error = add_readings(parser, true, out);
	if (!*out)
		return kernel_error;
	error_destroy(kernel_error);
	return NULL;
}

struct error *spec_too_many_slots(const char *text)
{
	const char *head = strchr(text, 'r');
	struct span span = {(uint32_t)(head - text), 1 + (uint32_t)strspn(head + 1, "0123456789")};

	return error_at(error_usage("a return probe has at most %d slots", SPEC_MAX_ACTIVE), text,
			span);
}

/* Parses a text that starts with "r" and a number that is too large for MAXACTIVE. */
static struct error *add_overfull_readings(struct parser parser, const struct spec **out)
{
	const struct spec *overfull = NULL;
	struct error *error = add_readings(parser, false, out);

	error_destroy(add_readings(parser, true, &overfull));
	if (error && overfull) {
		error_destroy(error);
		return spec_too_many_slots(parser.text);
	}
	if (error)
		return error;
	struct spec *first = arena_copy(parser.arena, *out, sizeof(*first));

	first->overfull = overfull;
	*out = first;
	return NULL;
}

struct error *spec_parse(struct arena *arena, const char *text, const struct spec **out)
{
	struct parser parser = {.arena = arena, .text = arena_strdup(arena, text)};

	*out = NULL;
	TRY(parser_check_text(&parser));
	parser_skip_space(&parser);
	const char *head = parser_rest(&parser);

	if (!*head)
		return error_hint(error_usage("the spec is empty"),
				  "name a function and the values to show, as in 'vfs_read count'");
	if (starts_with(head, "-:"))
		return error_hint(parser_error(&parser, (struct span){parser.at, 2},
					       "there is no probe to delete"),
				  "probes last only as long as varsnoop runs");
	size_t digits = *head == 'r' ? strspn(head + 1, "0123456789") : 0;
	const char *next = head + 1 + digits;
	bool has_event = *next == ':' && !is_digit(next[1]) && next[1] != ':' &&
			 next[strcspn(next, "= \t\r\n")] != '=';

	if (!is_one_of(*head, "pr") || !(has_event || is_space(*next)))
		return add_readings(parser, false, out);
	/*
	 * Modules have names such as r8169, but none is called p or r, and no function has a group.
	 */
	size_t word = strcspn(next, " \t\r\n");
	bool has_group = has_event && memchr(next, '/', word) &&
			 strcspn(next + 1, ":@;\\\" \t\r\n") == word - 1;

	if (digits && strtoull(head + 1, NULL, 10) > SPEC_MAX_ACTIVE)
		return has_group ? spec_too_many_slots(parser.text)
				 : add_overfull_readings(parser, out);
	if (has_group || (has_event && !digits))
		return add_readings(parser, true, out);
	return add_both_readings(parser, !has_event, out);
}

struct error *key_parse(struct arena *arena, const char *text, struct spec_value *out)
{
	struct parser parser = {.arena = arena, .text = text};
	const struct fetch *fetch = NULL;

	TRY(parser_check_text(&parser));
	TRY(parse_filter(&parser, &fetch));
	*out = value_of_fetch(fetch);
	return NULL;
}
