#include "resolve/prototype.h"

#include "arch/registers.h"
#include "resolve/go_calls.h"
#include "resolve/rust_results.h"
#include "resolve/symbol_names.h"
#include "type/builtin.h"

/* A static that link-time optimisation has given a suffix, which its name in BTF lacks. */
static bool is_renamed(const struct symbol *symbol)
{
	return symbol_renamed_length(symbol) > symbol_stem_length(symbol->name);
}

/* BTF knows functions only by name, so the name must lead to this one and no other. */
static const char *doubt_in_btf(struct arena *arena, const struct site *site)
{
	const struct symbol *own = site->symbol;
	symbol_vector related = {0};

	if (symbol_is_clone(own))
		return arena_printf(arena,
				    "%s is a clone, whose arguments the compiler may have "
				    "moved or dropped",
				    own->name);
	symbol_table_find_stem(site->image->symbols, own->name, arena, &related);
	vector_for_each(symbol, &related) {
		if (*symbol == own || !image_owns(site->image, *symbol) ||
		    !symbol_is_function(*symbol) || symbol_is_part(*symbol))
			continue;
		if (!symbol_is_clone(*symbol) || !own->is_global || is_renamed(own))
			return arena_printf(arena,
					    "several functions are named %s, and BTF does not "
					    "say which prototype is whose",
					    own->name);
	}
	return NULL;
}

static struct error *prototype_in_btf(struct resolver *resolver, const struct site *site,
				      const struct type **out, const char **doubt)
{
	struct btf_info *btf;
	size_t count = 0;

	*out = NULL;
	*doubt = NULL;
	TRY(image_btf(resolver, site->image, &btf));
	if (site->is_unnamed || site->image->kind == IMAGE_USER)
		return NULL;
	if (!btf) {
		*doubt = resolver->options.no_btf ? "--no-btf is given" : "there is no BTF";
		return NULL;
	}
	*doubt = doubt_in_btf(&resolver->arena, site);
	if (*doubt)
		return NULL;
	const char *name = site->symbol->name;
	const struct type *prototype =
		btf_info_function(btf, name, &count)
			?: btf_info_function(
				   btf,
				   arena_strndup(&resolver->arena, name, symbol_stem_length(name)),
				   &count);

	if (prototype && count == 1)
		*out = prototype;
	else
		*doubt = arena_printf(&resolver->arena, "BTF has %s for %s",
				      prototype ? "several prototypes" : "no prototype",
				      site->symbol->name);
	return NULL;
}

struct error *site_btf_prototype(struct resolver *resolver, const struct site *site,
				 const struct type **out, const char **doubt)
{
	TRY(prototype_in_btf(resolver, site, out, doubt));
	if (*out && is_renamed(site->symbol)) {
		*out = NULL;
		*doubt = "BTF has it under another name than its symbol's";
	}
	return NULL;
}

/* Rust's own calling convention is unspecified, and Go's is another. */
struct error *site_lay_out_call(const struct site *site, const struct type *prototype,
				struct arena *arena, struct call_layout *layout)
{
	const struct instance *instance = site->point.instance;

	*layout = (struct call_layout){0};
	if (instance &&
	    (!instance->follows_convention || site->image->is_go || symbol_is_clone(site->symbol)))
		return NULL;
	TRY(call_layout_init(arena, prototype, layout));
	if (instance && !type_strip(prototype)->is_variadic &&
	    debug_info_omits_parameter(instance, layout->words))
		*layout = (struct call_layout){.result = layout->result};
	return NULL;
}

struct error *scope_load_prototype(struct scope *scope)
{
	const struct site *site = scope->site;
	const struct instance *instance = site->point.instance;

	if (scope->has_prototype || site->is_tracepoint || site->is_watch)
		return NULL;
	if (instance)
		TRY(debug_info_prototype(site->image->debug, instance, &scope->prototype));
	else
		TRY(prototype_in_btf(scope->resolver, site, &scope->prototype, &scope->doubt));
	if (scope->prototype)
		TRY(site_lay_out_call(site, scope->prototype, scope->arena, &scope->layout));
	scope->has_prototype = true;
	return NULL;
}

static struct error *doubt_if_result_is_dropped(struct scope *scope)
{
	const struct site *site = scope->site;
	bool may_be = strstr(site->symbol->name, ".isra.") || symbol_is_part(site->symbol);

	if (may_be) {
		scope_doubt(scope, DOUBT_CLONE_RESULT,
			    "%s is a clone: if no caller uses its result the compiler may have "
			    "dropped it, and $retval then means nothing",
			    site->symbol->name);
		return NULL;
	}
	if (site->point.instance)
		TRY(debug_info_may_lack_result(site->image->debug, site->point.instance, &may_be));
	if (may_be)
		scope_doubt(scope, DOUBT_LOCAL_RESULT,
			    "%s is local to its file: if no caller needs its result the compiler "
			    "may have dropped it, and $retval then means nothing",
			    site->function);
	return NULL;
}

struct error *scope_result(struct scope *scope, struct object *out)
{
	const struct site *site = scope->site;

	if (!site->is_return)
		return error_hint(error_new("$retval exists only when a function returns"),
				  "probe %s%%return", site->function);
	if (site->image->is_go)
		return scope_go_result(scope, out);
	TRY(scope_load_prototype(scope));
	const bool is_typed =
		scope->prototype && !(site->point.instance && site->point.instance->is_assembly);
	const struct type *type = is_typed ? type_strip(scope->prototype)->target : NULL;

	/* An entry that is an alias, as for a call with no arguments, is not in BTF. */
	if (!type && site->is_syscall)
		type = type_builtin(scope->arena, "long");
	if (type && type_strip(type)->kind == TYPE_VOID)
		return error_hint(
			error_new("%s returns void, so there is no $retval", site->function),
			"drop $retval; %%%s reads the register whatever it holds",
			register_name(arch->registers->result));
	*out = object_value(expr_leaf(scope->arena, EXPR_RETURN_VALUE, 0), type);
	out->is_result = true;
	if (is_typed && (scope->layout.parameters || scope->layout.result.kind != LOCATION_NONE))
		out->location = scope->layout.result;
	else if (!object_is_number(out))
		out->location = (struct location){0};
	if (out->location.kind == LOCATION_NONE && site->point.instance &&
	    site->point.instance->is_rust && !site_is_inlined(site))
		TRY(scope_rust_result(scope, type, &out->location));
	if (out->location.kind == LOCATION_MEMORY && !site_is_inlined(site))
		scope->result_address = out->location.expr;
	if (site->compat && site->compat->has_other_result)
		scope_doubt(scope, DOUBT_COMPAT, "%s stores the call's result, and returns 0",
			    site->symbol->name);
	return site_is_inlined(site) ? NULL : doubt_if_result_is_dropped(scope);
}
