/*
 * Every function here that shows something gives back the flags that it earned. Text carries them
 * in place, as "(fault)" or "..."; JSON has null or the part that was read, and names them in the
 * remarks.
 */
#include "output/value.h"

#include <arpa/inet.h>
#include <math.h>

#include "base/errno_name.h"
#include "output/datum.h"
#include "output/digits.h"
#include "output/notation.h"

/* One value of one hit, on its way out. */
struct value_writer {
	struct text *out;
	struct value_printer *printer;
	const struct hit *hit;
	const struct plan_value *value;
};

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

static bool in_json(const struct value_writer *writer)
{
	return writer->printer->syntax == SYNTAX_JSON;
}

/* Around what is a bare word in text and a string in JSON. */
static void add_json_quote(const struct value_writer *writer)
{
	if (in_json(writer))
		text_add_char(writer->out, '"');
}

static void add_word(const struct value_writer *writer, const char *word)
{
	add_json_quote(writer);
	add_escaped(writer->out, writer->printer->syntax, word, strlen(word));
	add_json_quote(writer);
}

static void add_text_mark(const struct value_writer *writer, const char *before, const char *word,
			  const char *after)
{
	if (in_json(writer))
		return;
	if (writer->printer->color)
		text_add(writer->out, COLOR_TROUBLE);
	text_add(writer->out, before);
	text_add(writer->out, word);
	text_add(writer->out, after);
	if (writer->printer->color)
		text_add(writer->out, COLOR_END);
}

static unsigned add_cut_mark(const struct value_writer *writer)
{
	add_text_mark(writer, "", "...", "");
	return FLAG_TRUNCATED;
}

static unsigned add_failure(const struct value_writer *writer, enum datum_status status)
{
	static const char *const words[] = {
		[DATUM_CUT] = "truncated",       [DATUM_FAULT] = "fault",
		[DATUM_NULL] = "null",           [DATUM_UNAVAILABLE] = "unavailable",
		[DATUM_TAIL_CALL] = "tail_call",
	};

	if (in_json(writer))
		text_add(writer->out, "null");
	add_text_mark(writer, "(", words[status], ")");
	return status_flag(status);
}

static int64_t sign_extend(uint64_t number, uint32_t bits)
{
	return (int64_t)(number << (64 - bits)) >> (64 - bits);
}

/* The name of the error that a result from -4095 to -1 stands for, or NULL. */
static const char *failure_name(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO ? errno_name((int)-result) : NULL;
}

static bool is_result(const struct value_writer *writer, const struct plan_format *format,
		      enum result_kind kind)
{
	return writer->value->result == kind && format == &writer->value->format;
}

static void remark_errno(const struct value_writer *writer, const char *name)
{
	if (in_json(writer))
		writer->printer->remarks.errno_name = name;
}

