/*
 * Shows a value, or a part of one, that has no parts itself. Every function that shows something
 * gives back the flags that it earned. Text carries them in place, as "(fault)" or "..."; JSON has
 * null or the part that was read, and names them in the remarks.
 */
#pragma once

#include "base/errno_name.h"
#include "output/address.h"
#include "output/digits.h"
#include "output/remarks.h"
#include "output/style.h"

struct value_printer {
	enum syntax syntax;
	bool color;
	struct address_printer addresses;
	struct error_text {
		int64_t result;
		const char *name;
		struct text text;
	} last_error;           /* the last result that was an error, as it was shown */
	struct remarks remarks; /* in JSON they gather here until the caller takes them */
};

/* One value of one hit, on its way out. */
struct value_writer {
	struct text *out;
	struct value_printer *printer;
	const struct hit *hit;
	const struct plan_value *value;
};

unsigned add_leaf(const struct value_writer *writer, const struct plan_format *format);
unsigned add_string(const struct value_writer *writer, const struct datum *datum);
unsigned add_failure(const struct value_writer *writer, enum datum_status status);
unsigned add_cut_mark(const struct value_writer *writer);
/* Bare in text, and a string in JSON. */
void add_word(const struct value_writer *writer, const char *word);
/* Adds nothing to JSON. */
void add_text_mark(const struct value_writer *writer, const char *before, const char *word,
		   const char *after);
/* Fills the printer's `last_error`. */
void make_error_text(struct value_printer *printer, int64_t result);

static inline bool in_json(const struct value_writer *writer)
{
	return writer->printer->syntax == SYNTAX_JSON;
}

/* Around what is a bare word in text and a string in JSON. */
static inline void add_json_quote(const struct value_writer *writer)
{
	if (in_json(writer))
		text_add_char(writer->out, '"');
}

static inline int64_t sign_extend(uint64_t number, uint32_t bits)
{
	return (int64_t)(number << (64 - bits)) >> (64 - bits);
}

/* The name of the error that a result from -4095 to -1 stands for, or NULL. */
static inline const char *failure_name(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO ? errno_name((int)-result) : NULL;
}

static inline bool is_result(const struct value_writer *writer, const struct plan_format *format,
			     enum result_kind kind)
{
	return writer->value->result == kind && format == &writer->value->format;
}

static inline void remark_errno(const struct value_writer *writer, const char *name)
{
	if (in_json(writer))
		writer->printer->remarks.errno_name = name;
}

static inline void add_signed_number(const struct value_writer *writer,
				     const struct plan_format *format, int64_t number)
{
	const struct error_text *error = &writer->printer->last_error;

	if (number >= 0 || !is_result(writer, format, RESULT_NUMBER)) {
		add_signed(writer->out, number);
		return;
	}
	if (error->result != number)
		make_error_text(writer->printer, number);
	text_add_text(writer->out, &error->text);
	if (error->name)
		remark_errno(writer, error->name);
}

static inline void add_hex_number(const struct value_writer *writer,
				  const struct plan_format *format, uint64_t number)
{
	const char *failure =
		is_result(writer, format, RESULT_POINTER) ? failure_name((int64_t)number) : NULL;

	if (failure) {
		add_text_mark(writer, "-", failure, "");
		remark_errno(writer, failure);
		if (!in_json(writer))
			return;
	}
	add_json_quote(writer);
	add_hex(writer->out, number);
	add_json_quote(writer);
}
