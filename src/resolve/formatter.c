#include "resolve/formatter.h"

#include <inttypes.h>

#include "resolve/families.h"
#include "resolve/globals.h"
#include "type/name.h"

struct plan_format show_capture(struct formatter *formatter, enum format_kind kind, uint32_t bits,
				struct capture capture)
{
	if ((capture.source && capture.source->kind == EXPR_UNAVAILABLE) ||
	    (capture.length && capture.length->kind == EXPR_UNAVAILABLE))
		return (struct plan_format){.kind = FORMAT_UNAVAILABLE};
	vector_push(formatter->scope->arena, &formatter->site->captures, capture);
	return (struct plan_format){.kind = kind,
				    .bits = bits,
				    .capture = (uint32_t)formatter->site->captures.count - 1};
}

bool show_number_format(const struct object *object, struct plan_format *out)
{
	enum type_kind kind = object_type_kind(object);
	uint32_t bits = object_width(object);

	if (!object_is_number(object) && !(kind == TYPE_FLOAT && (bits == 32 || bits == 64)))
		return false;
	*out = (struct plan_format){.bits = bits};
	if (!object->type || kind == TYPE_POINTER) {
		out->kind = FORMAT_HEX;
	} else if (kind == TYPE_ENUM) {
		const struct type *type = type_strip(object->type);

		_Static_assert(
			sizeof(struct enumerator) == sizeof(struct plan_enumerator),
			"a type's enumerators serve as a format's until the plan copies them");
		out->kind = FORMAT_ENUM;
		out->is_signed = type->is_signed;
		out->enumerators.items = (struct plan_enumerator *)type->enumerators.items;
		out->enumerators.count = type->enumerators.count;
	} else if (kind == TYPE_INTEGER) {
		out->kind = object_is_big_endian(object) ? FORMAT_BIG_ENDIAN
			    : object_is_signed(object)   ? FORMAT_SIGNED
							 : FORMAT_UNSIGNED;
	} else {
		out->kind = kind == TYPE_BOOL ? FORMAT_BOOL : FORMAT_FLOAT;
	}
	return true;
}

bool show_explicit_format(const struct show *show, const struct object *object,
			  struct plan_format *out)
{
	static const struct {
		enum show_kind show;
		enum format_kind format;
		uint32_t bits; /* 0: as the :TYPE says, else the object's own */
	} formats[] = {
		{SHOW_UNSIGNED, FORMAT_UNSIGNED, 0}, {SHOW_SIGNED, FORMAT_SIGNED, 0},
		{SHOW_HEX, FORMAT_HEX, 0},           {SHOW_CHAR, FORMAT_CHAR, 8},
		{SHOW_BITFIELD, FORMAT_UNSIGNED, 0}, {SHOW_SYMBOL, FORMAT_SYMBOL, 64},
		{SHOW_SYMSTR, FORMAT_SYMBOL, 64},    {SHOW_ERRNO, FORMAT_ERRNO, 0},
		{SHOW_IPV4, FORMAT_IPV4, 32},        {SHOW_BIG_ENDIAN, FORMAT_BIG_ENDIAN, 0},
		{SHOW_OCTAL, FORMAT_OCTAL, 0},       {SHOW_ENUM, FORMAT_ENUM, 0},
		{SHOW_FLAGS, FORMAT_FLAGS, 0},       {SHOW_DURATION, FORMAT_DURATION, 0},
	};
	/*
	 * An errno, a mode or a named number of no known type is an int, which also reads the low
	 * half of a long or a pointer.
	 */
	bool is_int = show->kind == SHOW_ERRNO || show->kind == SHOW_OCTAL ||
		      show->kind == SHOW_ENUM || show->kind == SHOW_FLAGS;
	uint32_t own = is_int && !object->type ? SMALLER(object_width(object), 32)
					       : SMALLER(object_width(object), 64);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].show == show->kind) {
			*out = (struct plan_format){.kind = formats[i].format,
						    .bits = formats[i].bits ?: show->bits ?: own,
						    .is_signed = show->kind == SHOW_ERRNO || (show->kind == SHOW_DURATION && object_is_signed(object))};
			return true;
		}
	return false;
}

