#include "resolve/show.h"

#include "arch/registers.h"
#include "resolve/abi_names.h"
#include "resolve/compat_layout.h"
#include "resolve/families.h"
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
	capture.length = object->length;
	capture.size = PLAN_MAX_BYTES;
	if (capture.length->kind == EXPR_CONSTANT && capture.length->number - 1 < PLAN_MAX_BYTES) {
		capture.size = (uint32_t)capture.length->number;
		capture.length = NULL;
	}
	*out = show_capture(formatter, FORMAT_BYTES, 0, capture);
	return NULL;
}

/* Each of N pointers by itself, NULL or not. */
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

/* An array of pointers ends at its NULL, unless C has declared it to be at least so long. */
static struct error *show_strings(struct formatter *formatter, const struct show *show,
				  const struct object *object, const struct object *memory,
				  struct plan_format *out)
{
	struct scope *scope = formatter->scope;
	const bool is_string = show->kind == SHOW_STRING || show->kind == SHOW_USTRING;
	const uint64_t declared =
		object_type_kind(object) == TYPE_ARRAY && !object_is_open_ended(object)
			? type_strip(object->type)->count
			: 0;

	if (show->count && (!is_string || show->count <= declared))
		return show_text_array(formatter, show, memory, out);
	if (!is_string)
		return error_new("an array of that :TYPE needs a constant length");

	const struct expr *count =
		show->count ? expr_constant(scope->arena, show->count) : object->length;

	if (declared && show->is_open)
		count = expr_constant(scope->arena, declared);
	*out = show_capture(
		formatter, FORMAT_STRINGS, 0,
		(struct capture){.kind = CAPTURE_STRINGS,
				 .space =
					 show->kind == SHOW_USTRING ? SPACE_USER : SPACE_BY_ADDRESS,
				 .size = scope->caller_memory ? sizeof(uint32_t) : WORD_SIZE,
				 .source = object_address(scope->arena, memory),
				 .length = count});
	return NULL;
}

