/* The specs in the text of a --file. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum {
	SPEC_FILE_MAX_BYTES = 16 << 20,
	SPEC_FILE_MAX_SPECS = 65536,
};

struct spec_line {
	const char *text; /* without its comment and the space around it */
	uint32_t number;  /* from 1 */
};

typedef VECTOR(struct spec_line) spec_line_vector;

/* Appends the file's specs, unparsed. A file with none is an error. `name` is for errors. */
struct error *spec_file_split(struct arena *arena, const char *name, const char *bytes,
			      size_t length, spec_line_vector *lines) MUST_CHECK;