static __attribute__((noinline)) void make_error_text(struct value_printer *printer, int64_t result)
{
	struct error_text *error = &printer->last_error;

	error->result = result;
	error->name = failure_name(result);
	error->text.length = 0;
	add_signed(&error->text, result);
	if (error->name)
		add_text_mark(&(struct value_writer){.out = &error->text, .printer = printer}, "(",
			      error->name, ")");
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

/* A positive result is a success, but elsewhere, as in sk_err, errors are kept positive. */
static void add_errno(const struct value_writer *writer, const struct plan_format *format,
		      uint64_t number)
{
	int64_t value = sign_extend(number, format->bits);
	const char *name = failure_name(value);

	if (writer->value->result != RESULT_NONE && name)
		remark_errno(writer, name);
	if (writer->value->result == RESULT_NONE && value > 0 && value <= MAX_ERRNO)
		name = errno_name((int)value);
	if (name) {
		add_word(writer, name);
		return;
	}
	add_json_quote(writer);
	if (value < INT32_MIN) /* a kernel pointer that is no error */
		add_hex(writer->out, number);
	else if (format->is_signed)
		add_signed(writer->out, value);
	else
		add_decimal(writer->out, number);
	add_json_quote(writer);
}

static void add_enum(const struct value_writer *writer, const struct plan_format *format,
		     uint64_t number)
{
	if (format->is_signed)
		number = (uint64_t)sign_extend(number, format->bits);
	vector_for_each(enumerator, &format->enumerators) {
		if (enumerator->value == number) {
			add_word(writer, enumerator->name);
			return;
		}
	}
	add_json_quote(writer);
	if (format->is_signed)
		add_signed(writer->out, (int64_t)number);
	else
		add_decimal(writer->out, number);
	add_json_quote(writer);
}

static unsigned add_character(const struct value_writer *writer, uint8_t byte)
{
	if (in_json(writer))
		return add_quoted(writer->out, SYNTAX_JSON, &byte, 1) ? FLAG_ESCAPED : 0;
	text_add(writer->out, byte == '\'' ? "'\\" : "'");
	add_escaped(writer->out, SYNTAX_TEXT, &byte, 1);
	text_add_char(writer->out, '\'');
	return 0;
}

static void add_float(const struct value_writer *writer, const uint8_t *bytes, uint32_t bits)
{
	const long double value = float_from_bytes(bytes, bits);

	if (isfinite(value))
		add_shortest_float(writer->out, value, bits);
	else
		add_word(writer, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
}

/* A number that is a word in text and a string in JSON. */
static void add_notation(const struct value_writer *writer, const struct plan_format *format,
			 uint64_t number)
{
	add_json_quote(writer);
	if (format->kind == FORMAT_IPV4)
		add_ipv4(writer->out, (uint32_t)number);
	else if (format->kind == FORMAT_OCTAL)
		add_octal(writer->out, number);
	else if (format->kind == FORMAT_FLAGS)
		add_flags(writer->out, writer->printer->syntax, &format->flags, number);
	else
		add_duration(writer->out,
			     format->is_signed ? (uint64_t)sign_extend(number, format->bits)
					       : number,
			     format->is_signed);
	add_json_quote(writer);
}

static void add_gloss(const struct value_writer *writer, const struct plan_format *format,
		      uint64_t number)
{
	if (in_json(writer) || !format->gloss || !has_gloss(format, number))
		return;
	text_add_char(writer->out, '(');
	if (format->gloss == GLOSS_OCTAL)
		add_octal(writer->out, number);
	else if (format->gloss == GLOSS_FLAGS)
		add_flags(writer->out, SYNTAX_TEXT, &format->flags, number);
	else if (format->gloss == GLOSS_ENUM)
		add_name(writer->out, gloss_name(format, number));
	else
		add_address(writer->out, &writer->printer->addresses, writer->hit, number);
	text_add_char(writer->out, ')');
}

static void add_symbol(const struct value_writer *writer, uint64_t address)
{
	add_json_quote(writer);
	add_address(writer->out, &writer->printer->addresses, writer->hit, address);
	add_json_quote(writer);
}

static unsigned add_number(const struct value_writer *writer, const struct plan_format *format,
			   uint64_t number)
{
	switch (format->kind) {
	case FORMAT_SIGNED:
		add_signed_number(writer, format, sign_extend(number, format->bits));
		break;
	case FORMAT_HEX:
		add_hex_number(writer, format, number);
		break;
	case FORMAT_CHAR:
		return add_character(writer, (uint8_t)number);
	case FORMAT_BOOL:
		text_add(writer->out, number ? "true" : "false");
		break;
	case FORMAT_ENUM:
		add_enum(writer, format, number);
		break;
	case FORMAT_FLOAT:
		add_float(writer, (const uint8_t *)&number, format->bits);
		break;
	case FORMAT_BIG_ENDIAN:
		add_decimal(writer->out, __builtin_bswap64(number) >> (64 - format->bits));
		break;
	case FORMAT_ERRNO:
		add_errno(writer, format, number);
		break;
	case FORMAT_SYMBOL:
		add_symbol(writer, number);
		break;
	case FORMAT_IPV4:
	case FORMAT_OCTAL:
	case FORMAT_FLAGS:
	case FORMAT_DURATION:
		add_notation(writer, format, number);
		break;
	case FORMAT_UNSIGNED:
		add_decimal(writer->out, number);
		break;
	case FORMAT_UNAVAILABLE:
	case FORMAT_LITERAL:
	case FORMAT_STRING:
	case FORMAT_BYTES:
	case FORMAT_IPV6:
	case FORMAT_ARRAY:
	case FORMAT_STRUCT:
	case FORMAT_ENDPOINTS:
	case FORMAT_SEQUENCE:
	case FORMAT_STRINGS:
		return add_failure(writer, DATUM_UNAVAILABLE); /* These are not numbers. */
	}
	add_gloss(writer, format, number);
	return 0;
}

static unsigned add_ipv6(const struct value_writer *writer, const struct datum *datum,
			 uint32_t start)
{
	char address[INET6_ADDRSTRLEN];

	if (datum->length < start + sizeof(struct in6_addr))
		return add_failure(writer, DATUM_CUT);
	add_word(writer, inet_ntop(AF_INET6, datum->bytes + start, address, sizeof(address)));
	return 0;
}

static unsigned add_dump(const struct value_writer *writer, struct datum datum)
{
	add_json_quote(writer);
	char *end = text_reserve(writer->out, (size_t)datum.length * 3);

	for (uint32_t i = 0; i < datum.length; i++) {
		if (i)
			*end++ = ':';
		end = put_hex_byte(end, datum.bytes[i]);
	}
	writer->out->length = (size_t)(end - writer->out->data);
	add_json_quote(writer);
	return datum.status == DATUM_CUT ? add_cut_mark(writer) : 0;
}

static inline unsigned add_string(const struct value_writer *writer, const struct datum *datum)
{
	unsigned flags = 0;

	if (add_quoted(writer->out, writer->printer->syntax, datum->bytes, datum->length))
		flags |= FLAG_ESCAPED;
	if (datum->status == DATUM_CUT)
		flags |= add_cut_mark(writer);
	if (datum->is_deleted) {
		add_text_mark(writer, "(", "deleted", ")");
		flags |= FLAG_DELETED;
	}
	return flags;
}

static unsigned add_endpoints(const struct value_writer *writer, const struct datum *datum)
{
	if (in_json(writer) || !are_plain_endpoints(datum->bytes, datum->length))
		return add_string(writer, datum);
	text_add_bytes(writer->out, datum->bytes, datum->length);
	return datum->status == DATUM_CUT ? add_cut_mark(writer) : 0;
}

static unsigned add_char_array(const struct value_writer *writer, struct datum array)
{
	const uint8_t *end = array.length ? memchr(array.bytes, 0, array.length) : NULL;

	if (end) {
		array.length = (uint32_t)(end - array.bytes);
		array.status = DATUM_OK;
	}
	return add_string(writer, &array);
}

static unsigned add_leaf(const struct value_writer *writer, const struct plan_format *format)
{
	if (format->kind == FORMAT_UNAVAILABLE)
		return add_failure(writer, DATUM_UNAVAILABLE);
	if (format->kind == FORMAT_LITERAL)
		return add_string(writer,
				  &(struct datum){.bytes = (const uint8_t *)format->text,
						  .length = (uint32_t)strlen(format->text)});
	const struct datum *datum = &writer->hit->data[format->capture];
	uint64_t number;

	if (has_failed(datum))
		return add_failure(writer, datum->status);
	if (format->kind == FORMAT_STRING)
		return format->bits ? add_char_array(writer, slice(datum, format))
				    : add_string(writer, datum);
	if (format->kind == FORMAT_BYTES)
		return add_dump(writer, format->bits ? slice(datum, format) : *datum);
	if (format->kind == FORMAT_IPV6)
		return add_ipv6(writer, datum, format->first_bit / 8);
	if (format->kind == FORMAT_ENDPOINTS)
		return add_endpoints(writer, datum);
	if (format->kind == FORMAT_FLOAT && format->bits > 64 && holds_all(datum, format)) {
		add_float(writer, datum->bytes + format->first_bit / 8, format->bits);
		return 0;
	}
	if (!read_number(writer->hit, format, &number))
		return add_failure(writer, DATUM_CUT);
	return add_number(writer, format, number);
}

static bool is_compound(const struct plan_format *format)
{
	return format->kind == FORMAT_ARRAY || format->kind == FORMAT_STRUCT;
}

struct common_failure {
	enum datum_status status;
	bool of_own_memory; /* and not only of texts that the parts point to */
};

static bool all_parts_fail(const struct hit *hit, const struct plan_format *format,
			   struct common_failure *common)
{
	if (is_compound(format)) {
		vector_for_each(child, &format->children)
			if (!all_parts_fail(hit, child, common))
				return false;
		return true;
	}
	if (format->kind == FORMAT_LITERAL || format->kind == FORMAT_UNAVAILABLE)
		return false;
	const struct datum *datum = &hit->data[format->capture];

	if (!has_failed(datum) || (common->status != DATUM_OK && common->status != datum->status))
		return false;
	common->status = datum->status;
	common->of_own_memory |= format->bits != 0;
	return true;
}

static unsigned add_part(const struct value_writer *writer, const struct part *part);

/* A JSON object needs a key even for a member with no name: it gets its position. */
static void add_member_name(const struct value_writer *writer, const struct plan_format *member,
			    size_t index)
{
	if (member->name) {
		add_word(writer, member->name);
		text_add_char(writer->out, in_json(writer) ? ':' : '=');
	} else if (in_json(writer)) {
		text_add_char(writer->out, '"');
		add_decimal(writer->out, index);
		text_add(writer->out, "\":");
	}
}

/* `own_flags` are those of the whole itself; the result has those of its parts too. */
static unsigned add_compound(const struct value_writer *writer, const struct part *whole,
			     unsigned *own_flags)
{
	const struct plan_format *format = whole->format;
	const char *brackets = in_json(writer) && format->kind == FORMAT_ARRAY ? "[]" : "{}";
	struct common_failure common = {0};
	unsigned flags = 0;

	if (all_parts_fail(writer->hit, format, &common) && common.of_own_memory)
		return *own_flags = add_failure(writer, common.status);
	text_add_char(writer->out, brackets[0]);
	for (size_t i = 0; i < format->children.count; i++) {
		const struct plan_format *child = &format->children.items[i];

		if (i)
			text_add_char(writer->out, ',');
		if (format->kind == FORMAT_STRUCT)
			add_member_name(writer, child, i);
		flags |= add_part(writer, &(struct part){child, whole, i});
	}
	text_add_char(writer->out, brackets[1]);
	*own_flags = format->is_cut ? add_cut_mark(writer) : 0;
	return flags | *own_flags;
}

static bool is_list(const struct plan_format *format)
{
	return format->kind == FORMAT_SEQUENCE || format->kind == FORMAT_STRINGS;
}

/* Adds the element at `*at` in a list's capture, and moves past it. */
static unsigned add_element(const struct value_writer *writer, const struct part *list,
			    size_t index, uint32_t *at)
{
	const struct datum *datum = &writer->hit->data[list->format->capture];

	if (list->format->kind == FORMAT_SEQUENCE) {
		struct plan_format element = list->format->children.items[0];

		element.first_bit += 8 * *at;
		*at += list->format->bits / 8;
		return add_part(writer, &(struct part){&element, list, index});
	}

	const uint8_t status = datum->bytes[(*at)++];
	const struct datum text = {
		.bytes = datum->bytes + *at,
		.length = (uint32_t)strnlen((const char *)datum->bytes + *at, datum->length - *at),
		.status = status <= DATUM_CUT ? status : DATUM_FAULT};
	const unsigned flags =
		has_failed(&text) ? add_failure(writer, text.status) : add_string(writer, &text);

	*at += text.length + 1;
	if (in_json(writer))
		remarks_flag_part(&writer->printer->remarks, writer->value->name,
				  &(struct part){list->format, list, index}, flags);
	return flags;
}

/* An array whose length only the hit tells. */
static unsigned add_list(const struct value_writer *writer, const struct part *list,
			 unsigned *own_flags)
{
	const struct datum *datum = &writer->hit->data[list->format->capture];
	const uint32_t least = LARGER(list->format->bits / 8, 1);
	unsigned flags = 0;

	if (has_failed(datum))
		return *own_flags = add_failure(writer, datum->status);
	text_add_char(writer->out, in_json(writer) ? '[' : '{');
	for (uint32_t at = 0, index = 0; at + least <= datum->length; index++) {
		if (index)
			text_add_char(writer->out, ',');
		flags |= add_element(writer, list, index, &at);
	}
	text_add_char(writer->out, in_json(writer) ? ']' : '}');
	*own_flags = datum->status == DATUM_CUT ? add_cut_mark(writer) : 0;
	return flags | *own_flags;
}

static unsigned add_part(const struct value_writer *writer, const struct part *part)
{
	unsigned flags, own_flags;

	if (is_compound(part->format))
		flags = add_compound(writer, part, &own_flags);
	else if (is_list(part->format))
		flags = add_list(writer, part, &own_flags);
	else
		flags = own_flags = add_leaf(writer, part->format);
	if (own_flags && part->parent && in_json(writer))
		remarks_flag_part(&writer->printer->remarks, writer->value->name, part, own_flags);
	return flags;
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
	unsigned flags = is_compound(format) || is_list(format)
				 ? add_part(&writer, &(struct part){.format = format})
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
