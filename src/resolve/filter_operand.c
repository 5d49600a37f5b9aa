#include "resolve/filter_operand.h"

#include "base/errno_name.h"
#include "resolve/fetch.h"
#include "resolve/formatter.h"
#include "resolve/show_text.h"
#include "resolve/types.h"
#include "resolve/variables.h"

static struct filter_operand constant(struct filter *filter, uint64_t number, bool is_negative)
{
	return (struct filter_operand){.kind = OPERAND_CONSTANT,
				       .number = expr_constant(filter->arena, number),
				       .bits = 64,
				       .is_signed = is_negative,
				       .is_typed = true};
}

struct error *operand_read_value(struct filter *filter, const struct spec_value *value,
				 const struct show *show, struct filter_operand *out)
{
	struct scope *scope = filter->scope;
	const struct object *object = &out->object;
	struct plan_format format;
	struct spec_value *read = arena_copy(filter->arena, value, sizeof(*value));

	read->show = *show;
	*out = (struct filter_operand){.value = read};
	TRY(scope_fetch(scope, value->fetch, &out->object));
	out->untyped_symbol = scope->untyped_symbol;
	out->caller_memory = scope->caller_memory;
	if (object->kind == OBJECT_TEXT) {
		*out = (struct filter_operand){.kind = OPERAND_LITERAL, .text = object->text};
		return NULL;
	}
	if (object->kind == OBJECT_COMM && show->kind != SHOW_DEFAULT && show->kind != SHOW_STRING)
		return error_new("text takes no :TYPE but string");
	if (show->count || show->kind == SHOW_BYTES)
		return error_hint(error_new("a filter cannot compare an array or a dump"),
				  "compare one element, as in X[0], or text with :string(LENGTH)");
	if (object->kind == OBJECT_DATA && show_explicit_format(show, object, &format)) {
		TRY(show_explicit_number(scope, show, object, format.bits, &out->number));
		out->is_typed = true;
	} else if (object_is_number(object) && show_number_format(object, &format)) {
		out->number = object_bits(filter->arena, object, format.bits);
		out->is_typed = object->type != NULL;
		out->is_pointer = object_type_kind(object) == TYPE_POINTER;
		out->is_boolean = format.kind == FORMAT_BOOL;
	} else {
		return NULL;
	}
	out->bits = format.bits;
	out->is_signed = format.kind == FORMAT_SIGNED || format.is_signed;
	if (out->is_signed)
		out->number = expr_bits(filter->arena, out->number, 0, format.bits, true);
	if (format.kind == FORMAT_BIG_ENDIAN || format.kind == FORMAT_IPV4)
		out->number = expr_swap(filter->arena, out->number, format.bits / 8);
	return NULL;
}

static const struct spec_value *value_named(const struct filter *filter, const char *name)
{
	for (size_t i = 0; i < filter->value_names->count; i++)
		if (filter->value_names->items[i] && equals(filter->value_names->items[i], name))
			return &filter->scope->spec->values.items[i];
	return NULL;
}

bool fetch_is_variable(const struct fetch *fetch, const char *name)
{
	while (fetch && fetch->kind == FETCH_CAST)
		fetch = fetch->operand;
	return fetch && fetch->kind == FETCH_VARIABLE && equals(fetch->name, name);
}

/* A global counts only if a value starts from it, and a local only past the function's entry. */
static bool is_in_scope(const struct scope *scope, const char *name)
{
	const struct named_object *local = scope_local(scope, name);
	const struct point *point = &scope->spec->point;
	bool is_in_body =
		!scope->site->is_return &&
		(point->kind != POINT_FUNCTION || point->line || point->offset || point->pattern);

	if (local && (local->kind != VARIABLE_LOCAL || is_in_body))
		return true;
	vector_for_each(value, &scope->spec->values) {
		const struct fetch *root = value->fetch;

		while (root && root->operand)
			root = root->operand;
		if (fetch_is_variable(root, name))
			return true;
	}
	return false;
}

