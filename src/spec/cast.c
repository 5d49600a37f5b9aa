#include "spec/cast.h"

static bool is_among(const char *word, const char *const *words)
{
	while (*words && !equals(*words, word))
		words++;
	return *words;
}

static bool is_tag(const char *word)
{
	return is_among(word, (const char *const[]){"struct", "union", "enum", "class", NULL});
}

static bool is_dropped_qualifier(const char *word)
{
	return is_among(word, (const char *const[]){"volatile", "restrict", "__restrict", "__user",
						    "__rcu", "__iomem", "__force", NULL});
}

static bool looks_like_type(const char *word)
{
	static const char *const types[] = {
		"char", "short", "int",  "long", "signed", "unsigned", "bool", "void",
		"u8",   "u16",   "u32",  "u64",  "s8",     "s16",      "s32",  "s64",
		"be16", "be32",  "be64", "le16", "le32",   "le64",     NULL,
	};

	return is_among(word + strspn(word, "_"), types) || ends_with(word, "_t");
}

/* A Go type's name starts with its package's path. Only the "*)" after it tells it from a value. */
static const char *take_go_type(struct parser *parser)
{
	struct parser ahead = *parser;

	while (is_name_part(parser_peek(&ahead)) || is_one_of(parser_peek(&ahead), "./-"))
		ahead.at++;

	const uint32_t start = parser->at, end = ahead.at;

	parser_skip_space(&ahead);
	if (!memchr(parser_rest(parser), '.', end - start) || !parser_accept(&ahead, "*)"))
		return NULL;
	parser->at = end;
	return parser_copy(parser, parser_since(parser, start));
}

/* Takes a word and the space after it. */
static const char *take_type_word(struct parser *parser)
{
	const char *word = take_go_type(parser) ?: parser_scoped_word(parser);

	parser_skip_space(parser);
	return word;
}

/* Takes what follows a type's first word. False unless that is more words, stars or a member. */
static bool take_rest_of_type(struct parser *parser)
{
	const uint32_t start = parser->at;
	bool has_star = false;

	for (char c; (c = parser_peek(parser)) == '*' || is_name_start(c);) {
		has_star |= parser_accept(parser, "*");

		const char *word = take_type_word(parser);

		if (has_star && *word && !equals(word, "const") && !is_dropped_qualifier(word))
			return false;
	}
	if (parser_accept(parser, ",")) {
		while (is_name_part(parser_peek(parser)) || is_one_of(parser_peek(parser), ". \t"))
			parser->at++;
	}
	return parser->at != start;
}

bool parser_at_sure_type(const struct parser *parser)
{
	struct parser ahead = *parser;

	parser_open(&ahead);
	if (!is_name_start(parser_peek(&ahead)))
		return false;
	const char *word = take_type_word(&ahead);

	if (equals(word, "sizeof") || (is_tag(word) && is_name_start(parser_peek(&ahead))))
		return is_tag(word);
	return take_rest_of_type(&ahead) && parser_peek(&ahead) == ')';
}

/* After "(name)" in an expression, these characters may start an operand or be an operator. */
static bool starts_operand(const struct parser *parser)
{
	const char *next = parser_rest(parser);

	if (is_one_of(*next, "+-"))
		return parser_at_memory(parser);
	if (*next == '~' || (*next == '&' && parser->in_filter))
		return false;
	return next[1] && !is_space(next[1]) && !is_digit(next[1]) && next[1] != '(';
}

bool parser_at_cast(const struct parser *parser)
{
	struct parser ahead = *parser;

	if (parser_at_sure_type(parser))
		return true;
	parser_open(&ahead);
	if (!is_name_start(parser_peek(&ahead)))
		return false;
	const char *word = take_type_word(&ahead);

	if (!parser_accept(&ahead, ")"))
		return false;
	if (looks_like_type(word) || parser_in_expression(parser))
		parser_skip_space(&ahead);
	const char *next = parser_rest(&ahead);

	if (starts_with(next, "&&") || starts_with(next, "->") || starts_with(next, "@user") ||
	    starts_with(next, "!="))
		return false;
	if (is_one_of(*next, "&*+-%~"))
		return looks_like_type(word) || !parser_in_expression(parser) ||
		       starts_operand(&ahead);
	return is_name_part(*next) || is_one_of(*next, "$@\\(!\"'");
}

static struct error *parse_member(struct parser *parser, struct c_type *type)
{
	parser_skip_space(parser);
	uint32_t start = parser->at;

	do {
		if (!is_name_start(parser_peek(parser)))
			return parser_expected(parser, "a member's name");
		parser_word(parser);
	} while (parser_accept(parser, "."));
	type->member = parser_copy(parser, parser_since(parser, start));
	return NULL;
}

struct error *parse_c_type(struct parser *parser, struct c_type *type)
{
	CLEANUP_TEXT struct text name = {0};

	parser_skip_space(parser);
	uint32_t start = parser->at, end = start;

	for (char c; (c = parser_peek(parser)) == '*' || is_name_start(c);) {
		struct parser before = *parser;
		const char *word = take_type_word(parser);

		if (c == '*') {
			type->pointers++;
			parser->at++;
		} else if (equals(word, "const")) {
			type->is_const |= !type->pointers;
		} else if (is_tag(word) && !type->tag && !name.length && !type->pointers) {
			type->tag = equals(word, "class") ? "struct" : word;
		} else if (!is_dropped_qualifier(word)) {
			if (type->pointers || is_tag(word) || (type->tag && name.length))
				return parser_expected(&before, "')' after the type");
			text_printf(&name, "%s%s", name.length ? " " : "", word);
		}
		end = before.at + (uint32_t)LARGER(strlen(word), 1);
		parser_skip_space(parser);
	}
	type->span = span_between(start, end);
	if (!name.length)
		return parser_error(parser, type->span, "the cast names no type");
	if (type->pointers > SPEC_MAX_DEPTH)
		return parser_error(parser, type->span, "the type has more than %d stars",
				    SPEC_MAX_DEPTH);
	type->name = arena_strdup(parser->arena, text_string(&name));
	return parser_accept(parser, ",") ? parse_member(parser, type) : NULL;
}
