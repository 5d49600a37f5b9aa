#include "spec/fetch.h"

#include "base/errno_name.h"
#include "base/suggest.h"
#include "base/units.h"
#include "spec/cast.h"

const struct dollar_word dollar_words[] = {
	{"retval", FETCH_RETVAL}, {"stack", FETCH_STACK_POINTER}, {"comm", FETCH_COMM},
	{"COMM", FETCH_COMM},     {"current", FETCH_CURRENT},     {"latency", FETCH_LATENCY},
	{NULL, FETCH_VARIABLE},
};

static struct error *unknown_dollar_word(const struct parser *parser, const char *word,
					 struct span span)
{
	static const char *const others[] = {"arg1", "params", "vars"};
	struct suggestion suggestion = {.wanted = word};

	if (equals(word, "params") || equals(word, "vars"))
		return error_hint(parser_error(parser, span, "$%s stands for several values", word),
				  "write it alone, or name one variable");
	for (const struct dollar_word *known = dollar_words; known->name; known++)
		suggestion_offer(&suggestion, known->name);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		suggestion_offer(&suggestion, others[i]);
	if (starts_with(word, "ret"))
		suggestion.best = "retval";
	struct error *error = parser_error(parser, span, "unknown word '$%s'", word);

	hint_suggestion(error, "$", suggestion.best);
	if (equals(word, "pid") || equals(word, "tid") || equals(word, "uid") ||
	    equals(word, "cpu"))
		error_hint(error, "to choose whose events to see, use -p, -t, -u or -C");
	return error_hint(error, "known: $retval $argN $stack $stackN $comm $current $latency "
				 "$params $vars; a variable takes no $");
}

static bool is_numbered(const char *word, const char *stem, uint64_t *number)
{
	char *end;

	if (!starts_with(word, stem) || !is_digit(word[strlen(stem)]))
		return false;
	*number = strtoull(word + strlen(stem), &end, 10);
	return !*end;
}

static struct error *parse_dollar_word(struct parser *parser, struct fetch *fetch)
{
	uint32_t start = parser->at++;
	const char *word = parser_word(parser);
	struct span span = parser_since(parser, start);

	for (const struct dollar_word *known = dollar_words; known->name; known++) {
		if (equals(known->name, word)) {
			fetch->kind = known->kind;
			return NULL;
		}
	}
	if (is_numbered(word, "arg", &fetch->number))
		fetch->kind = FETCH_ARGUMENT;
	else if (is_numbered(word, "stack", &fetch->number))
		fetch->kind = FETCH_STACK_WORD;
	else
		return unknown_dollar_word(parser, word, span);
	if (fetch->kind == FETCH_ARGUMENT && fetch->number == 0)
		return error_hint(parser_error(parser, span, "arguments count from 1"),
				  "the first is $arg1");
	if (fetch->number > SPEC_MAX_WORD)
		return parser_error(parser, span, "the number in $%s is above the limit of %d",
				    word, SPEC_MAX_WORD);
	return NULL;
}

static struct error *parse_name(struct parser *parser, const char *what, struct fetch *fetch)
{
	uint32_t start = parser->at;

	if (!is_name_start(parser_peek(parser)))
		return parser_expected(parser, what);
	fetch->name = parser_scoped_word(parser);
	fetch->name_span = parser_since(parser, start);
	return NULL;
}

static struct error *parse_register(struct parser *parser, struct fetch *fetch)
{
	parser->at++;
	fetch->kind = FETCH_REGISTER;
	TRY(parse_name(parser, "a register's name", fetch));
	char *name = arena_strdup(parser->arena, fetch->name);

	if (equals(name, "return"))
		return error_hint(
			parser_error(parser, fetch->name_span, "%%return belongs to the function"),
			"write FUNC%%return with no space, and $retval for the result");
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	fetch->name = name;
	return NULL;
}

