/* The plain operations, as BPF instructions that do what bpf/interpreter.h would. */
#pragma once

#include "bpf/abi.h"
#include "trace/assembler.h"

/*
 * What an fentry or fexit program reads with no helper. The verifier holds each such read against
 * the function's prototype, and may refuse it.
 */
enum reach {
	REACH_NOTHING,
	REACH_WORDS,   /* of the context */
	REACH_MEMBERS, /* and what those point to */
};

struct translator {
	struct assembler assembler;
	const struct settings *settings;
	enum reach reach, reached; /* how far it may go, and how far it has */
	uint32_t argument_words;
	enum bpf_register context;
	enum bpf_register memory; /* a `struct scratch`, if any operation emits */
	size_t cells;             /* their offset from `memory` */
	size_t spare;             /* that of some room for a helper to write to */
	bool has_items;           /* the record may hold something already */
	struct label filtered;    /* where a rejected hit goes */
};

bool can_translate(const struct settings *settings, const struct op *op);
void translate_op(struct translator *translator, const struct op *op);

/* The test must be of a word of the context. */
void translate_test(struct translator *translator, const struct quick_test *test);
/*
 * Rejects the hit if the text of the OP_STRING `op` can be read, and does not start so. The spare
 * room must hold `length` bytes, in whole words.
 */
void translate_start_test(struct translator *translator, const struct op *op, const uint8_t *start,
			  size_t length);
