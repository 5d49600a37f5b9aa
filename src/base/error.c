#include "base/error.h"

#include "base/log.h"
#include "base/memory.h"

/* How much of a long spec is shown on each side of the fault. */
enum {
	CONTEXT_BYTES = 100
};

PRINTF_LIKE(3, 0)
static struct error *error_create(enum error_kind kind, const char *cause, const char *format,
				  va_list arguments)
{
	struct error *error = xcalloc(1, sizeof(*error));
	CLEANUP_TEXT struct text message = {0};

	text_vprintf(&message, format, arguments);
	if (cause)
		text_printf(&message, ": %s", cause);
	error->kind = kind;
	error->message = xstrdup(text_string(&message));
	return error;
}

struct error *error_new(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = error_create(ERROR_FAILURE, NULL, format, arguments);

	va_end(arguments);
	return error;
}

struct error *error_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = error_create(ERROR_USAGE, NULL, format, arguments);

	va_end(arguments);
	return error;
}

struct error *error_system(int number, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = error_create(ERROR_FAILURE, strerror(number), format, arguments);

	va_end(arguments);
	return error;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->source);
	text_deinit(&error->hints);
	free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	CLEANUP_TEXT struct text hint = {0};
	va_list arguments;

	if (!error)
		return NULL;
	va_start(arguments, format);
	text_vprintf(&hint, format, arguments);
	va_end(arguments);
	text_add(&error->hints, "  ");
	text_add_printable(&error->hints, hint.data, hint.length);
	text_add_char(&error->hints, '\n');
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	CLEANUP_TEXT struct text message = {0};
	va_list arguments;

	if (!error)
		return NULL;
	va_start(arguments, format);
	text_vprintf(&message, format, arguments);
	va_end(arguments);
	text_printf(&message, ": %s", error->message);
	free(error->message);
	error->message = xstrdup(text_string(&message));
	return error;
}

struct error *error_at(struct error *error, const char *source, struct span span)
{
	if (error && source && !error->source) {
		error->source = xstrdup(source);
		error->span = span;
	}
	return error;
}

/* Appends a part of a spec and gives the columns that it takes. */
static size_t add_source(struct text *out, const char *source, size_t start, size_t end)
{
	size_t before = out->length, columns = 0;

	while (start < end) {
		const char *tab = memchr(source + start, '\t', end - start);
		size_t stop = tab ? (size_t)(tab - source) : end;

		text_add_printable(out, source + start, stop - start);
		if (tab)
			text_add_char(out, ' ');
		start = stop + 1;
	}
	for (size_t i = before; i < out->length; i++)
		columns += (out->data[i] & 0xc0) != 0x80;
	return columns;
}

static void render_caret(const struct error *error, struct text *out)
{
	size_t length = strlen(error->source);
	size_t start = SMALLER(error->span.start, length);
	size_t end = SMALLER(start + SMALLER(error->span.length, CONTEXT_BYTES), length);
	size_t first = start > CONTEXT_BYTES ? start - CONTEXT_BYTES : 0;
	size_t last = SMALLER(end + CONTEXT_BYTES, length);
	const char *margin = first ? "  ..." : "  ";

	text_add(out, margin);
	size_t indent = strlen(margin) + add_source(out, error->source, first, start);
	size_t width = add_source(out, error->source, start, end);

	add_source(out, error->source, end, last);
	text_printf(out, "%s\n%*s^", last < length ? "..." : "", (int)indent, "");
	for (size_t i = 1; i < width; i++)
		text_add_char(out, '~');
	text_add_char(out, '\n');
}

void error_render(const struct error *error, struct text *out)
{
	text_add(out, "varsnoop: ");
	text_add_printable(out, error->message, strlen(error->message));
	text_add_char(out, '\n');
	if (error->source)
		render_caret(error, out);
	if (error->hints.length)
		text_add_bytes(out, error->hints.data, error->hints.length);
}

int error_report(struct error *error)
{
	CLEANUP_TEXT struct text text = {0};

	if (!error)
		return 0;
	int status = (int)error->kind;

	error_render(error, &text);
	log_write(&text);
	error_destroy(error);
	return status;
}
