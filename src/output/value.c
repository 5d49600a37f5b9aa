#include "output/value.h"

#include "output/compound.h"
#include "output/datum.h"
#include "output/notation.h"

void value_printer_init(struct value_printer *printer, const struct output_style *style,
			struct symbolizer *symbolizer)
{
	enum syntax syntax = style_syntax(style);

	*printer = (struct value_printer){
		.syntax = syntax,
		.color = style->color,
		.addresses = {.symbolizer = symbolizer, .syntax = syntax},
	};
}

void value_printer_deinit(struct value_printer *printer)
{
	address_printer_deinit(&printer->addresses);
	remarks_deinit(&printer->remarks);
	text_deinit(&printer->last_error.text);
}

static bool is_uncertain(const struct hit *hit, const struct plan_value *value)
{
	const struct plan_format *format = &value->format;

	if (value->doubt)
		return format->kind != FORMAT_UNAVAILABLE;
	return value->may_be_pointer && format->kind == FORMAT_STRING &&
	       !has_failed(&hit->data[format->capture]) &&
	       reads_as_address(hit->data[format->capture].bytes,
				hit->data[format->capture].length);
}

void add_value(struct text *out, struct value_printer *printer, const struct hit *hit,
	       const struct plan_value *value)
{
	const struct value_writer writer = {out, printer, hit, value};
	const struct plan_format *format = &value->format;
	unsigned flags = has_parts(format) ? add_part(&writer, &(struct part){.format = format})
					   : add_leaf(&writer, format);

	if (is_uncertain(hit, value)) {
		add_text_mark(&writer, "(", "uncertain", ")");
		flags |= FLAG_UNCERTAIN;
	}
	if (value->is_time && hit->is_at_jump && !flags) {
		add_text_mark(&writer, "(", "tail_call", ")");
		flags |= FLAG_TAIL_CALL;
	}
	if (flags && in_json(&writer))
		remarks_flag(&printer->remarks, value->name, flags);
}

/* The functions below show a value that is in no doubt, and leave all else to add_value(). */

static void add_plain_string(struct text *out, struct value_printer *printer, const struct hit *hit,
			     const struct plan_value *value)
{
	const struct datum *datum = &hit->data[value->format.capture];

	if (datum->status != DATUM_OK || datum->is_deleted)
		add_value(out, printer, hit, value);
	else if (add_quoted(out, printer->syntax, datum->bytes, datum->length))
		remarks_flag(&printer->remarks, value->name, FLAG_ESCAPED);
}

/* Moves the number to the top of `word`. False unless it is in a whole word that was read. */
static inline bool read_word(const struct hit *hit, const struct plan_format *format,
			     uint64_t *word)
{
	const struct datum *datum = &hit->data[format->capture];

	if (datum->length < sizeof(*word))
		return false;
	memcpy(word, datum->bytes, sizeof(*word));
	*word <<= -format->bits % 64;
	return true;
}

static void add_plain_signed(struct text *out, struct value_printer *printer, const struct hit *hit,
			     const struct plan_value *value)
{
	uint64_t word;

	if (read_word(hit, &value->format, &word))
		add_signed_number(&(struct value_writer){out, printer, hit, value}, &value->format,
				  (int64_t)word >> -value->format.bits % 64);
	else
		add_value(out, printer, hit, value);
}

static void add_plain_unsigned(struct text *out, struct value_printer *printer,
			       const struct hit *hit, const struct plan_value *value)
{
	uint64_t word;

	if (read_word(hit, &value->format, &word))
		add_decimal(out, word >> -value->format.bits % 64);
	else
		add_value(out, printer, hit, value);
}

static void add_plain_hex(struct text *out, struct value_printer *printer, const struct hit *hit,
			  const struct plan_value *value)
{
	uint64_t word;

	if (read_word(hit, &value->format, &word))
		add_hex_number(&(struct value_writer){out, printer, hit, value}, &value->format,
			       word >> -value->format.bits % 64);
	else
		add_value(out, printer, hit, value);
}

value_function *value_function_for(const struct plan_value *value)
{
	const struct plan_format *format = &value->format;

	if (value->doubt || value->may_be_pointer || value->is_time || format->first_bit ||
	    format->gloss || format->bits > 64)
		return add_value;
	if (!format->bits)
		return format->kind == FORMAT_STRING ? add_plain_string : add_value;
	if (format->kind == FORMAT_SIGNED)
		return add_plain_signed;
	if (format->kind == FORMAT_UNSIGNED)
		return add_plain_unsigned;
	return format->kind == FORMAT_HEX ? add_plain_hex : add_value;
}
