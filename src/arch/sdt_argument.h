/* A USDT argument, which is a size and an operand in the assembler's syntax: "-4@-20(%rbp)". */
#pragma once

#include "arch/sdt_parser.h"

struct sdt_argument {
	/*
	 * The argument is the low `size` bytes of this; the bits above them are arbitrary.
	 * EXPR_UNAVAILABLE for one in a vector register or in thread-local storage.
	 */
	const struct expr *value;
	uint32_t size;
	bool is_signed, is_float;
};

/* An operand that is not understood, or whose symbol is not found, is an error. */
struct error *sdt_argument_parse(struct arena *arena, const char *text,
				 const struct sdt_symbols *symbols, struct sdt_argument *out)
	MUST_CHECK;
