/* The parts of a USDT operand that every assembler writes alike. */
#pragma once

#include "base/error.h"
#include "expr/expr.h"

struct sdt_symbols {
	/* The run-time address of a symbol, or NULL if it is unknown or ambiguous. */
	const struct expr *(*address)(void *context, const char *name);
	void *context;
};

struct sdt_parser {
	struct arena *arena;
	const struct sdt_symbols *symbols;
	const char *text, *at;
	bool has_symbol;
};

struct error *sdt_not_understood(const struct sdt_parser *parser);
/* Skips spaces, and takes the character if it is next. */
bool sdt_accept(struct sdt_parser *parser, char c);
const char *sdt_take_word(struct sdt_parser *parser);
/* A number, or the address of a symbol. */
struct error *sdt_parse_term(struct sdt_parser *parser, const struct expr **out) MUST_CHECK;
/* Terms, added and subtracted; 0 if a bracket comes first. */
struct error *sdt_parse_sum(struct sdt_parser *parser, const struct expr **out) MUST_CHECK;
