#include "arch/sdt_argument.h"

#include "arch/architecture.h"

/* Reads the size before an operand: "-4@", "8f@". The oldest notes have none, and mean a word. */
static bool parse_size(struct sdt_parser *parser, struct sdt_argument *out)
{
	char *end;
	long size = strtol(parser->at, &end, 10);
	bool is_float = *end == 'f';

	*out = (struct sdt_argument){.size = WORD_SIZE};
	if (end == parser->at || end[is_float] != '@')
		return true;
	parser->at = end + is_float + 1;
	if (size < -2 * WORD_SIZE || size > 2 * WORD_SIZE)
		return false;
	out->size = (uint32_t)labs(size);
	out->is_signed = size < 0;
	out->is_float = is_float;
	return out->size && !(out->size & (out->size - 1));
}

struct error *sdt_argument_parse(struct arena *arena, const char *text,
				 const struct sdt_symbols *symbols, struct sdt_argument *out)
{
	struct sdt_parser parser = {.arena = arena, .symbols = symbols, .text = text, .at = text};

	if (!parse_size(&parser, out))
		return sdt_not_understood(&parser);
	if (out->size > WORD_SIZE) {
		out->size = WORD_SIZE;
		out->value = expr_unavailable();
		return NULL;
	}
	TRY(arch->parse_sdt_operand(&parser, out->size, &out->value));
	return *parser.at ? sdt_not_understood(&parser) : NULL;
}
