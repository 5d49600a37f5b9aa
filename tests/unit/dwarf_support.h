/* What the tests of src/dwarf share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "dwarf/debug_info.h"

#define DWARF_FIXTURES BUILD_DIR "/dwarf"

struct debugged {
	const char *path;
	struct binary *binary;
	struct debug_info *info;
	struct arena arena;
};

/* Fails the test with the error's message. */
void dwarf_must(struct error *error);
void debugged_open(struct debugged *file, const char *path);
void debugged_close(struct debugged *file);
/* Calls `check` on each build of a fixture, of which there must be at least `least`. */
void for_each_build(const char *program, size_t least, void (*check)(struct debugged *file));
function_vector debugged_functions(struct debugged *file, const char *name);
/* The one function of that name. */
const struct function *debugged_function(struct debugged *file, const char *name);
