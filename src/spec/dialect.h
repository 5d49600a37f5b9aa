/* Lines that people bring from other tracers. No I/O: the resolver asks what exists. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* perf-tools' "p:FUNC VALUES" or "r:IMAGE:FUNC VALUES", where the point follows the first colon. */
struct short_line {
	char kind;          /* 'p' or 'r' */
	const char *image;  /* a module, a library or a path; or NULL */
	const char *place;  /* a function, or an offset in the image's file */
	const char *values; /* with the space before them */
};

/* False if the text does not have that shape. It may be an event line all the same. */
bool dialect_read_short_line(struct arena *arena, const char *text, struct short_line *out);
/* Whether the word that `text` starts with, after any space, can be a value but hardly a point. */
bool dialect_starts_with_value(const char *text);
/* The spec that an f or t line of dynamic_events means; NULL if the text has not that shape. */
const char *dialect_translate(struct arena *arena, const char *text);
/* The error for a kind of line that only another tracer takes; NULL if the text is none. */
struct error *dialect_refuse(const char *text) MUST_CHECK;