/* Compilers number static symbols, as in "count.0" and "x.llvm.12". No member is a number. */
static void take_symbol_suffix(struct parser *parser, struct fetch *fetch)
{
	const char *text = parser->text;

	for (uint32_t at = parser->at; text[at] == '.' && is_name_part(text[at + 1]);) {
		bool is_number = is_digit(text[++at]);

		while (is_name_part(text[at]))
			at++;
		if (is_number)
			parser->at = at;
	}
	fetch->name_span = parser_since(parser, fetch->name_span.start);
	fetch->name = parser_copy(parser, fetch->name_span);
}

/* @ADDRESS, @+OFFSET, @SYMBOL[+-OFFSET] */
static struct error *parse_global(struct parser *parser, struct fetch *fetch)
{
	uint32_t start = ++parser->at;

	if (is_digit(parser_peek(parser)) || parser_peek(parser) == '+') {
		fetch->kind = parser_accept(parser, "+") ? FETCH_FILE_OFFSET : FETCH_ADDRESS;
		return parser_number(parser, "an offset in the file", &fetch->number);
	}
	fetch->kind = FETCH_SYMBOL;
	if (parser_peek(parser) == '"') {
		TRY(parser_quoted(parser, &fetch->name));
		fetch->name_span = parser_since(parser, start);
	} else {
		TRY(parse_name(parser, "a symbol or an address after '@'", fetch));
		take_symbol_suffix(parser, fetch);
	}
	if (is_one_of(parser_peek(parser), "+-") && is_digit(parser_rest(parser)[1]))
		return parser_signed(parser, "an offset", &fetch->number);
	return NULL;
}

static struct error *parse_number(struct parser *parser, struct fetch *fetch)
{
	bool has_minus = parser_peek(parser) == '-';

	fetch->kind = FETCH_NUMBER;
	TRY(parser_signed(parser, "a number or \"text\"", &fetch->number));
	fetch->is_negative = has_minus && fetch->number;
	return NULL;
}

/* \NUMBER and \"TEXT". As in the kernel, that text has no escapes. */
static struct error *parse_immediate(struct parser *parser, struct fetch *fetch)
{
	uint32_t start = parser->at++;

	if (!parser_accept(parser, "\""))
		return parse_number(parser, fetch);
	fetch->kind = FETCH_TEXT;
	fetch->name_span = (struct span){parser->at, (uint32_t)strcspn(parser_rest(parser), "\"")};
	fetch->name = parser_copy(parser, fetch->name_span);
	parser->at += fetch->name_span.length;
	if (!parser_accept(parser, "\""))
		return parser_error(parser, parser_since(parser, start),
				    "the text has no closing \"");
	return NULL;
}

static bool at_memory(const struct parser *parser)
{
	const char *next = parser_rest(parser) + 1;

	if (!parser->in_filter)
		return is_name_part(*next) || is_one_of(*next, "-(");
	while (is_name_part(*next) || *next == '-')
		next++;
	return *next == '(';
}

/* +OFFSET(fetch), -OFFSET(fetch), +uOFFSET(fetch) */
static struct error *parse_memory(struct parser *parser, struct fetch *fetch)
{
	bool is_negative = parser->text[parser->at++] == '-';

	fetch->kind = FETCH_MEMORY;
	fetch->is_user = parser_accept(parser, "u");
	TRY(error_hint(parser_signed(parser, "an offset", &fetch->number),
		       "memory is read with +OFFSET(fetch), as in +8(%%di)"));
	if (is_negative)
		fetch->number = -fetch->number;
	if (parser_peek(parser) != '(')
		return error_hint(parser_expected(parser, "'(' after the offset"),
				  "write +8(%%di) for memory, or \\8 for a constant");
	parser_open(parser);
	TRY(parse_fetch(parser, &fetch->operand));
	return parser_close(parser, ")");
}

static struct error *parse_errno(struct parser *parser, struct fetch *fetch)
{
	uint32_t start = parser->at++;
	struct suggestion suggestion = {.wanted = parser_word(parser)};
	int number = errno_number(suggestion.wanted);

