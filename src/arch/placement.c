#include "arch/placement.h"

const struct expr *layout_use_word(struct arena *arena, struct call_layout *layout, uint64_t word)
{
	layout->is_sequential &= word == layout->words;
	layout->words = LARGER(layout->words, (uint32_t)word + 1);
	return expr_leaf(arena, EXPR_ARGUMENT, word);
}

struct location location_of_words(struct arena *arena, uint64_t size, bool is_address,
				  const struct expr *const words[MAX_REGISTER_WORDS])
{
	struct location location = {.kind = LOCATION_PIECES};

	if (!words[0] && !words[1])
		return (struct location){.kind = LOCATION_NONE};
	if (size <= WORD_SIZE)
		return (struct location){.kind = is_address ? LOCATION_MEMORY : LOCATION_VALUE,
					 .expr = words[0]};
	for (uint64_t i = 0; i < MAX_REGISTER_WORDS; i++) {
		struct piece piece = {
			.first_bit = i * WORD_BITS,
			.bits = SMALLER(size * 8 - i * WORD_BITS, WORD_BITS),
			.location = {.kind = LOCATION_VALUE, .expr = words[i]},
		};

		if (words[i])
			vector_push(arena, &location.pieces, piece);
	}
	return location;
}
