#include "resolve/show.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "type/name.h"

enum {
	IPV6_BYTES = 16
};

_Static_assert((int)SPEC_MAX_COUNT < (int)PLAN_MAX_FORMATS, "a plan can hold any TYPE[N]");

struct plan_format show_capture(struct shower *shower, enum format_kind kind, uint32_t bits,
				struct capture capture)
{
	if ((capture.source && capture.source->kind == EXPR_UNAVAILABLE) ||
	    (capture.length && capture.length->kind == EXPR_UNAVAILABLE))
		return (struct plan_format){.kind = FORMAT_UNAVAILABLE};
	vector_push(shower->scope->arena, &shower->site->captures, capture);
	return (struct plan_format){
		.kind = kind, .bits = bits, .capture = (uint32_t)shower->site->captures.count - 1};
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
	};
	/* An errno of no known type is an int: that also reads the low half of a long or a pointer.
	 */
	uint32_t own =
		show->kind == SHOW_ERRNO && !object->type ? 32 : SMALLER(object_width(object), 64);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].show == show->kind) {
			*out = (struct plan_format){.kind = formats[i].format,
						    .bits = formats[i].bits ?: show->bits ?: own,
						    .is_signed = show->kind == SHOW_ERRNO};
			return true;
		}
	return false;
}