	fetch->kind = FETCH_NUMBER;
	fetch->number = -(uint64_t)number;
	fetch->is_negative = true;
	if (number)
		return NULL;
	for (number = 1; number <= MAX_ERRNO; number++)
		if (errno_name(number))
			suggestion_offer(&suggestion, errno_name(number));
	struct error *error = parser_error(parser, parser_since(parser, start),
					   "'%s' is not the name of an errno", suggestion.wanted);

	hint_suggestion(error, "-", suggestion.best);
	return error_hint(error, "a minus goes before a number, or a name such as ENOENT");
}

static struct error *parse_number_or_time(struct parser *parser, struct fetch *fetch)
{
	struct parser ahead = *parser;
	bool has_minus = parser_accept(&ahead, "-");

	parser_accept(&ahead, "+");
	uint32_t start = ahead.at;

	while (is_name_part(parser_peek(&ahead)) || parser_peek(&ahead) == '.')
		ahead.at++;
	struct span span = parser_since(&ahead, start);
	const char *word = parser_copy(parser, span);

	if (!word[strspn(word, "0123456789")] || is_one_of(word[1], "xX"))
		return parse_number(parser, fetch);
	TRY(error_at(duration_parse(word, &fetch->number), parser->text, span));
	parser->at = ahead.at;
	fetch->kind = FETCH_NUMBER;
	fetch->is_negative = has_minus && fetch->number;
	if (has_minus)
		fetch->number = -fetch->number;
	return NULL;
}

/* "text", 'text', and 'c', which is a number. */
static struct error *parse_text(struct parser *parser, struct fetch *fetch)
{
	uint32_t start = parser->at;
	const char *text;

	if (parser_accept(parser, "'\\0'")) {
		fetch->kind = FETCH_NUMBER;
		return NULL;
	}
	TRY(parser_quoted(parser, &text));
	if (parser->text[start] == '\'' && strlen(text) == 1) {
		fetch->kind = FETCH_NUMBER;
		fetch->number = (uint8_t)*text;
		return NULL;
	}
	fetch->kind = FETCH_TEXT;
	fetch->name = text;
	fetch->name_span = parser_since(parser, start);
	return NULL;
}

static struct error *missing_root(const struct parser *parser)
{
	struct error *error = parser_expected(parser, "a value");
	char c = parser_peek(parser);

	if (is_digit(c))
		return error_hint(error, "write \\8 for a constant, +8(%%di) for memory, and 'if' "
					 "before a filter");
	if (is_one_of(c, "\"'"))
		return error_hint(error, "constant text is written \\\"text\"");
	if (!parser->in_filter && !parser->brackets && is_one_of(c, "=!<>~"))
		return error_hint(error,
				  "write NAME=VALUE with no spaces, or 'if' before a filter");
	if (!c || is_space(c) || is_one_of(c, ")-:.[=!<>~&"))
		return hint_quotes(error, "removes words such as $retval");
	return error_hint(error, "a value is a variable, $retval, $argN, %%REG, @SYMBOL or "
				 "+OFFSET(...)");
}

/* Takes a fetch that needs no other before it. */
static struct error *parse_root(struct parser *parser, struct fetch *fetch)
{
	const char *rest = parser_rest(parser);
	bool has_sign = is_one_of(*rest, "+-");

	if (*rest == '$')
		return parse_dollar_word(parser, fetch);
	if (*rest == '%')
		return parse_register(parser, fetch);
	if (*rest == '@')
		return parse_global(parser, fetch);
	if (*rest == '\\')
		return parse_immediate(parser, fetch);
	if (is_name_start(*rest))
		return parse_name(parser, "a variable", fetch);
	if (has_sign && at_memory(parser))
		return parse_memory(parser, fetch);
	if (!parser->in_filter)
		return missing_root(parser);
	if (is_one_of(*rest, "\"'"))
		return parse_text(parser, fetch);
	if (is_digit(rest[has_sign]))
		return parse_number_or_time(parser, fetch);
	if (*rest == '-' && is_name_start(rest[1]))
		return parse_errno(parser, fetch);
	return missing_root(parser);
}

