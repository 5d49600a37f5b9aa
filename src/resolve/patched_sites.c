/*
 * A replaced function is probed at its old entry. That sees each call once, whichever patch is on
 * top, during a transition, and after a patch has come or gone; and its parameters are known. Only
 * a patch that calls its own version directly goes round it, and then the new entries are probed.
 */
#include "resolve/patched_sites.h"

#include "arch/architecture.h"

static const replaced_vector *replaced_functions(struct resolver *resolver)
{
	if (!resolver->has_read_patches)
		live_patches_read(LIVE_PATCH_FOLDER, &resolver->arena, &resolver->replaced);
	resolver->has_read_patches = true;
	return &resolver->replaced;
}

static bool is_in(const struct replaced_function *replaced, const struct site *site)
{
	const struct image *image = site->image;

	return image->kind != IMAGE_USER && image->is_live &&
	       replaced_function_is(replaced, image->kind == IMAGE_MODULE ? image->name : NULL,
				    image->symbols, site->symbol);
}

/* The entry runs up to its ftrace call, but code that is inlined there does not. */
static bool is_before_diversion(const struct site *site)
{
	size_t size = 0;
	const uint8_t *code = site->image->binary ? binary_bytes_at(site->image->binary,
								    site->symbol->address, &size)
						  : NULL;

	return !site_is_inlined(site) &&
	       (site_is_entry(site) ||
		(code && site->offset && site->offset == arch->code->landing_pad(code, size)));
}

static struct error *add_way_forward(struct resolver *resolver,
				     const struct replaced_function *replaced, struct error *error)
{
	struct symbol_table *kallsyms;
	symbol_vector related = {0};
	CLEANUP_ERROR struct error *unread = kernel_symbols(resolver->kernel, &kallsyms);

	error_hint(error, "the entry and the return of %s still see its calls", replaced->name);
	if (!unread)
		symbol_table_find_stem(kallsyms, replaced->name, &resolver->arena, &related);
	vector_for_each(symbol, &related)
		if (same_text((*symbol)->module, replaced->patch))
			return error_hint(
				error,
				"the new code is %s:%s, which has lines and offsets of its own",
				replaced->patch, replaced->name);
	return error_hint(error, "the new code is among the functions that -m %s -F lists",
			  replaced->patch);
}

struct error *check_not_replaced(struct resolver *resolver, const struct site *site)
{
	if (site->image->kind == IMAGE_USER || !site->image->is_live)
		return NULL;
	struct error *error = NULL;

	vector_for_each(replaced, replaced_functions(resolver)) {
		if (!is_in(replaced, site) || is_before_diversion(site))
			continue;
		if (error) {
			error_hint(error, "the live patch %s replaces it too", replaced->patch);
			continue;
		}
		error = error_new("cannot probe %s: the live patch %s %s %s",
				  site_describe(&resolver->arena, site), replaced->patch,
				  replaced->in_transition
					  ? "is in transition, and for some tasks replaces"
					  : "replaces",
				  replaced->name);
		error = add_way_forward(resolver, replaced, error);
	}
	return error;
}

bool is_patch_in_passing(const struct finder *finder, const struct image *image)
{
	return image->kind == IMAGE_MODULE && image->is_live &&
	       finder->target.kind == TARGET_KERNEL && !finder->spec->point.module &&
	       module_is_live_patch(image->name);
}

static bool is_own_code(const struct site *site, const char *name)
{
	return !site_is_inlined(site) && equals(site->symbol->name, name);
}

/* The patch's site that matches one in the replaced function, or NULL. */
static struct site *new_site(struct finder *finder, const struct replaced_function *replaced)
{
	vector_for_each(site, &finder->sites)
		if (site->symbol && site->image->kind == IMAGE_MODULE &&
		    equals(site->image->name, replaced->patch) && is_own_code(site, replaced->name))
			return site;
	return NULL;
}

/* The new entries see every call only while each patch has one, and stays as it is. */
static struct error *prefers_new_entries(struct finder *finder, const struct site *old, bool *out)
{
	struct resolver *resolver = finder->resolver;
	bool is_needed = false, is_possible = site_is_entry(old) && !resolver->options.will_save;
	struct symbol_table *kallsyms;

	*out = false;
	vector_for_each(replaced, &resolver->replaced) {
		if (!is_possible || !is_in(replaced, old))
			continue;
		TRY(kernel_symbols(resolver->kernel, &kallsyms));
		is_possible = !replaced->in_transition && new_site(finder, replaced);
		enum direct_calls calls = live_patch_direct_calls(replaced, kallsyms);

		is_needed |= calls == DIRECT_CALLS_FOUND ||
			     (calls == DIRECT_CALLS_UNKNOWN && old->image->hides_addresses);
	}
	*out = is_needed && is_possible;
	return NULL;
}

/* A site is dropped by taking its symbol away. */
static struct error *choose_for(struct finder *finder, struct site *old)
{
	bool takes_new;

	TRY(prefers_new_entries(finder, old, &takes_new));
	vector_for_each(replaced, &finder->resolver->replaced) {
		struct site *patched = is_in(replaced, old) ? new_site(finder, replaced) : NULL;

		if (patched && takes_new)
			patched->identity = old->identity;
		else if (patched)
			patched->symbol = NULL;
	}
	if (takes_new)
		old->symbol = NULL;
	return NULL;
}

static bool is_enabled(const struct resolver *resolver, const char *patch)
{
	vector_for_each(replaced, &resolver->replaced)
		if (equals(replaced->patch, patch))
			return true;
	return false;
}

/* A disabled patch cannot be enabled again, but its module may stay loaded. */
static void drop_disabled_patches(struct finder *finder)
{
	const struct image *image = NULL;
	bool is_disabled = false;

	/* The sites are sorted by image. If all are in one, that is what the spec means. */
	if (finder->sites.items[0].image == finder->sites.items[finder->sites.count - 1].image)
		return;
	vector_for_each(site, &finder->sites) {
		if (site->image != image)
			is_disabled = is_patch_in_passing(finder, site->image) &&
				      !is_enabled(finder->resolver, site->image->name);
		image = site->image;
		if (is_disabled)
			site->symbol = NULL;
	}
}

struct error *choose_patched_sites(struct finder *finder)
{
	size_t kept = 0;

	if (finder->target.kind != TARGET_KERNEL || finder->sites.count < 2 ||
	    !finder->sites.items[0].image->is_live)
		return NULL;
	if (replaced_functions(finder->resolver)->count)
		vector_for_each(site, &finder->sites)
			if (site->symbol && !site_is_inlined(site))
				TRY(choose_for(finder, site));
	drop_disabled_patches(finder);
	vector_for_each(site, &finder->sites)
		if (site->symbol)
			finder->sites.items[kept++] = *site;
	finder->sites.count = kept;
	return NULL;
}
