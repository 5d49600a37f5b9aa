/* Makes one program of a return's and its entry probe's, for a link that runs it at both. */
#pragma once

#include "codegen/splice.h"

/*
 * Both are whole programs. `is_return` is the BTF ID of bpf_session_is_return(), which the result
 * asks before it runs one of them.
 */
struct joined_program session_join(struct arena *arena, const struct joined_program *at_entry,
				   const struct joined_program *at_return, uint32_t is_return);
