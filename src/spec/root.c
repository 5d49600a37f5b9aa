#include "spec/root.h"

#include <errno.h>

#include "base/errno_name.h"
#include "base/suggest.h"
#include "base/units.h"

const struct dollar_word dollar_words[] = {
	{"retval", FETCH_RETVAL},   {"stack", FETCH_STACK_POINTER},
	{"comm", FETCH_COMM},       {"COMM", FETCH_COMM},
	{"current", FETCH_CURRENT}, {"latency", FETCH_LATENCY},
	{"pid", FETCH_TASK},        {"tid", FETCH_TASK},
	{"ppid", FETCH_TASK},       {"uid", FETCH_TASK},
	{"gid", FETCH_TASK},        {"cpu", FETCH_TASK},
	{"cgroup", FETCH_TASK},     {"now", FETCH_TASK},
	{"old", FETCH_WRITTEN},     {"new", FETCH_WRITTEN},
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
	error_hint(error, "of the task: $comm $current $pid $tid $ppid $uid $gid $cgroup");
	return error_hint(error, "others: $retval $argN $stack $stackN $latency $cpu $now "
				 "$params $vars $old $new $start.NAME; a variable takes no $");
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
			fetch->name = known->kind == FETCH_TASK || known->kind == FETCH_WRITTEN
					      ? known->name
					      : NULL;
			return NULL;
		}
	}
	if (equals(word, "start")) {
		fetch->kind = FETCH_START;
		if (!parser_accept(parser, ".") || !is_name_start(parser_peek(parser)))
			return error_hint(parser_expected(parser, "'.' and a name after $start"),
					  "$start.NAME is a value of the spec that has the key()");
		fetch->name = parser_word(parser);
		return NULL;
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

struct error *parse_name(struct parser *parser, const char *what, struct fetch *fetch)
{
	uint32_t start = parser->at;

	if (!is_name_start(parser_peek(parser)) && !parser_at_global_name(parser))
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

/* The errno that the word after a minus is, or is a misspelling of; else NULL. */
static const char *errno_after_minus(const struct parser *parser)
{
	struct parser ahead = *parser;
	struct suggestion suggestion = {.wanted = parser_accept(&ahead, "-") ? parser_word(&ahead)
									     : ""};

	if (errno_number(suggestion.wanted))
		return suggestion.wanted;
	if (*suggestion.wanted != 'E' || strpbrk(suggestion.wanted, "_abcdefghijklmnopqrstuvwxyz"))
		return NULL;
	for (int number = 1; number <= MAX_ERRNO; number++)
		if (errno_name(number))
			suggestion_offer(&suggestion, errno_name(number));
	return suggestion.best;
}

static struct error *parse_errno(struct parser *parser, struct fetch *fetch)
{
	const char *meant = errno_after_minus(parser);
	const uint32_t start = parser->at++;
	const char *word = parser_word(parser);

	*fetch = (struct fetch){.kind = FETCH_NUMBER,
				.number = -(uint64_t)errno_number(word),
				.is_negative = true,
				.literal = LITERAL_INT};
	if (fetch->number)
		return NULL;

	struct error *error = parser_error(parser, parser_since(parser, start),
					   "'%s' is not the name of an errno", word);

	hint_suggestion(error, "-", meant);
	return error_hint(error, "for another constant of that name, write -(%s)", word);
}

bool parser_at_negative_number(const struct parser *parser)
{
	return is_digit(parser_rest(parser)[1]) || errno_after_minus(parser);
}

/* As in C, but a number with a minus is negative unless its suffix says otherwise. */
static enum literal_kind literal_kind(uint64_t size, bool may_be_unsigned, const char *suffix)
{
	const bool is_long = strpbrk(suffix, "lL");

	if (strpbrk(suffix, "uU"))
		return is_long || size > UINT32_MAX ? LITERAL_UNSIGNED_LONG : LITERAL_UNSIGNED;
	if (!is_long && size <= INT32_MAX)
		return LITERAL_INT;
	if (!is_long && size <= UINT32_MAX && may_be_unsigned)
		return LITERAL_UNSIGNED;
	return size <= INT64_MAX ? LITERAL_LONG : LITERAL_UNSIGNED_LONG;
}

/* `word`, which is at the cursor, ends in `suffix`. */
static struct error *parse_integer(struct parser *parser, const char *word, const char *suffix,
				   bool has_minus, struct fetch *fetch)
{
	const struct span span = {parser->at, (uint32_t)strlen(word)};
	char *end;

	errno = 0;
	fetch->number = strtoull(word, &end, 0);
	if (end != suffix)
		return error_hint(parser_error(parser, span, "'%s' is not a number", word),
				  "write 42, 0x2a or, in octal, 052");
	if (errno || (has_minus && fetch->number > UINT64_C(1) << 63))
		return parser_error(parser, span, "%s does not fit in 64 bits", word);
	fetch->literal = literal_kind(fetch->number, *word == '0' && !has_minus, suffix);
	if (has_minus && !strpbrk(suffix, "uU") && fetch->literal == LITERAL_UNSIGNED_LONG)
		fetch->literal = LITERAL_LONG;
	return NULL;
}

static struct error *parse_number_or_time(struct parser *parser, struct fetch *fetch)
{
	const bool has_minus = parser_accept(parser, "-");
	struct parser ahead = *parser;

	while (is_name_part(parser_peek(&ahead)) || parser_peek(&ahead) == '.')
		ahead.at++;
	const struct span span = parser_since(&ahead, parser->at);
	const char *word = parser_copy(parser, span), *suffix = word + strlen(word);

	while (is_one_of(suffix[-1], "uUlL"))
		suffix--;
	*fetch = (struct fetch){.kind = FETCH_NUMBER, .literal = LITERAL_LONG};
	if (word + strspn(word, "0123456789") == suffix || is_one_of(word[1], "xX"))
		TRY(parse_integer(parser, word, suffix, has_minus, fetch));
	else if (!word[strspn(word, "0123456789.")])
		return error_hint(parser_error(parser, span, "'%s' is not a whole number", word),
				  "%s",
				  strchr(word, '.') != strrchr(word, '.')
					  ? "an address is text, as in X:ipv4 == \"127.0.0.1\""
					  : "floats cannot be computed with; a time needs its "
					    "unit, as in 1.5ms");
	else
		TRY(error_at(duration_parse(word, &fetch->number), parser->text, span));
	parser->at = ahead.at;
	if (!has_minus)
		return NULL;
	fetch->is_negative =
		fetch->number && (fetch->literal == LITERAL_INT || fetch->literal == LITERAL_LONG);
	fetch->number =
		fetch->literal == LITERAL_UNSIGNED ? (uint32_t)-fetch->number : -fetch->number;
	return NULL;
}

/* "text", 'text', and 'c', which is a number. */
static struct error *parse_text(struct parser *parser, struct fetch *fetch)
{
	uint32_t start = parser->at;
	const char *text;

	if (parser_accept(parser, "'\\0'")) {
		*fetch = (struct fetch){.kind = FETCH_NUMBER, .literal = LITERAL_INT};
		return NULL;
	}
	TRY(parser_quoted(parser, &text));
	if (parser->text[start] == '\'' && strlen(text) == 1) {
		*fetch = (struct fetch){
			.kind = FETCH_NUMBER, .number = (uint8_t)*text, .literal = LITERAL_INT};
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
		return error_hint(error, "write \\8 for a constant, +8($arg1) for memory, and 'if' "
					 "before a filter");
	if (is_one_of(c, "\"'"))
		return error_hint(error, "constant text is written \\\"text\"");
	if (!parser_in_expression(parser) && is_one_of(c, "=!<>~"))
		return error_hint(error,
				  "write NAME=VALUE with no spaces, or 'if' before a filter");
	if (!parser_in_expression(parser) && is_one_of(c, "+/|^?"))
		return error_hint(error,
				  "a value with operators stands in parentheses: sum=(a + b)");
	if (!c || is_space(c) || is_one_of(c, ")-:.[=!<>~&"))
		return hint_quotes(error, "removes words such as $retval");
	return error_hint(error, "a value is a variable, $retval, $argN, %%REG, @SYMBOL or "
				 "+OFFSET(...)");
}

struct error *parse_root(struct parser *parser, struct fetch *fetch)
{
	const char *rest = parser_rest(parser);

	if (*rest == '$')
		return parse_dollar_word(parser, fetch);
	if (*rest == '%')
		return parse_register(parser, fetch);
	if (*rest == '@')
		return parse_global(parser, fetch);
	if (*rest == '\\')
		return parse_immediate(parser, fetch);
	if (is_name_start(*rest) || parser_at_global_name(parser))
		return parse_name(parser, "a variable", fetch);
	if (!parser_in_expression(parser))
		return missing_root(parser);
	if (is_one_of(*rest, "\"'"))
		return parse_text(parser, fetch);
	if (is_digit(rest[*rest == '-']))
		return parse_number_or_time(parser, fetch);
	return errno_after_minus(parser) ? parse_errno(parser, fetch) : missing_root(parser);
}
