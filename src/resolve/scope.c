#include "resolve/scope.h"

void scope_doubt(struct scope *scope, enum doubt_kind kind, const char *format, ...)
{
	CLEANUP_TEXT struct text text = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&text, format, arguments);
	va_end(arguments);
	const char *reason = arena_strdup(scope->arena, text_string(&text));

	scope->open_doubt = scope->open_doubt ?: reason;
	scope->doubts.reasons[kind] = scope->doubts.reasons[kind] ?: reason;
}

const char *scope_take_doubt(struct scope *scope)
{
	const char *reason = scope->open_doubt;

	scope->open_doubt = NULL;
	scope->steps = 0;
	scope->reads_raw_caller_memory = scope->guesses_text = false;
	return reason;
}

const struct named_object *scope_local(const struct scope *scope, const char *name)
{
	vector_for_each(variable, &scope->variables)
		if (variable->name && equals(variable->name, name))
			return variable;
	return NULL;
}

static bool is_length(const struct named_object *parameter)
{
	static const char *const words[] = {"len", "size", "count", "cnt", "bytes"};
	const struct object *object = &parameter->object;

	if (parameter->kind != VARIABLE_PARAMETER || object_type_kind(object) != TYPE_INTEGER)
		return false;
	for (size_t i = 0; parameter->name && i < ARRAY_SIZE(words); i++)
		if (strcasestr(parameter->name, words[i]))
			return true;
	return type_has_typedef(object->type, "size_t") ||
	       type_has_typedef(object->type, "ssize_t");
}

void mark_counted(struct arena *arena, named_object_vector *variables)
{
	for (size_t i = 1; i < variables->count; i++) {
		if (is_length(&variables->items[i]))
			variables->items[i - 1].object.counted_by = arena_copy(
				arena, &variables->items[i].object, sizeof(struct object));
	}
}
