/* What one instruction changes, so that a value known after it can be read before it. */
#pragma once

#include "expr/location.h"

/* Whether `code` starts with a move, a jump or simple arithmetic: no call, trap or the like. */
bool instruction_is_plain(const uint8_t *code, size_t size);
/*
 * `after` holds once the instruction that `code` starts with has run. Gives the same object as it
 * can be read while the instruction is about to run, or LOCATION_NONE.
 */
struct location location_before_instruction(struct arena *arena, const struct location *after,
					    const uint8_t *code, size_t size);