/* Stores a node that began at `start`. */
static struct error *finish(struct parser *parser, uint32_t start, struct fetch *fetch,
			    const struct fetch **out)
{
	uint32_t steps = 0;

	fetch->span = parser_since(parser, start);
	if (!fetch->name_span.length)
		fetch->name_span = fetch->span;
	for (const struct fetch *step = fetch; step; step = step->operand)
		steps++;
	if (steps > SPEC_MAX_DEPTH)
		return parser_error(parser, fetch->span,
				    "the value takes more steps than the limit of %d",
				    SPEC_MAX_DEPTH);
	*out = arena_copy(parser->arena, fetch, sizeof(*fetch));
	return NULL;
}

static bool space_is_free(const struct parser *parser)
{
	return parser->in_filter || parser->brackets;
}

static struct error *parse_step(struct parser *parser, struct fetch *step)
{
	if (parser_peek(parser) == '[') {
		step->kind = FETCH_INDEX;
		parser_open(parser);
		TRY(parser_signed(parser, "a constant index", &step->number));
		return parser_close(parser, "]");
	}
	step->kind = parser_peek(parser) == '.' ? FETCH_DOT : FETCH_ARROW;
	parser->at += step->kind == FETCH_DOT ? 1 : 2;
	if (space_is_free(parser))
		parser_skip_space(parser);
	return parse_name(parser, "a member's name", step);
}

/* ->MEMBER, .MEMBER and [INDEX], any number of times. */
static struct error *parse_steps(struct parser *parser, uint32_t start, const struct fetch **out)
{
	for (;;) {
		struct parser ahead = *parser;
		struct fetch step = {.operand = *out};

		if (space_is_free(parser))
			parser_skip_space(&ahead);
		if (!starts_with(parser_rest(&ahead), "->") &&
		    !is_one_of(parser_peek(&ahead), ".["))
			break;
		parser->at = ahead.at;
		TRY(parse_step(parser, &step));
		TRY(finish(parser, start, &step, out));
	}
	const char *rest = parser_rest(parser);

	if (*rest == '-' && (!rest[1] || is_space(rest[1])))
		return hint_quotes(
			parser_error(parser, (struct span){parser->at, 1}, "the value ends in '-'"),
			"takes the > of -> as a redirection to a file");
	return NULL;
}

static struct error *parse_prefixed(struct parser *parser, const struct fetch **out)
{
	uint32_t start = parser->at;
	struct fetch fetch = {0};

	if (parser_peek(parser) == '(') {
		fetch.kind = FETCH_CAST;
		TRY(parse_cast(parser, &fetch.cast));
	} else {
		fetch.kind =
			parser->text[parser->at++] == '*' ? FETCH_DEREFERENCE : FETCH_ADDRESS_OF;
	}
	if (fetch.kind == FETCH_CAST || space_is_free(parser))
		parser_skip_space(parser);
	TRY(parse_fetch(parser, &fetch.operand));
	return finish(parser, start, &fetch, out);
}

struct error *parse_fetch(struct parser *parser, const struct fetch **out)
{
	uint32_t start = parser->at;
	char c = parser_peek(parser);

	TRY(parser_descend(parser));
	if (is_one_of(c, "*&") || (c == '(' && parser_at_cast(parser))) {
		TRY(parse_prefixed(parser, out));
	} else if (c == '(') {
		parser_open(parser);
		TRY(parse_fetch(parser, out));
		TRY(parser_close(parser, ")"));
	} else {
		struct fetch root = {0};

		TRY(parse_root(parser, &root));
		TRY(finish(parser, start, &root, out));
	}
	parser->depth--;
	return parse_steps(parser, start, out);
}
