/*
 * A function that can fail returns `struct error *`: NULL, or an error that the caller then owns.
 * A message says what is wrong, a span where, and hints what would work.
 */
#pragma once

#include "base/text.h"

/* The values are the program's exit statuses. */
enum error_kind {
	ERROR_FAILURE = 1, /* something cannot be resolved, attached or written */
	ERROR_USAGE = 2,   /* bad usage or syntax */
};

/* A range of bytes in a spec. */
struct span {
	uint32_t start, length;
};

struct error {
	enum error_kind kind;
	char *message;
	char *source; /* the spec that `span` points into, or NULL */
	struct span span;
	struct text hints; /* lines, each with its newline */
};

struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2) MUST_CHECK
	__attribute__((returns_nonnull));
struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2) MUST_CHECK
	__attribute__((returns_nonnull));
/* The message followed by the text of the errno `number`. */
struct error *error_system(int number, const char *format, ...) PRINTF_LIKE(2, 3) MUST_CHECK
	__attribute__((returns_nonnull));
void error_destroy(struct error *error);
/* Keeps the first of two that is not NULL, and destroys the other. */
struct error *error_first(struct error *first, struct error *second) MUST_CHECK;

/* These three give back their `error`, and let NULL through. */
struct error *error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "PREFIX: " before the message. */
struct error *error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Points at a part of a spec, unless the error already does. */
struct error *error_at(struct error *error, const char *source, struct span span);

/* The message, the spec with a caret line, and the hints, as the user sees them. */
void error_render(const struct error *error, struct text *out);
/* Prints the error, destroys it, and gives the exit status: 0 for NULL. */
int error_report(struct error *error);

static inline void cleanup_error(struct error *const *error)
{
	error_destroy(*error);
}

#define CLEANUP_ERROR __attribute__((cleanup(cleanup_error), unused))

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *error_ = (call);                                                     \
		if (error_)                                                                        \
			return error_;                                                             \
	} while (0)
