/* Matches the text at the end of the record against a pattern, in one pass. */
#pragma once

#include "loop.h"

struct matching {
	__u64 *states;
	const struct pattern *pattern;
	const __u8 *text;
};

STEP long match_byte(__u32 index, const struct matching *matching)
{
	const struct pattern *pattern = matching->pattern;
	__u64 *states = matching->states;
	__u64 position = index, carry = 0, alive = 0;

	PIN(position);
	if (position >= settings.item_room)
		return 1;

	const __u64 *steps = pattern->steps[matching->text[position]];

	for (__u64 i = 0; i < ABI_PATTERN_WORDS; i++) {
		__u64 old = states[i];

		states[i] = ((old << 1 | carry) & steps[i]) | (old & pattern->stars[i]);
		alive |= states[i];
		carry = old >> 63;
		if (pattern->last < 64 * (i + 1))
			break;
	}
	return !alive;
}

/* The seed has the pattern's index above the slot. */
INLINE long match_byte_seeded(__u32 index, __u64 seed)
{
	struct scratch *scratch = array_at(&slots, seed);
	const struct pattern *pattern = array_at(&patterns, seed >> 32);

	return !scratch || !pattern ||
	       match_byte(index, &(struct matching){scratch->states, pattern, next_bytes(scratch)});
}

DEFINE_LOOP(match_byte, 256)

/* `text` is a length with flags. Gives 1, 0, or a negated status if the rest could change that. */
SEPARATE long match_text(__u32 slot, __u32 pattern_index, __u64 text)
{
	struct scratch *scratch = array_at(&slots, slot);
	const struct pattern *pattern = array_at(&patterns, pattern_index);

	if (!scratch || !pattern)
		return -STATUS_UNAVAILABLE;

	struct matching matching = {scratch->states, pattern, next_bytes(scratch)};
	__u64 word = pattern->last / 64, bit = 1ULL << pattern->last % 64, alive = 0;

	for (__u64 i = 0; i < ABI_PATTERN_WORDS; i++)
		scratch->states[i] = i == 0;
	LOOP(text & TEXT_LENGTH, match_byte, &matching, (__u64)pattern_index << 32 | slot);
	PIN(word);
	if (word >= ABI_PATTERN_WORDS)
		return -STATUS_UNAVAILABLE;

	__u64 accepted = scratch->states[word] & bit;

	if (!(text & TEXT_CUT) || (accepted & pattern->stars[word]))
		return accepted != 0;
	for (__u64 i = 0; i < ABI_PATTERN_WORDS; i++)
		alive |= scratch->states[i];
	return alive ? -STATUS_UNAVAILABLE : 0;
}