struct error *show_explicit_number(struct scope *scope, const struct show *show,
				   const struct object *object, uint32_t bits,
				   const struct expr **out)
{
	struct arena *arena = scope->arena;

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

static struct error *show_bytes(struct shower *shower, const struct show *show,
				const struct object *object, struct plan_format *out)
{
	struct capture capture = {
		.kind = CAPTURE_BYTES, .space = object->space, .size = IPV6_BYTES};
	struct arena *arena = shower->scope->arena;

	TRY(show_address(shower->scope, object, &capture.source));
	capture.source = expr_not_null(arena, capture.source);
	if (show->kind == SHOW_IPV6) {
		*out = show_capture(shower, FORMAT_IPV6, 8 * IPV6_BYTES, capture);
		return NULL;
	}
	TRY(show_length(shower->scope, show, &capture.length));
	capture.size = PLAN_MAX_BYTES;
	if (capture.length->kind == EXPR_CONSTANT && capture.length->number - 1 < PLAN_MAX_BYTES) {
		capture.size = (uint32_t)capture.length->number;
		capture.length = NULL;
	}
	*out = show_capture(shower, FORMAT_BYTES, 0, capture);
	return NULL;
}

/* TYPE[N] of text: N pointers. */
static struct error *show_text_array(struct shower *shower, const struct show *show,
				     const struct object *memory, struct plan_format *out)
{
	struct arena *arena = shower->scope->arena;
	const struct type *pointer = type_pointer_to(arena, &type_void);

	if (shower->scope->caller_memory)
		pointer = compat_narrow(arena, pointer);
	for (uint64_t i = 0; i < show->count; i++) {
		struct object element =
			object_part(arena, memory, 8 * type_size(pointer) * i, 0, pointer);
		struct capture capture;

		element.space = SPACE_BY_ADDRESS;
		TRY(text_capture(shower->scope, show, element, &capture));
		vector_push(arena, &out->children, show_capture(shower, FORMAT_STRING, 0, capture));
	}
	return NULL;
}

/* TYPE[N] */
static struct error *show_array(struct shower *shower, const struct show *show,
				const struct object *object, struct plan_format *out)
{
	struct arena *arena = shower->scope->arena;
	enum type_kind kind = object_type_kind(object);
	struct object element = {.type = kind == TYPE_POINTER || kind == TYPE_ARRAY
						 ? type_strip(object->type)->target
						 : NULL};
	struct plan_format format = {.kind = FORMAT_IPV6, .bits = 8 * IPV6_BYTES};
	const struct expr *address;

	TRY(show_address(shower->scope, object, &address));
	struct object memory =
		object_memory(object->is_raw ? address : expr_not_null(arena, address), NULL);

	memory.space = object->space;
	*out = (struct plan_format){.kind = FORMAT_ARRAY};
	if (is_text_show(show->kind) && show->kind != SHOW_PATH)
		return show_text_array(shower, show, &memory, out);
	if (show->kind != SHOW_IPV6 &&
	    (!show_explicit_format(show, &element, &format) || !format.bits))
		return error_new("there are no arrays of that :TYPE");
	uint32_t stride = format.bits;

	if (shower->scope->caller_memory && stride == 64)
		scope_doubt_layout(shower->scope);
	if ((uint64_t)show->count * stride > 8 * PLAN_MAX_BYTES)
		return error_new("an array may have at most %d bytes", PLAN_MAX_BYTES);
	struct plan_format whole = show_capture(shower, FORMAT_BYTES, 0,
						(struct capture){.kind = CAPTURE_BYTES,
								 .space = object->space,
								 .size = show->count * stride / 8,
								 .source = memory.location.expr});

	if (whole.kind == FORMAT_UNAVAILABLE)
		*out = whole;
	format.capture = whole.capture;
	format.bits = show->kind == SHOW_BITFIELD ? show->bit_width : stride;
	for (uint32_t i = 0; out->kind == FORMAT_ARRAY && i < show->count; i++) {
		format.first_bit = i * stride + show->bit_offset;
		vector_push(arena, &out->children, format);
	}
	return NULL;
}

static struct plan_format show_number(struct shower *shower, struct plan_format format,
				      const struct expr *source)
{
	struct plan_format placed =
		show_capture(shower, format.kind, format.bits, (struct capture){.source = source});

	format.capture = placed.capture;
	return placed.kind == FORMAT_UNAVAILABLE ? placed : format;
}

static struct error *show_data(struct shower *shower, const struct show *show,
			       const struct object *object, struct plan_format *out)
{
	struct scope *scope = shower->scope;
	bool is_plain = show->kind == SHOW_DEFAULT ||
			(!show->bits && (show->kind == SHOW_UNSIGNED || show->kind == SHOW_SIGNED ||
					 show->kind == SHOW_HEX));
	bool is_text = show->kind == SHOW_DEFAULT && is_text_by_default(object);
	bool is_scalar = object_is_number(object) || object_type_kind(object) == TYPE_FLOAT;
	const struct expr *source = NULL;
	struct capture capture;

	if (show->count)
		return show_array(shower, show, object, out);
	/* Text that is not in memory is shown as the array that it is. */
	if (is_text && object_is_aggregate(object) && !object_address(scope->arena, object))
		is_text = false;
	if (is_text || is_text_show(show->kind)) {
		TRY(text_capture(scope, show, *object, &capture));
		*out = show_capture(shower, FORMAT_STRING, 0, capture);
	} else if (show->kind == SHOW_BYTES || show->kind == SHOW_IPV6) {
		return show_bytes(shower, show, object, out);
	} else if (is_plain && object_type_kind(object) == TYPE_ARRAY && !object_width(object)) {
		*out = show_number(shower, (struct plan_format){.kind = FORMAT_HEX, .bits = 64},
				   object_address(scope->arena, object) ?: expr_unavailable());
	} else if (show->kind == SHOW_DEFAULT && show_number_format(object, out)) {
		*out = show_number(shower, *out, object_bits(scope->arena, object, out->bits));
	} else if ((!is_plain || is_scalar) && show_explicit_format(show, object, out)) {
		TRY(show_explicit_number(scope, show, object, out->bits, &source));
		*out = show_number(shower, *out, source);
	} else {
		return show_aggregate(shower, show, object, out);
	}
	return NULL;
}

static enum result_kind result_kind(const struct show *show, const struct object *object,
				    enum format_kind format)
{
	if (!object->is_result)
		return RESULT_NONE;
	if (format == FORMAT_SIGNED || format == FORMAT_ERRNO)
		return RESULT_NUMBER;
	return format == FORMAT_HEX && show->kind == SHOW_DEFAULT &&
			       object_type_kind(object) == TYPE_POINTER
		       ? RESULT_POINTER
		       : RESULT_NONE;
}

struct error *show_value(struct scope *scope, struct plan_site *site, const struct value *value,
			 struct object object, struct plan_value *out)
{
	struct shower shower = {.scope = scope, .site = site};
	const struct show *show = &value->show;
	bool is_plain_text = show->kind == SHOW_DEFAULT ||
			     (show->kind == SHOW_STRING && !show->length && !show->count);

	if (object.kind != OBJECT_DATA && !is_plain_text)
		return scope_error_at(scope, error_new("text takes no :TYPE but string"),
				      show->span);
	if (value->is_user)
		object.space = SPACE_USER;
	/* @user is about the last access: the text behind a pointer, not the pointer. */
	if (value->is_user && object_type_kind(&object) == TYPE_POINTER &&
	    (show->kind != SHOW_DEFAULT || is_text_by_default(&object))) {
		object.space = SPACE_BY_ADDRESS;
		object = object_value(object_number(scope->arena, &object), object.type);
		object.space = SPACE_USER;
	}
	if (object.kind == OBJECT_TEXT)
		out->format = (struct plan_format){.kind = FORMAT_LITERAL, .text = object.text};
	else
		TRY(scope_error_at(scope, show_data(&shower, show, &object, &out->format),
				   value->span));
	out->type_name = object.type                  ? type_name(scope->arena, object.type)
			 : show->kind != SHOW_DEFAULT ? scope_text(scope, show->span)
			 : object.kind != OBJECT_DATA ? "string"
						      : NULL;
	out->result = result_kind(show, &object, out->format.kind);
	out->is_time = object.is_time;
	return NULL;
}
