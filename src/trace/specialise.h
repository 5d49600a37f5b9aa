/* Fills the gaps of the tracing program with instructions for its one job. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "trace/compile.h"

/* Takes what it has dealt with out of `settings->job`, and leaves the rest to the interpreter. */
struct error *specialise(struct bpf_program *program, const struct code *code,
			 struct settings *settings) MUST_CHECK;
