#include "resolve/call_sites.h"

#include "elf/demangle.h"
#include "plan/pattern.h"
#include "resolve/symbol_names.h"
#include "spec/point.h"

static struct error *check_root(const struct spec *spec)
{
	const struct point *point = &spec->point;
	const bool is_function = point->kind == POINT_FUNCTION || point->kind == POINT_ADDRESS ||
				 point->kind == POINT_FILE_OFFSET;

	if (!is_function || point_names_lines(point) || (point->has_offset && point->offset))
		return error_hint(error_at(error_usage("this must be a whole function"), spec->text,
					   point->span),
				  "write FUNC, or 'FUNC%%return if CONDITION'");
	if (spec->starts.span.length || spec->after)
		return error_at(error_usage("a root call cannot start or end a pair"), spec->text,
				spec->after ? spec->ends.span : spec->starts.span);
	return NULL;
}

static const struct spec *adapted(struct arena *arena, const struct spec *spec, bool is_step)
{
	if (!spec)
		return NULL;

	struct spec *copy = arena_copy(arena, spec, sizeof(*spec));

	copy->alternative = adapted(arena, spec->alternative, is_step);
	copy->point.is_return = !is_step;
	if (!is_step)
		return copy;
	copy->point.has_all_lines = true;
	copy->point.is_syscall_event = false;
	copy->filter = NULL;
	copy->values = (typeof(copy->values)){0};
	return copy;
}

struct error *adapt_to_role(struct resolver *resolver, const struct request *request,
			    const struct spec **spec)
{
	const bool is_step = request->role == ROLE_INNER && resolver->options.view == CALLS_STEP;

	if (request->role == ROLE_INNER && !is_step)
		return NULL;
	TRY(check_root(*spec));
	if (is_step && (*spec)->point.kind != POINT_FUNCTION)
		return error_usage("--step takes a function by its name");
	if (request->role == ROLE_CALLEE && ((*spec)->values.count || (*spec)->filter))
		return error_usage("--callees takes a glob, with no values or condition");
	*spec = adapted(&resolver->arena, *spec, is_step);
	return NULL;
}

/* Reading the DWARF of thousands of functions would take minutes, and BTF has their prototypes. */
static struct error *add_callee(struct finder *finder, struct image *image,
				const struct symbol *symbol)
{
	struct resolver *resolver = finder->resolver;
	struct site site = {.image = image,
			    .symbol = symbol,
			    .function = symbol->name,
			    .is_return = true,
			    .is_trusted = true};
	struct btf_info *btf;

	if (symbol->kind != SYMBOL_CODE || !symbol_is_function(symbol))
		return NULL;
	/* Only a breakpoint could take these. */
	if (image->rules && (refusal_may_be_blacklisted(symbol->name) ||
			     refusal_lacks_ftrace_entry(image->rules, symbol)))
		return NULL;
	TRY(image_btf(resolver, image, &btf));
	if (!btf)
		return finder_add_symbol(finder, site);
	vector_push(&resolver->arena, &finder->sites, site);
	return NULL;
}

static struct error *add_whole_kernel(struct finder *finder, struct image *vmlinux)
{
	image_vector images = {0};

	vector_push(&finder->resolver->arena, &images, vmlinux);
	if (vmlinux->is_live)
		TRY(image_loaded_modules(finder->resolver, NULL, &images));
	vector_for_each(image, &images) {
		const struct symbol_table *table = (*image)->symbols;

		for (const struct symbol *symbol = table->items;
		     symbol < table->items + table->count; symbol++) {
			if (symbol->kind == SYMBOL_CODE && image_owns(*image, symbol))
				TRY(add_callee(finder, *image, symbol));
		}
	}
	return NULL;
}

struct error *find_callee_sites(struct finder *finder)
{
	const callee_vector *callees = finder->request->callees;
	struct resolver *resolver = finder->resolver;
	struct image *own;

	TRY(image_of_target(resolver, finder->target, &own));
	if (!callees->count)
		return add_whole_kernel(finder, own);
	vector_for_each(callee, callees) {
		struct image *image = own;
		symbol_vector symbols = {0};

		if (callee->module)
			TRY(image_module(resolver, callee->module, &image));
		image_find_symbols(image, callee->name, &resolver->arena, &symbols);
		vector_for_each(symbol, &symbols)
			TRY(add_callee(finder, image, *symbol));
	}
	return NULL;
}

/* Aliases are one function, unless their addresses are hidden. */
static void **claim_of(struct resolver *resolver, const struct site *site)
{
	const uint64_t key[] = {site->image->id, site->image->hides_addresses
							 ? (uintptr_t)site->symbol
							 : site->symbol->address};

	return table_slot(&resolver->arena, &resolver->call_sites, key, sizeof(key));
}

void drop_unwanted_sites(struct finder *finder)
{
	struct resolver *resolver = finder->resolver;
	const bool is_callee = finder_role(finder) == ROLE_CALLEE;
	const bool may_exclude = is_callee || finder->spec->point.is_glob;
	size_t kept = 0;

	vector_for_each(site, &finder->sites) {
		if (may_exclude &&
		    (name_is_excluded(&resolver->options.excluded, site->function) ||
		     (is_callee && is_mangled(site->symbol->name) &&
		      name_is_excluded(&resolver->options.excluded,
				       symbol_display_name(&resolver->arena, site->symbol)))))
			continue;
		/* A call shows a system call's arguments, and not the registers that hold them. */
		if (finder_role(finder) != ROLE_INNER && !finder->request->callees &&
		    !finder->spec->is_kernel_syntax && !finder->spec->values.count &&
		    !finder->spec->filter)
			site->is_syscall |= site_is_syscall_entry(site);
		if (!is_callee || !*claim_of(resolver, site))
			finder->sites.items[kept++] = *site;
	}
	finder->has_excluded = kept != finder->sites.count;
	finder->sites.count = kept;
}

void claim_call_sites(struct finder *finder)
{
	for (size_t i = 0; finder_role(finder) != ROLE_INNER && i < finder->sites.count; i++)
		*claim_of(finder->resolver, &finder->sites.items[i]) = finder->resolver;
}