struct error *show_explicit_number(struct scope *scope, const struct show *show,
				   const struct object *object, struct plan_format *format,
				   const struct expr **out)
{
	struct arena *arena = scope->arena;
	const bool has_names = show->kind == SHOW_ENUM || show->kind == SHOW_FLAGS;

	if (has_names)
		TRY(scope_add_names(scope, show->family, object, format));

	const uint32_t bits = format->bits;

	if (show->kind == SHOW_IPV4 && object_type_kind(object) == TYPE_POINTER) {
		struct object target = object_target(arena, object, NULL);

		*out = object_bits(arena, &target, bits);
	} else if (object_is_number(object) && !object->is_raw) {
		*out = expr_bits(arena, object_number(arena, object), 0, bits, false);
	} else if (object->is_raw || (bits && bits <= object_width(object))) {
		*out = object_bits(arena, object, bits);
	} else {
		return error_new("%s has fewer than %" PRIu32 " bits",
				 type_name(arena, object->type), LARGER(bits, 1));
	}
	if (show->kind == SHOW_BITFIELD)
		*out = expr_bits(arena, *out, show->bit_offset, show->bit_width, false);
	/* Names are of numbers in host order, and these two formats take them in the network's. */
	if ((has_names && object_is_big_endian(object)) ||
	    (object->is_swapped && (show->kind == SHOW_IPV4 || show->kind == SHOW_BIG_ENDIAN)))
		*out = expr_swap(arena, *out, bits / 8);
	return NULL;
}

static struct error *address_for(struct scope *scope, const struct object *object, bool is_text,
				 const struct expr **out)
{
	bool is_pointer = object_type_kind(object) == TYPE_POINTER;

	if (is_pointer ||
	    (!object->is_raw && object_is_number(object) && object_width(object) == 64)) {
		*out = object_number(scope->arena, object);
		return NULL;
	}
	*out = object_address(scope->arena, object);
	if (*out && object->is_raw && !object->type && scope->untyped_symbol)
		return scope_untyped_symbol(scope, scope->untyped_symbol, is_text, out);
	if (*out && (object->is_raw || !object_is_number(object)))
		return NULL;
	if (object_is_aggregate(object)) {
		*out = expr_unavailable();
		return NULL;
	}
	return error_hint(error_new("that :TYPE reads memory, and %s is no address",
				    object->type ? type_name(scope->arena, object->type)
						 : "a part of a register"),
			  "for the bytes of a member itself, put & before it");
}

struct error *show_address(struct scope *scope, const struct object *object,
			   const struct expr **out)
{
	return address_for(scope, object, false, out);
}

struct error *show_text_address(struct scope *scope, const struct object *object,
				const struct expr **out)
{
	return address_for(scope, object, true, out);
}

const struct expr *show_safe_length(struct arena *arena, const struct expr *length, bool is_long)
{
	return expr_select(arena,
			   expr_binary(arena, EXPR_LESS_EQUAL, false, length,
				       expr_constant(arena, is_long ? INT64_MAX : INT32_MAX)),
			   length, expr_unavailable());
}

/* A count that fills more than a capture holds is cut before it can overflow. */
struct plan_format show_sequence(struct formatter *formatter, const struct object *memory,
				 const struct expr *count, uint32_t stride,
				 struct plan_format element)
{
	struct arena *arena = formatter->scope->arena;
	const struct expr *most = expr_constant(arena, PLAN_MAX_BYTES + 1);
	struct plan_format sequence = show_capture(
		formatter, FORMAT_SEQUENCE, stride,
		(struct capture){.kind = CAPTURE_BYTES,
				 .space = memory->space,
				 .size = PLAN_MAX_BYTES,
				 .source = object_address(arena, memory),
				 .length = expr_binary(arena, EXPR_MULTIPLY, false,
						       expr_select(arena,
								   expr_binary(arena, EXPR_LESS,
									       false, count, most),
								   count, most),
						       expr_constant(arena, stride / 8))});

	element.capture = sequence.capture;
	if (sequence.kind == FORMAT_SEQUENCE)
		vector_push(arena, &sequence.children, element);
	return sequence;
}
