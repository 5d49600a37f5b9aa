#include "resolve/tracepoint_parameters.h"

#include <inttypes.h>

#include "base/suggest.h"
#include "type/name.h"

enum {
	MAX_PARAMETERS = 12 /* that the kernel hands to a BPF program */
};

/* Each takes a pointer, and then the tracepoint's parameters. Which have types depends on the
 * build. */
static const char *const prefixes[] = {"__traceiter_", "__probestub_", "__bpf_trace_",
				       "trace_event_raw_event_", "perf_trace_"};

static struct error *prototype_in_dwarf(struct scope *scope, const char *name)
{
	struct debug_info *debug = scope->site->image->debug;
	function_vector functions = {0};

	TRY(debug_info_find_functions(debug, name, false, scope->arena, &functions));
	if (functions.count != 1 || !functions.items[0]->instances.count)
		return NULL;
	return debug_info_prototype(debug, functions.items[0]->instances.items[0],
				    &scope->prototype);
}

static struct error *has_names(const struct type *prototype, bool *out)
{
	const member_vector *parameters;

	TRY(type_members(prototype, &parameters));
	*out = parameters->count && parameters->items[parameters->count - 1].name;
	return NULL;
}

static struct error *find_prototype(struct scope *scope)
{
	const struct site *site = scope->site;
	const struct type *pointer = NULL;
	struct btf_info *btf;
	bool is_named = false;
	size_t count;

	TRY(image_btf(scope->resolver, site->image, &btf));
	/* The last three are named after a class, which may also be the name of one of its
	 * tracepoints. */
	for (size_t i = 0; btf && !is_named && i < ARRAY_SIZE(prefixes); i++) {
		const struct type *prototype = btf_info_function(
			btf, arena_printf(scope->arena, "%s%s", prefixes[i], site->function),
			&count);

		if (prototype && count == 1)
			TRY(has_names(prototype, &is_named));
		scope->prototype = is_named ? prototype : NULL;
	}
	if (!scope->prototype && site->image->debug)
		TRY(prototype_in_dwarf(scope, site->symbol->name));
	if (!scope->prototype && btf)
		TRY(btf_info_type(btf, TYPE_TYPEDEF,
				  arena_printf(scope->arena, "btf_trace_%s", site->function),
				  &pointer));
	if (pointer && type_strip(pointer)->kind == TYPE_POINTER)
		scope->prototype = type_strip(type_strip(pointer)->target);
	if (!scope->prototype)
		scope->doubt = "there is no BTF for the tracepoint";
	return NULL;
}

struct error *scope_add_tracepoint_parameters(struct scope *scope)
{
	const member_vector *parameters;

	TRY(find_prototype(scope));
	if (!scope->prototype)
		return NULL;
	TRY(type_members(scope->prototype, &parameters));
	for (size_t i = 1; i < parameters->count; i++)
		vector_push(scope->arena, &scope->variables,
			    (struct named_object){
				    .name = parameters->items[i].name
						    ?: arena_printf(scope->arena, "arg%zu", i),
				    .kind = VARIABLE_PARAMETER,
				    .object = object_value(
					    expr_leaf(scope->arena, EXPR_ARGUMENT, i - 1),
					    parameters->items[i].type)});
	return NULL;
}

static struct error *add_parameters_hint(struct scope *scope, struct error *error)
{
	string_vector all = {0};

	vector_for_each(parameter, &scope->variables) {
		const char *type = type_name(scope->arena, parameter->object.type);

		vector_push(scope->arena, &all,
			    arena_printf(scope->arena, "%s%s%s", type,
					 ends_with(type, "*") ? "" : " ", parameter->name));
	}
	return all.count ? error_hint(error, "its parameters are: %s",
				      string_vector_join(scope->arena, &all, ", ", SIZE_MAX))
			 : error;
}

struct error *scope_tracepoint_argument(struct scope *scope, uint64_t number, struct object *out)
{
	if (number > (scope->prototype ? scope->variables.count : MAX_PARAMETERS))
		return add_parameters_hint(scope, error_new("%s has no parameter %" PRIu64,
							    scope->site->place.symbol, number));
	*out = scope->prototype
		       ? scope->variables.items[number - 1].object
		       : object_value(expr_leaf(scope->arena, EXPR_ARGUMENT, number - 1), NULL);
	return NULL;
}

/* "prev->comm" for the field prev_comm or comm, or NULL. */
static const char *member_like(struct scope *scope, const char *field)
{
	vector_for_each(parameter, &scope->variables) {
		const size_t length = strlen(parameter->name);
		const char *name = starts_with(field, parameter->name) && field[length] == '_'
					   ? field + length + 1
					   : field;
		struct member member = {0};

		if (object_type_kind(&parameter->object) == TYPE_POINTER &&
		    has_members(type_strip(parameter->object.type)->target))
			error_destroy(type_find_member(type_strip(parameter->object.type)->target,
						       name, &member));
		if (member.type)
			return arena_printf(scope->arena, "%s->%s", parameter->name, name);
	}
	return NULL;
}

struct error *scope_no_tracepoint_parameter(struct scope *scope, const char *name)
{
	struct error *error = add_parameters_hint(
		scope, error_new("%s has no parameter '%s'", scope->site->place.symbol, name));
	string_vector names = {0};

	vector_for_each(parameter, &scope->variables)
		vector_push(scope->arena, &names, parameter->name);

	const char *near = member_like(scope, name) ?: suggest_among(name, &names);

	error_hint(error, "the fields of its formatted event are computed from its parameters, and "
			  "only tracefs has those");
	return near ? error_hint(error, "did you mean '%s'?", near) : error;
}
