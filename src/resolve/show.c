#include "resolve/show.h"

#include "arch/registers.h"
#include "resolve/compat_layout.h"
#include "resolve/formatter.h"
#include "resolve/show_aggregate.h"
#include "resolve/show_text.h"
#include "type/name.h"

enum {
	IPV6_BYTES = 16
};

_Static_assert((int)SPEC_MAX_COUNT < (int)PLAN_MAX_FORMATS, "a plan can hold any TYPE[N]");

static struct error *show_bytes(struct formatter *formatter, const struct show *show,
				const struct object *object, struct plan_format *out)
{
	struct capture capture = {
		.kind = CAPTURE_BYTES, .space = object->space, .size = IPV6_BYTES};
	struct arena *arena = formatter->scope->arena;

	TRY(show_address(formatter->scope, object, &capture.source));
	capture.source = expr_not_null(arena, capture.source);
	if (show->kind == SHOW_IPV6) {
		*out = show_capture(formatter, FORMAT_IPV6, 8 * IPV6_BYTES, capture);
		return NULL;
	}
	TRY(show_length(formatter->scope, show, &capture.length));
	capture.size = PLAN_MAX_BYTES;
	if (capture.length->kind == EXPR_CONSTANT && capture.length->number - 1 < PLAN_MAX_BYTES) {
		capture.size = (uint32_t)capture.length->number;
		capture.length = NULL;
	}
	*out = show_capture(formatter, FORMAT_BYTES, 0, capture);
	return NULL;
}

/* TYPE[N] of text: N pointers. */
static struct error *show_text_array(struct formatter *formatter, const struct show *show,
				     const struct object *memory, struct plan_format *out)
{
	struct arena *arena = formatter->scope->arena;
	const struct type *pointer = type_pointer_to(arena, &type_void);

	if (formatter->scope->caller_memory)
		pointer = compat_narrow(arena, pointer);
	for (uint64_t i = 0; i < show->count; i++) {
		struct object element =
			object_part(arena, memory, 8 * type_size(pointer) * i, 0, pointer);
		struct capture capture;

		element.space = SPACE_BY_ADDRESS;
		TRY(text_capture(formatter->scope, show, element, &capture));
		vector_push(arena, &out->children,
			    show_capture(formatter, FORMAT_STRING, 0, capture));
	}
	return NULL;
}

/* TYPE[N] */
static struct error *show_array(struct formatter *formatter, const struct show *show,
				const struct object *object, struct plan_format *out)
{
	struct arena *arena = formatter->scope->arena;
	enum type_kind kind = object_type_kind(object);
	struct object element = {.type = kind == TYPE_POINTER || kind == TYPE_ARRAY
						 ? type_strip(object->type)->target
						 : NULL};
	struct plan_format format = {.kind = FORMAT_IPV6, .bits = 8 * IPV6_BYTES};
	const struct expr *address;

	TRY(show_address(formatter->scope, object, &address));
	struct object memory =
		object_memory(object->is_raw ? address : expr_not_null(arena, address), NULL);

	memory.space = object->space;
	*out = (struct plan_format){.kind = FORMAT_ARRAY};
	if (is_text_show(show->kind) && show->kind != SHOW_PATH)
		return show_text_array(formatter, show, &memory, out);
	if (show->kind != SHOW_IPV6 &&
	    (!show_explicit_format(show, &element, &format) || !format.bits))
		return error_new("there are no arrays of that :TYPE");
	uint32_t stride = format.bits;

	if (formatter->scope->caller_memory && stride == 64)
		scope_doubt_layout(formatter->scope);
	if ((uint64_t)show->count * stride > 8 * PLAN_MAX_BYTES)
		return error_new("an array may have at most %d bytes", PLAN_MAX_BYTES);
	struct plan_format whole = show_capture(formatter, FORMAT_BYTES, 0,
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

static struct plan_format show_number(struct formatter *formatter, struct plan_format format,
				      const struct expr *source)
{
	struct plan_format placed = show_capture(formatter, format.kind, format.bits,
						 (struct capture){.source = source});

	format.capture = placed.capture;
	return placed.kind == FORMAT_UNAVAILABLE ? placed : format;
}

static struct error *show_data(struct formatter *formatter, const struct show *show,
			       const struct object *object, struct plan_format *out)
{
	struct scope *scope = formatter->scope;
	bool is_plain = show->kind == SHOW_DEFAULT ||
			(!show->bits && (show->kind == SHOW_UNSIGNED || show->kind == SHOW_SIGNED ||
					 show->kind == SHOW_HEX));
	bool is_text = show->kind == SHOW_DEFAULT && is_text_by_default(object);
	bool is_scalar = object_is_number(object) || object_type_kind(object) == TYPE_FLOAT;
	const struct expr *source = NULL;
	struct capture capture;

	if (show->count)
		return show_array(formatter, show, object, out);
	/* Text that is not in memory is shown as the array that it is. */
	if (is_text && object_is_aggregate(object) && !object_address(scope->arena, object))
		is_text = false;
	if (is_text || is_text_show(show->kind)) {
		TRY(text_capture(scope, show, *object, &capture));
		*out = show_capture(formatter, FORMAT_STRING, 0, capture);
	} else if (show->kind == SHOW_BYTES || show->kind == SHOW_IPV6) {
		return show_bytes(formatter, show, object, out);
	} else if (is_plain && object_type_kind(object) == TYPE_ARRAY && !object_width(object)) {
		*out = show_number(formatter, (struct plan_format){.kind = FORMAT_HEX, .bits = 64},
				   object_address(scope->arena, object) ?: expr_unavailable());
	} else if (show->kind == SHOW_DEFAULT && show_number_format(object, out)) {
		*out = show_number(formatter, *out, object_bits(scope->arena, object, out->bits));
	} else if ((!is_plain || is_scalar) && show_explicit_format(show, object, out)) {
		TRY(show_explicit_number(scope, show, object, out->bits, &source));
		*out = show_number(formatter, *out, source);
	} else {
		return show_aggregate(formatter, show, object, out);
	}
	return NULL;
}

/* A program's functions keep their errors in errno, and -1 is not EPERM there. */
static enum result_kind result_kind(const struct scope *scope, const struct show *show,
				    const struct object *object, enum format_kind format)
{
	if (!object->is_result ||
	    (scope->site->image->kind == IMAGE_USER && format != FORMAT_ERRNO))
		return RESULT_NONE;
	if (format == FORMAT_SIGNED || format == FORMAT_ERRNO)
		return RESULT_NUMBER;
	return format == FORMAT_HEX && show->kind == SHOW_DEFAULT &&
			       object_type_kind(object) == TYPE_POINTER
		       ? RESULT_POINTER
		       : RESULT_NONE;
}

struct error *show_value(struct scope *scope, struct plan_site *site,
			 const struct spec_value *value, struct object object,
			 struct plan_value *out)
{
	struct formatter formatter = {.scope = scope, .site = site};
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
		TRY(scope_error_at(scope, show_data(&formatter, show, &object, &out->format),
				   value->span));
	out->type_name = object.type                  ? type_name(scope->arena, object.type)
			 : show->kind != SHOW_DEFAULT ? scope_text(scope, show->span)
			 : object.kind != OBJECT_DATA ? "string"
						      : NULL;
	out->result = result_kind(scope, show, &object, out->format.kind);
	out->is_time = object.is_time;
	return NULL;
}
