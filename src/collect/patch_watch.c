#include "collect/patch_watch.h"

#include "arch/architecture.h"
#include "base/log.h"

/* Where the address cannot be learnt, any function of the site's name counts. */
static bool is_in(struct patch_watch *watch, const struct replaced_function *replaced,
		  const struct plan_site *site)
{
	const struct plan_place *place = &site->place;
	const char *module = plan_module(watch->plan, site->image);
	CLEANUP_ARENA struct arena scratch = {0};
	struct symbol_table *kallsyms;
	symbol_vector related = {0};
	uint64_t anchor = 0;

	if (!same_text(replaced->module, module) || !starts_with(place->symbol, replaced->name))
		return false;
	CLEANUP_ERROR struct error *unread = kernel_symbols(watch->addresses->kernel, &kallsyms);

	if (unread)
		return equals(place->symbol, replaced->name);
	CLEANUP_ERROR struct error *unknown =
		kernel_address(watch->addresses, module, place->anchor, &anchor);

	symbol_table_find_stem(kallsyms, place->symbol, &scratch, &related);
	vector_for_each(symbol, &related)
		if (equals((*symbol)->name, place->symbol) &&
		    same_text((*symbol)->module, module) &&
		    (unknown || !(*symbol)->address ||
		     (*symbol)->address + place->offset == anchor + place->anchor_offset) &&
		    replaced_function_is(replaced, module, kallsyms, *symbol))
			return true;
	return false;
}

/* No instruction but the landing pad lies between an entry and the end of its ftrace call. */
static bool is_before_diversion(const struct plan_site *site)
{
	return !site->is_inlined &&
	       (site_starts_function(site) ||
		(site->place.offset && site->place.offset <= arch->kernel->last_ftrace_call));
}

static bool is_called_directly(const struct replaced_function *replaced)
{
	/* The symbols that the tracer read at its start lack a patch that came later. */
	struct kernel *kernel = kernel_create();
	struct symbol_table *kallsyms;
	CLEANUP_ERROR struct error *error = kernel_symbols(kernel, &kallsyms);
	bool is_called = error || live_patch_direct_calls(replaced, kallsyms) != DIRECT_CALLS_NONE;

	kernel_destroy(kernel);
	return is_called;
}

static void mark(struct patch_watch *watch, const struct plan_site *site, const char *patch,
		 const char *deed)
{
	if (watch->misses_calls[site->event])
		return;
	watch->misses_calls[site->event] = true;
	log_warning("%s: the live patch %s %s %s, so an unknown number of hits is missed",
		    watch->plan->events.items[site->event].name, patch, deed, site->place.symbol);
}

/* The patch that keeps the site from running, or NULL. */
static const struct replaced_function *
silencer(struct patch_watch *watch, const replaced_vector *now, const struct plan_site *site)
{
	if (site_is_user(watch->plan, site))
		return NULL;
	vector_for_each(replaced, now) {
		if (!is_before_diversion(site) && is_in(watch, replaced, site))
			return replaced;
		vector_for_each(exit, &site->breakpoints) {
			if (is_in(watch, replaced,
				  &(struct plan_site){.image = exit->image, .place = exit->place}))
				return replaced;
		}
	}
	return NULL;
}

static void judge_old_code(struct patch_watch *watch, const replaced_vector *now,
			   const struct plan_site *site)
{
	const struct replaced_function *patched = silencer(watch, now, site);

	if (patched)
		mark(watch, site, patched->patch, "replaces");
	vector_for_each(replaced, now)
		if (!watch->misses_calls[site->event] && is_in(watch, replaced, site) &&
		    is_called_directly(replaced))
			mark(watch, site, replaced->patch, "may itself call its version of");
}

static bool is_among(const struct replaced_function *replaced, const replaced_vector *others)
{
	vector_for_each(other, others)
		if (equals(other->patch, replaced->patch) && equals(other->name, replaced->name) &&
		    other->in_transition == replaced->in_transition)
			return true;
	return false;
}

/* A site in a patch's version of a function sees its calls only while that patch is on top. */
static void judge_new_code(struct patch_watch *watch, const replaced_vector *now,
			   const struct plan_site *site)
{
	const struct replaced_function own = {.patch = plan_module(watch->plan, site->image),
					      .name = site->place.symbol};

	if (!own.patch || !is_among(&own, &watch->at_start))
		return;
	if (!is_among(&own, now))
		mark(watch, site, own.patch, "has stopped replacing");
	vector_for_each(replaced, now)
		if (equals(replaced->name, own.name) && !is_among(replaced, &watch->at_start))
			mark(watch, site, replaced->patch, "has taken over");
}

static void judge(struct patch_watch *watch, const replaced_vector *now)
{
	CLEANUP_TEXT struct text state = {0};

	vector_for_each(replaced, now)
		text_printf(&state, "%s %s %d\n", replaced->patch, replaced->name,
			    replaced->in_transition);
	if (equals(text_string(&state), text_string(&watch->state)))
		return;
	watch->state.length = 0;
	text_add(&watch->state, text_string(&state));
	vector_for_each(site, &watch->plan->sites) {
		if (site_is_user(watch->plan, site))
			continue;
		judge_old_code(watch, now, site);
		judge_new_code(watch, now, site);
	}
}

static struct error *refuse_silent_events(struct patch_watch *watch)
{
	const struct plan *plan = watch->plan;
	bool *runs = arena_alloc(&watch->arena, plan->events.count, sizeof(*runs));

	vector_for_each(site, &plan->sites)
		runs[site->event] |= site->from_glob || !silencer(watch, &watch->at_start, site);
	vector_for_each(site, &plan->sites) {
		if (runs[site->event])
			continue;
		const struct replaced_function *replaced = silencer(watch, &watch->at_start, site);

		return error_hint(error_new("cannot probe %s: the live patch %s replaces %s",
					    plan->events.items[site->event].name, replaced->patch,
					    replaced->name),
				  "plan the entry or the return of %s, which still see its calls, "
				  "or the new code in the module %s",
				  replaced->name, replaced->patch);
	}
	return NULL;
}

struct error *patch_watch_init(struct patch_watch *watch, const struct plan *plan,
			       struct kernel_addresses *addresses)
{
	*watch = (struct patch_watch){.plan = plan, .addresses = addresses};
	watch->misses_calls = arena_alloc(&watch->arena, plan->events.count, sizeof(bool));
	live_patches_read(LIVE_PATCH_FOLDER, &watch->arena, &watch->at_start);
	TRY(refuse_silent_events(watch));
	judge(watch, &watch->at_start);
	return NULL;
}

void patch_watch_deinit(struct patch_watch *watch)
{
	text_deinit(&watch->state);
	arena_deinit(&watch->arena);
}

void patch_watch_check(struct patch_watch *watch)
{
	CLEANUP_ARENA struct arena scratch = {0};
	replaced_vector now = {0};

	live_patches_read(LIVE_PATCH_FOLDER, &scratch, &now);
	judge(watch, &now);
}
