#include "resolve/operand.h"

#include "resolve/formatter.h"
#include "resolve/library_values.h"
#include "resolve/show_text.h"
#include "type/builtin.h"
#include "type/name.h"

bool is_text_without_type(const struct object *object)
{
	const struct type *target = object->type ? type_strip(object->type)->target : NULL;

	return is_text_by_default(object) ||
	       library_type_of(object->type).kind == LIBRARY_INTERFACE ||
	       (target && type_strip(target)->is_char);
}

bool operand_is_shown_as_text(const struct operand *operand)
{
	return is_text_show(operand->show.kind) || operand->show.kind == SHOW_IPV6;
}

const char *operand_type_name(struct scope *scope, const struct operand *operand)
{
	if (operand->object.kind != OBJECT_DATA || operand_is_shown_as_text(operand))
		return "text";
	return operand->show.text
		       ?: operand->object.type ? type_name(scope->arena, operand->object.type)
					       : "no known type";
}

struct error *operand_check_one_meaning(struct scope *scope, const struct operand *operand,
					bool is_text_test)
{
	const struct hidden_variable *hidden = operand->hidden;

	if (!hidden || !(is_text_test ? is_text_without_type(&hidden->object)
				      : object_is_number(&hidden->object)))
		return NULL;
	const char *name = hidden->name->name, *value = hidden->value;
	struct error *error =
		error_new("in the filter, '%s' could be the value '%s' or the variable %s", name,
			  value, name);

	error_hint(error, "to test the value, write %s in the filter, or name it %s=%s", value,
		   name, value);
	error_hint(error, "to test the variable, give the value another name: my_%s=%s", name,
		   value);
	return scope_error_at(scope, error, hidden->name->span);
}

struct error *operand_check_not_array(struct scope *scope, const struct operand *operand)
{
	if (!show_is_array(&operand->show) && operand->show.kind != SHOW_BYTES)
		return NULL;
	return scope_error_at(
		scope,
		error_hint(error_new("an expression cannot compare an array or a dump, nor compute "
				     "with one"),
			   "take one element, as in X[0], or compare text with :string(LENGTH)"),
		operand->span);
}

static struct error *no_number(struct scope *scope, const struct operand *operand)
{
	const struct object *object = &operand->object;
	const char *text = scope_text(scope, operand->span);
	struct error *error = error_new("'%s' is not an integer or a pointer, but %s", text,
					operand_type_name(scope, operand));

	if (object->kind != OBJECT_DATA || object_type_kind(object) == TYPE_ARRAY)
		error_hint(error, "compare text with \"text\", and take one element with [0]");
	else if (is_text_by_default(object))
		error_hint(error, "compare text with \"text\", and take one byte with [0]");
	else if (type_details(object->type)->choice.variants.count)
		error_hint(error,
			   "compare it with a variant's name in quotes, or read one, as in %s.%s",
			   text, type_details(object->type)->choice.variants.items->payload.name);
	else if (object_is_aggregate(object))
		error_hint(error, "name a member, as in %s.MEMBER, or take its address with &",
			   text);
	else
		error_hint(
			error,
			"floats cannot be compared or computed with; :x32 or :x64 gives the bits");
	return scope_error_at(scope, error, operand->span);
}

struct error *operand_read_number(struct scope *scope, struct operand *operand)
{
	const struct object *object = &operand->object;
	const struct show *show = &operand->show;
	struct plan_format format;

	TRY(operand_check_one_meaning(scope, operand, false));
	TRY(operand_check_not_array(scope, operand));
	if (object->kind != OBJECT_DATA)
		return no_number(scope, operand);

	const struct library_type library = library_type_of(object->type);

	if (library.kind == LIBRARY_POINTER)
		operand->object = library_pointer(scope, object, &library);
	if (library.kind == LIBRARY_INTERFACE)
		operand->object = object_member(scope->arena, object, &library.extent);
	if (library.kind == LIBRARY_OPTIONAL)
		return scope_error_at(
			scope,
			error_hint(
				error_new("'%s' is an optional", scope_text(scope, operand->span)),
				"put * before it for its value, or compare it with \"nullopt\""),
			operand->span);
	if (show_explicit_format(show, object, &format)) {
		TRY(scope_error_at(
			scope, show_explicit_number(scope, show, object, &format, &operand->number),
			operand->span));
		operand->is_typed = true;
		format.bits = show->kind == SHOW_BITFIELD ? show->bit_width : format.bits;
	} else if (object_is_number(object) && show_number_format(object, &format)) {
		operand->number = object_bits(scope->arena, object, format.bits);
		operand->is_typed = object->type != NULL;
		operand->is_pointer = object_type_kind(object) == TYPE_POINTER;
	} else {
		return no_number(scope, operand);
	}
	operand->bits = format.bits;
	operand->is_signed = format.kind == FORMAT_SIGNED || format.is_signed;
	operand->is_swapped = object->is_swapped;
	if (operand->is_signed)
		operand->number = expr_bits(scope->arena, operand->number, 0, format.bits, true);
	if (format.kind == FORMAT_BIG_ENDIAN || format.kind == FORMAT_IPV4) {
		operand->number = expr_swap(scope->arena, operand->number, format.bits / 8);
		operand->is_swapped = true;
	}
	return NULL;
}

/* A constant of no known type has the type that its number suggests. */
const struct type *operand_promoted(const struct operand *operand)
{
	if (!operand->is_typed && operand->object.is_constant)
		return type_integer(64, true);
	if (!operand->is_typed)
		return NULL;
	return type_integer(operand->bits > 32 ? 64 : 32, operand->is_signed || operand->bits < 32);
}

struct error *operand_apply_type(struct scope *scope, struct operand *operand)
{
	const uint32_t bits = operand->show.bits;

	if (operand->show.kind == SHOW_DEFAULT)
		return NULL;
	if (operand_is_shown_as_text(operand))
		return scope_error_at(
			scope,
			error_hint(error_new("'%s' is text, which can only be shown or compared",
					     scope_text(scope, operand->span)),
				   "leave out the :TYPE for the pointer"),
			operand->span);
	TRY(operand_read_number(scope, operand));

	const bool is_result = operand->object.is_result;

	operand->object = object_value(
		operand->number,
		bits && bits == operand->bits
			? type_builtin(scope->arena,
				       arena_printf(scope->arena, "%c%u",
						    operand->is_signed ? 's' : 'u', bits))
			: operand_promoted(operand));
	operand->object.is_result = is_result;
	operand->object.is_swapped = operand->is_swapped;
	operand->show = (struct show){0};
	return NULL;
}