/* TYPE[N], TYPE[EXPR] and string[] */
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
	if (is_text_show(show->kind) && show->kind < SHOW_PATH)
		return show_strings(formatter, show, object, &memory, out);
	if (show->kind != SHOW_IPV6 &&
	    (!show_explicit_format(show, &element, &format) || !format.bits))
		return error_new("there are no arrays of that :TYPE");
	if (show->is_open)
		return error_hint(error_new("only an array of strings ends by itself"),
				  "give the number of elements, as in u32[4] or u32[count]");
	if (show->kind == SHOW_ENUM || show->kind == SHOW_FLAGS)
		TRY(scope_add_names(formatter->scope, show->family, &element, &format));
	uint32_t stride = format.bits;

	if (formatter->scope->caller_memory && stride == 64)
		scope_doubt_layout(formatter->scope);
	format.bits = show->kind == SHOW_BITFIELD ? show->bit_width : stride;
	format.first_bit = show->bit_offset;
	if (!show->count) {
		*out = show_sequence(formatter, &memory, object->length, stride, format);
		return NULL;
	}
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

	if (show_is_array(show))
		return show_array(formatter, show, object, out);
	/* An array of text that is not in memory is shown as the array that it is. */
	if (is_text && object_is_aggregate(object))
		is_text = has_members(object->type) ? !formatter->is_raw
						    : object_address(scope->arena, object) != NULL;
	if (is_text || is_text_show(show->kind)) {
		TRY(text_capture(scope, show, *object, &capture));
		*out = show_capture(formatter,
				    is_endpoint_show(show->kind) ? FORMAT_ENDPOINTS : FORMAT_STRING,
				    0, capture);
	} else if (show->kind == SHOW_BYTES || show->kind == SHOW_IPV6) {
		return show_bytes(formatter, show, object, out);
	} else if (is_plain && object_type_kind(object) == TYPE_ARRAY && !object_width(object)) {
		*out = show_number(formatter, (struct plan_format){.kind = FORMAT_HEX, .bits = 64},
				   object_address(scope->arena, object) ?: expr_unavailable());
	} else if (show->kind == SHOW_DEFAULT && show_number_format(object, out)) {
		*out = show_number(formatter, *out, object_bits(scope->arena, object, out->bits));
	} else if ((!is_plain || is_scalar) && show_explicit_format(show, object, out)) {
		TRY(show_explicit_number(scope, show, object, out, &source));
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

static void add_usual_gloss(struct scope *scope, const struct object *object,
			    struct plan_format *format)
{
	const struct show *show = &object->usual->show;
	struct plan_format named = {.kind = show->kind == SHOW_FLAGS ? FORMAT_FLAGS : FORMAT_ENUM};
	int64_t own_folder;

	if (show->family)
		error_destroy(scope_add_names(scope, show->family, object, &named));
	else if (abi_constant("AT_FDCWD", &own_folder))
		vector_push(scope->arena, &named.enumerators,
			    (struct plan_enumerator){"AT_FDCWD", (uint64_t)own_folder});
	format->gloss = show->kind == SHOW_FLAGS ? GLOSS_FLAGS : GLOSS_ENUM;
	format->flags = named.flags;
	format->enumerators = named.enumerators;
}

/* Where the type says what a number means, text says so too. Names that cannot be had are left out.
 */
static void add_gloss(struct scope *scope, const struct object *object, struct plan_format *format)
{
	const struct type *type = object->type;
	struct plan_format named = {.kind = FORMAT_FLAGS};

	if (!type || !format_is_integer(format) || scope->resolver->options.only_defines)
		return;
	if (object->usual) {
		add_usual_gloss(scope, object, format);
	} else if (type_has_typedef(type, "umode_t") || type_has_typedef(type, "mode_t")) {
		format->gloss = GLOSS_OCTAL;
	} else if (type_has_typedef(type, "gfp_t")) {
		CLEANUP_ERROR struct error *error = scope_add_names(scope, "GFP_", object, &named);

		format->gloss = error ? GLOSS_NONE : GLOSS_FLAGS;
		format->flags = named.flags;
	} else if (object_type_kind(object) == TYPE_POINTER && !object->is_result &&
		   scope->site->image->kind != IMAGE_USER &&
		   type_strip(type_strip(type)->target)->kind == TYPE_FUNCTION) {
		format->gloss = GLOSS_SYMBOL;
	}
}

struct error *show_value(struct scope *scope, struct plan_site *site,
			 const struct spec_value *value, struct object object,
			 struct plan_value *out)
{
	struct formatter formatter = {.scope = scope,
				      .site = site,
				      .first_capture = site->captures.count,
				      .is_raw = value->show.kind == SHOW_RAW};
	const struct show *show = value->show.kind == SHOW_RAW ? &(struct show){0} : &value->show;

	if (object.usual &&
	    (object.usual->type != object.type || scope->resolver->options.only_defines))
		object.usual = NULL;
	if (object.usual && value->show.kind == SHOW_DEFAULT &&
	    object_type_kind(&object) == TYPE_POINTER)
		show = &object.usual->show;

	bool is_plain_text = show->kind == SHOW_DEFAULT ||
			     (show->kind == SHOW_STRING && !show->length && !show_is_array(show));

	if (object.kind != OBJECT_DATA && !is_plain_text)
		return scope_error_at(scope, error_new("text takes no :TYPE but string"),
				      show->span);
	if (value->is_user)
		object.space = SPACE_USER;
	/* @user is about the last access: the text behind a pointer, not the pointer. */
	if (value->is_user && object_type_kind(&object) == TYPE_POINTER &&
	    (show->kind != SHOW_DEFAULT || is_text_by_default(&object))) {
		object.space = SPACE_BY_ADDRESS;
		object = (struct object){
			.type = object.type,
			.location =
				object_value(object_number(scope->arena, &object), NULL).location,
			.space = SPACE_USER,
			.length = object.length};
	}
	if (object.kind == OBJECT_TEXT)
		out->format = (struct plan_format){.kind = FORMAT_LITERAL, .text = object.text};
	else
		TRY(scope_error_at(scope, show_data(&formatter, show, &object, &out->format),
				   value->span));
	if (value->show.kind == SHOW_DEFAULT)
		add_gloss(scope, &object, &out->format);
	out->type_name = object.type                  ? type_name(scope->arena, object.type)
			 : show->kind != SHOW_DEFAULT ? show->text
			 : object.kind != OBJECT_DATA ? "string"
						      : NULL;
	out->result = result_kind(scope, show, &object, out->format.kind);
	out->is_time = object.is_time;
	return NULL;
}
