/* Writes the instructions for the gaps of the tracing program, and puts them there. */
#pragma once

#include "trace/compile.h"
#include "trace/screened.h"
#include "trace/translate.h"

/* Set the first four members and leave the rest zero. */
struct gaps {
	enum reach reach;
	uint32_t argument_words;
	struct screened *screened; /* gets its map if there turns out to be a screen */
	int screened_map;          /* -1 until then */

	struct translator screen, lead;
};

/*
 * Only a load with one job gets anything but empty gaps. What they deal with is taken out of
 * `settings->job`, and the rest is left to the interpreter.
 */
struct error *gaps_write(struct gaps *gaps, const struct code *code, struct settings *settings)
	MUST_CHECK;
/* For a program that libbpf has joined with its functions. False if it lacks a gap. */
bool gaps_fill(const struct gaps *gaps, struct bpf_insn *program, size_t length);
void gaps_deinit(struct gaps *gaps);
