#include "resolve/explain.h"

#include "resolve/global_symbols.h"
#include <inttypes.h>

#include "base/suggest.h"
#include "kernel/extensions.h"
#include "resolve/symbol_names.h"
#include "resolve/tracepoint_parameters.h"

enum {
	NAMES_SHOWN = 24,
	RANGES_SHOWN = 12
};

struct error *scope_no_parameters(struct scope *scope, struct error *error)
{
	const struct site *site = scope->site;

	if (site->is_watch)
		return error_hint(error, "a watchpoint has $old and $new, and globals as @NAME");
	if (site->is_syscall)
		error_hint(error, "$arg1 to $arg6 are the arguments of a system call");
	else if (site->is_tracepoint)
		error_hint(error, "%s; $argN are its parameters, as 64-bit words", scope->doubt);
	else if (scope->doubt)
		error_hint(error, "%s; $argN and %%REG read registers as they are", scope->doubt);
	else
		error_hint(error, "$argN and %%REG need no debug info");
	if (site->image->kind == IMAGE_MODULE &&
	    (site->image->is_live || site->image->is_awaited) &&
	    !has_extension(scope->resolver->kernel, EXTENSION_MODULE_BTF))
		error_hint(error, "modules have BTF from Linux 5.11");
	return resolver_wants_dwarf(scope->resolver, site->image, error);
}

struct error *scope_unknown_variable(struct scope *scope, const char *name)
{
	const struct site *site = scope->site;
	string_vector names = {0};

	if (!scope_knows_parameters(scope))
		return scope_no_parameters(
			scope, error_new("cannot tell where %s has '%s'", site->function, name));
	if (site->is_tracepoint)
		return scope_no_tracepoint_parameter(scope, name);

	struct error *error = error_new("%s has no variable '%s'", site->function, name);

	vector_for_each(variable, &scope->variables)
		if (variable->name && variable->object.location.kind != LOCATION_NONE)
			vector_push(scope->arena, &names, variable->name);
	const char *near = suggest_among(name, &names);
	const char *available = string_vector_join(scope->arena, &names, " ", NAMES_SHOWN);
	const struct symbol *global = symbol_table_find(site->image->symbols, name);

	if (near)
		return error_hint(error, "did you mean '%s'? available here: %s", near, available);
	if (names.count)
		error_hint(error, "available here: %s", available);
	if (scope_imported(scope, name))
		error_hint(error, "it is a library's, and not in this file's DWARF: probe that "
				  "library, with -x");
	else if (global && global->kind == SYMBOL_DATA)
		error_hint(error, "the global of that name is @%s", name);
	else if (site->is_return && equals(name, "retval"))
		error_hint(error, "the result is $retval, in single quotes");
	else if (site->point.instance)
		error_hint(error, "a local may be in scope at another line: see -L and -V");
	return resolver_wants_dwarf(scope->resolver, site->image, error);
}

struct error *scope_describe_ranges(struct scope *scope, const struct variable *variable,
				    const char **out)
{
	const struct site *site = scope->site;
	CLEANUP_TEXT struct text text = {0};
	const struct symbol *current = NULL;
	range_vector ranges = {0};

	TRY(debug_info_ranges(site->image->debug, &site->point, variable, scope->arena, &ranges));
	vector_for_each(range, &ranges) {
		const struct symbol *symbol = symbol_table_at(site->image->symbols, range->start);

		if (!symbol)
			continue;
		if (symbol == current)
			text_add_char(&text, ',');
		else
			text_printf(&text, "%s%s+<", current ? "> " : "",
				    symbol_display_name(scope->arena, symbol));
		text_printf(&text, "%" PRIu64 "-%" PRIu64, range->start - symbol->address,
			    range->end - symbol->address);
		current = symbol;
	}
	*out = current ? arena_printf(scope->arena, "%s>", text_string(&text)) : NULL;
	return NULL;
}

/* The lines of the site's own copy of the function at which the variable has a location. */
static struct error *lines_with_location(struct scope *scope, const char *name,
					 string_vector *lines)
{
	const struct site *site = scope->site;
	const struct function *function = site->point.instance->function;
	code_point_vector points = {0};
	uint32_t last = 0;

	TRY(debug_info_find_lines(site->image->debug, function, NULL, function->line, UINT32_MAX,
				  scope->arena, &points));
	vector_for_each(point, &points) {
		variable_vector variables = {0};

		if (point->line == last || point->instance != site->point.instance)
			continue;
		TRY(debug_info_variables(site->image->debug, point, scope->arena, &variables));
		vector_for_each(variable, &variables)
			if (variable->name && equals(variable->name, name) &&
			    variable->location.kind != LOCATION_NONE) {
				last = point->line;
				vector_push(scope->arena, lines,
					    arena_printf(scope->arena, "%s:%" PRIu32,
							 function->name, last - function->line));
			}
	}
	return NULL;
}

struct error *scope_no_location(struct scope *scope, const struct fetch *root)
{
	const struct site *site = scope->site;
	const struct named_object *local =
		root->kind == FETCH_VARIABLE ? scope_local(scope, root->name) : NULL;
	const char *ranges = NULL;
	string_vector lines = {0};
	struct variable variable =
		local && local->variable ? *local->variable : (struct variable){0};

	if (!local && root->kind == FETCH_VARIABLE && site->point.instance)
		TRY(debug_info_global(site->image->debug, &site->point, root->name, &variable));
	if (location_is_thread_local(&variable.location))
		return scope_error_at(
			scope,
			error_hint(error_new("the thread-local '%s' cannot be reached", root->name),
				   "that takes the types of the kernel that it runs on: its BTF, "
				   "or -k VMLINUX"),
			root->span);
	if (local && local->variable) {
		TRY(scope_describe_ranges(scope, local->variable, &ranges));
		/* The lines are only a hint, and a file with no code has none. */
		error_destroy(lines_with_location(scope, root->name, &lines));
	}
	struct error *error = error_new(
		"'%s' has no location at %s%s", scope_text(scope, root->span),
		site->is_return ? "the return of " : "", site_describe(scope->arena, site));

	if (lines.count)
		error_hint(error, "it has one at %s",
			   string_vector_join(scope->arena, &lines, " ", RANGES_SHOWN));
	if (ranges)
		error_hint(error, "by offset, DWARF places it in %s", ranges);
	else if (local && local->variable && !lines.count)
		error_hint(error, "the compiler left it none anywhere in this function");
	else if (local && !site->point.instance)
		error_hint(error,
			   "without DWARF a parameter is known only at the entry and the return");
	return scope_error_at(scope, resolver_wants_dwarf(scope->resolver, site->image, error),
			      root->span);
}
