#include "resolve/go_calls.h"

#include "arch/go_convention.h"
#include "arch/registers.h"

/* The linker gives the suffix to functions that take their arguments on the stack, if any do not.
 */
bool site_uses_go_registers(const struct site *site)
{
	return !ends_with(site->symbol->name, ".abi0") &&
	       (site->is_unnamed || symbol_table_find(site->image->symbols, "runtime.goexit.abi0"));
}

static struct error *on_stack(const struct site *site)
{
	return error_hint(
		error_new("%s has its arguments and results on the stack", site->function),
		"read them there, as in $stack1");
}

struct error *scope_go_argument_word(struct scope *scope, uint64_t word, const struct expr **out)
{
	if (!site_uses_go_registers(scope->site))
		return on_stack(scope->site);
	if (word >= arch->go.integer_count)
		return error_hint(
			error_new("Go passes only %u words in registers", arch->go.integer_count),
			"name the parameter, or read the stack, as in $stack1");
	*out = expr_at_entry(scope->arena,
			     expr_leaf(scope->arena, EXPR_REGISTER, arch->go.integers[word]));
	return NULL;
}

struct error *scope_go_results(struct scope *scope, named_object_vector *results)
{
	const struct site *site = scope->site;
	member_vector declared = {0};

	TRY(debug_info_go_results(site->image->debug, site->point.instance, scope->arena,
				  &declared));

	struct location *locations = arena_alloc(scope->arena, declared.count, sizeof(*locations));

	if (site_uses_go_registers(site) && !site_is_inlined(site))
		TRY(go_place_results(scope->arena, &declared, locations));
	for (size_t i = 0; i < declared.count; i++) {
		const char *name = declared.items[i].name;

		vector_push(scope->arena, results,
			    (struct named_object){
				    .name = name && *name == '~' ? name + 1 : name,
				    .kind = VARIABLE_RESULT,
				    .object = {.type = declared.items[i].type,
					       .location = locations[i]},
			    });
	}
	return NULL;
}

struct error *scope_go_result(struct scope *scope, struct object *out)
{
	const struct site *site = scope->site;
	named_object_vector results = {0};

	*out = object_value(expr_leaf(scope->arena, EXPR_RETURN_VALUE, 0), NULL);
	if (!site->point.instance)
		return site_uses_go_registers(site) ? NULL : on_stack(site);
	TRY(scope_go_results(scope, &results));
	if (results.count)
		*out = results.items->object;
	else if (!site_is_inlined(site))
		return error_hint(
			error_new("%s has no result, so there is no $retval", site->function),
			"drop $retval; %%%s reads the register whatever it holds",
			register_name(arch->registers->result));
	return NULL;
}