/* NULL, true, false, an enumerator (first of `beside`'s own type) or an errno's name. */
static struct error *named_constant(struct filter *filter, const char *name,
				    const struct filter_operand *beside, struct filter_operand *out,
				    bool *found)
{
	const struct enumerator *enumerator = NULL;
	bool is_signed = false;

	*found = true;
	if (beside && beside->value && object_type_kind(&beside->object) == TYPE_ENUM) {
		const struct type *type = type_strip(beside->object.type);

		is_signed = type->is_signed;
		vector_for_each(candidate, &type->enumerators)
			if (equals(candidate->name, name))
				enumerator = candidate;
	}
	if (!enumerator &&
	    (equals(name, "NULL") || equals(name, "false") || equals(name, "true"))) {
		*out = constant(filter, equals(name, "true"), false);
		return NULL;
	}
	if (!enumerator && errno_number(name)) {
		/* A value shown as an errno goes by that name, with no minus. */
		*out = constant(filter, (uint64_t)errno_number(name), false);
		out->text = name;
		return NULL;
	}
	if (!enumerator)
		TRY(scope_enumerator(filter->scope, name, &enumerator, &is_signed));
	*found = enumerator != NULL;
	if (enumerator)
		*out = constant(filter, enumerator->value,
				is_signed && (int64_t)enumerator->value < 0);
	return NULL;
}

struct error *operand_read_leaf(struct filter *filter, const struct spec_value *value,
				const struct filter_operand *beside, struct filter_operand *out)
{
	const struct fetch *fetch = value->fetch;
	const struct show *show = &value->show;
	bool found = false;

	if (fetch->kind == FETCH_NUMBER && show->kind == SHOW_DEFAULT) {
		*out = constant(filter, fetch->number, fetch->is_negative && fetch->number);
		return NULL;
	}
	if (fetch->kind != FETCH_VARIABLE)
		return operand_read_value(filter, value, show, out);
	const struct spec_value *named = value_named(filter, fetch->name);

	TRY(scope_load_variables(filter->scope));
	if (named) {
		TRY(operand_read_value(filter, named,
				       show->kind == SHOW_DEFAULT ? &named->show : show, out));
		if (!named->name && !fetch_is_variable(named->fetch, fetch->name) &&
		    is_in_scope(filter->scope, fetch->name))
			out->hidden_variable = fetch;
		return NULL;
	}
	if (!scope_local(filter->scope, fetch->name))
		TRY(named_constant(filter, fetch->name, beside, out, &found));
	return found ? NULL : operand_read_value(filter, value, show, out);
}

/* The variable that an operand's name could mean as well. */
static struct error *read_hidden_variable(struct filter *filter,
					  const struct filter_operand *operand, struct object *out)
{
	/* The variable is only asked about, so it may lack a location. */
	const struct fetch *missing = filter->scope->missing;
	struct error *error = scope_fetch(filter->scope, operand->hidden_variable, out);

	filter->scope->missing = missing;
	return error;
}

bool is_text_without_type(const struct object *object)
{
	const struct type *target = object->type ? type_strip(object->type)->target : NULL;

	return is_text_by_default(object) || (target && type_strip(target)->is_char);
}

struct error *operand_check_one_meaning(struct filter *filter, const struct filter_operand *operand,
					bool is_text_test)
{
	struct scope *scope = filter->scope;
	struct object variable;

	if (!operand->hidden_variable)
		return NULL;
	TRY(read_hidden_variable(filter, operand, &variable));
	if (is_text_test ? !is_text_without_type(&variable) : !object_is_number(&variable))
		return NULL;
	const char *name = operand->hidden_variable->name;
	const char *value = scope_text(scope, operand->value->span);
	struct error *error =
		error_new("in the filter, '%s' could be the value '%s' or the variable %s", name,
			  value, name);

	error_hint(error, "to test the value, write %s in the filter, or name it %s=%s", value,
		   name, value);
	error_hint(error, "to test the variable, give the value another name: my_%s=%s", name,
		   value);
	return scope_error_at(scope, error, operand->hidden_variable->span);
}

struct error *operand_need_number(struct filter *filter, const struct filter_operand *operand)
{
	TRY(operand_check_one_meaning(filter, operand, false));
	if (operand->number)
		return NULL;
	struct error *error = error_new("'%s' is not an integer or a pointer",
					scope_text(filter->scope, operand->span));

	error_hint(error,
		   "compare text with \"text\"; floats and whole structs cannot be compared");
	return scope_error_at(filter->scope, error, operand->span);
}
