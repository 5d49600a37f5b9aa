#include "output/leaf.h"

#include <arpa/inet.h>
#include <math.h>

#include "output/datum.h"
#include "output/notation.h"

void add_word(const struct value_writer *writer, const char *word)
{
	add_json_quote(writer);
	add_escaped(writer->out, writer->printer->syntax, word, strlen(word));
	add_json_quote(writer);
}

void add_text_mark(const struct value_writer *writer, const char *before, const char *word,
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

unsigned add_cut_mark(const struct value_writer *writer)
{
	add_text_mark(writer, "", "...", "");
	return FLAG_TRUNCATED;
}

unsigned add_failure(const struct value_writer *writer, enum datum_status status)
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

void make_error_text(struct value_printer *printer, int64_t result)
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
	case FORMAT_COUNTED:
	case FORMAT_VARIANT:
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

unsigned add_string(const struct value_writer *writer, const struct datum *datum)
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

unsigned add_leaf(const struct value_writer *writer, const struct plan_format *format)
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
