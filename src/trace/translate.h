/* The plain operations, as BPF instructions that do what bpf/interpreter.h would. */
#pragma once

#include "bpf/abi.h"
#include "trace/assembler.h"

/* The code finds the context in R6, and in R7 a `struct scratch` or a `struct screen`. */
struct translator {
	struct assembler assembler;
	const struct settings *settings;
	size_t cells;          /* their offset from R7 */
	size_t spare;          /* that of a word for a helper to write to */
	struct label filtered; /* where a rejected hit goes */
};

bool can_translate(const struct settings *settings, const struct op *op);
void translate_op(struct translator *translator, const struct op *op);

/* These two need a `struct screen`. The test must be of a word of the context. */
void translate_test(struct translator *translator, const struct quick_test *test);
/* Rejects the hit if the text of the OP_STRING `op` can be read, and does not start so. */
void translate_start_test(struct translator *translator, const struct op *op, const uint8_t *start,
			  size_t length);
