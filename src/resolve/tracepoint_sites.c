#include "resolve/tracepoint_sites.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "resolve/trace_events.h"
#include "resolve/unknown_module.h"

/* The tracepoints of a target whose names match a glob, in any system. */
struct catalog {
	const struct trace_events *events;
	site_vector sites;
};

static void add_image(struct arena *arena, struct image *image, const char *glob,
		      struct catalog *catalog)
{
	for (size_t i = 0; i < image->symbols->count; i++) {
		const struct symbol *symbol = &image->symbols->items[i];

		if (!starts_with(symbol->name, TRACEPOINT_PREFIX) || strchr(symbol->name, '.') ||
		    !image_owns(image, symbol))
			continue;

		const char *name = symbol->name + strlen(TRACEPOINT_PREFIX);
		const char *system = table_get_string(&catalog->events->systems, name);

		if (fnmatch(glob, name, 0) == 0)
			vector_push(arena, &catalog->sites,
				    (struct site){
					    .image = image,
					    .symbol = symbol,
					    .function = name,
					    .identity = symbol,
					    .is_tracepoint = true,
					    .system = system,
					    .place = {.symbol = arena_printf(arena, "%s:%s",
									     system ?: "tp", name),
						      .anchor = name}});
	}
}

static struct error *read_catalog(struct resolver *resolver, struct target target, const char *glob,
				  struct catalog *catalog)
{
	static const struct trace_events of_another_kernel = {
		.problem = "a module's file does not have it"};
	struct arena *arena = &resolver->arena;
	image_vector images = {0};
	struct image *image;

	*catalog = (struct catalog){.events = &of_another_kernel};
	TRY(image_of_target(resolver, target, &image));
	if (image->kind == IMAGE_VMLINUX || image->is_live)
		TRY(resolver_trace_events(resolver, &catalog->events));
	vector_push(arena, &images, image);
	if (image->kind == IMAGE_VMLINUX && image->is_live)
		TRY(image_loaded_modules(
			resolver, arena_printf(arena, TRACEPOINT_PREFIX "%s", glob), &images));
	vector_for_each(each, &images)
		add_image(arena, *each, glob, catalog);
	return NULL;
}

static bool is_in_system(const struct site *site, const char *system)
{
	return !system || (site->system && fnmatch(system, site->system, 0) == 0);
}

/*
 * These fire while a lock that was just taken is held, and that may be the lock of a ring buffer.
 * A program there would wait for it for ever, unless the kernel's BPF locks notice.
 */
static bool may_deadlock(struct resolver *resolver, const struct site *site)
{
	struct image *vmlinux;

	if (fnmatch("lock_@(acquired|release)", site->function, FNM_EXTMATCH) == 0)
		return true;
	if (!equals(site->function, "contention_end"))
		return false;

	CLEANUP_ERROR struct error *error = image_vmlinux(resolver, &vmlinux);

	return error || !symbol_table_find(vmlinux->symbols, "resilient_queued_spin_lock_slowpath");
}

/* Why the site cannot be probed, or NULL. */
static const char *obstacle(struct resolver *resolver, const struct site *site)
{
	struct symbol_table *kallsyms = NULL;

	if (may_deadlock(resolver, site))
		return "it fires with a ring buffer's lock held, and could deadlock this kernel";
	if (site->image->kind == IMAGE_MODULE && site->image->is_live)
		error_destroy(kernel_symbols(resolver->kernel, &kallsyms));
	if (kallsyms && symbol_table_count(kallsyms, site->symbol->name) > 1)
		return "several have its name, and the kernel attaches by name alone";
	return NULL;
}

static struct error *no_such_tracepoint(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	struct arena *arena = &finder->resolver->arena;
	const char *wanted = arena_printf(arena, "%s:%s", point->provider ?: "tp", point->name);
	string_vector names = {0};
	struct catalog all;
	const char *near = NULL;

	TRY(read_catalog(finder->resolver, finder->target, "*", &all));
	if (all.events->problem && point->provider && point->is_glob)
		return error_hint(error_new("cannot tell the systems of tracepoints from the "
					    "kernel's list of events: %s",
					    all.events->problem),
				  "leave the system out, as in 'tp:%s_*'", point->provider);
	vector_for_each(site, &all.sites) {
		finder->names_something |= point->provider && is_in_system(site, point->provider);
		vector_push(arena, &names,
			    point->provider ? site->place.symbol
					    : arena_printf(arena, "tp:%s", site->function));
		near = equals(site->function, point->name) ? site->place.symbol : near;
	}
	finder->names_something |= near != NULL;
	near = near ?: suggest_among(wanted, &names);

	struct error *error = error_new(
		point->is_glob ? "no tracepoint matches %s" : "there is no tracepoint %s", wanted);

	if (near)
		error_hint(error, "did you mean '%s'?", near);
	return error_hint(error, "-F 'tp:*:*' lists those of the kernel and its loaded modules");
}

static struct error *find_in_target(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	struct catalog catalog;

	if (finder->target.kind == TARGET_USER)
		return error_hint(error_new("a tracepoint is in the kernel, but -x is given"),
				  "put specs for the kernel before -x");
	TRY(read_catalog(finder->resolver, finder->target, point->name, &catalog));
	vector_for_each(site, &catalog.sites) {
		/* A name is enough where systems cannot be known. */
		if (!is_in_system(site, point->provider) &&
		    (point->is_glob || !catalog.events->problem))
			continue;

		const char *cause = obstacle(finder->resolver, site);

		finder->names_something = true;
		if (cause && !point->is_glob)
			return error_hint(
				error_new("cannot probe %s: %s", site->place.symbol, cause),
				"probe a function that holds it, or one of its callers");
		if (cause)
			finder_skip(finder, cause, site->place.symbol);
		else
			vector_push(&finder->resolver->arena, &finder->sites, *site);
	}
	return finder->names_something ? NULL : no_such_tracepoint(finder);
}

/* A system is often named after its module, which may be still to load. */
static struct error *find_in_module(struct finder *finder, struct error *error)
{
	const char *system = finder->spec->point.provider;

	if (!error || !system || finder->target.kind != TARGET_KERNEL ||
	    !module_is_awaitable(finder->resolver, system))
		return error;

	struct finder awaited = {.resolver = finder->resolver,
				 .target = {TARGET_MODULE, system},
				 .spec = finder->spec};
	CLEANUP_ERROR struct error *absent = find_in_target(&awaited);

	if (absent)
		return error;
	error_destroy(error);
	*finder = awaited;
	return NULL;
}

struct error *find_tracepoint_sites(struct finder *finder)
{
	return find_in_module(finder, find_in_target(finder));
}

struct error *find_tracepoints_instead(struct finder *finder, const struct spec *spec,
				       struct error *error)
{
	const struct point *point = &spec->point;
	struct resolver *resolver = finder->resolver;

	if (point->kind != POINT_FUNCTION || !point->module || spec->is_kernel_syntax ||
	    finder->target.kind == TARGET_USER)
		return error;

	struct spec *reading = arena_copy(&resolver->arena, spec, sizeof(*spec));
	struct finder other = {.resolver = resolver, .target = finder->target, .spec = reading};

	reading->point.kind = POINT_TRACEPOINT;
	reading->point.provider = point->module;
	reading->point.module = NULL;

	struct error *failure = find_in_target(&other);

	/* The module has been opened as a place for functions, and may have its own. */
	if (image_is_open(resolver, point->module))
		failure = find_in_module(&other, failure);

	/* Where a module has the name too, a misspelt function is as likely. */
	if (failure && !other.sites.count &&
	    (!other.names_something || kernel_module_is_loaded(resolver->kernel, point->module))) {
		if (other.names_something ||
		    (point->is_glob && !module_exists(resolver, point->module)))
			error_hint(error, "as for tracepoints, %s", failure->message);
		error_destroy(failure);
		return error;
	}
	error_destroy(error);
	*finder = other;
	if (!failure && (point->is_return || point->has_offset || point->has_line ||
			 point->has_all_lines || point->file || point->pattern))
		failure = error_hint(error_new("a tracepoint has no return, lines or offsets"),
				     "write %s:%s alone", point->module, point->name);
	return error_at(failure, spec->text, point->span);
}

struct error *list_tracepoints(struct resolver *resolver, struct target target, const char *glob,
			       string_vector *names)
{
	struct arena *arena = &resolver->arena;
	const char *prefix = starts_with(glob, "tp:") ? "tp:" : "", *rest = glob + strlen(prefix);
	const char *colon = strchr(rest, ':'), *name = colon ? colon + 1 : rest;
	const char *system = colon ? arena_strndup(arena, rest, (size_t)(colon - rest)) : NULL;
	struct catalog catalog;

	TRY(read_catalog(resolver, target, name, &catalog));
	if (catalog.events->problem && *prefix && system)
		return error_hint(error_new("cannot tell the systems of tracepoints from the "
					    "kernel's list of events: %s",
					    catalog.events->problem),
				  "-F 'tp:*' lists them by name");
	vector_for_each(site, &catalog.sites) {
		if (is_in_system(site, system) && !obstacle(resolver, site))
			vector_push(arena, names,
				    arena_printf(arena, "%s%s", prefix,
						 system ? site->place.symbol : site->function));
	}
	if (!system || fnmatch(system, "syscalls", 0) != 0)
		return NULL;
	vector_for_each(call, &catalog.events->calls) {
		for (int is_exit = false; is_exit <= true; is_exit++) {
			const char *event =
				arena_printf(arena, "sys_%s%s", is_exit ? "exit" : "enter",
					     *call + strlen("sys"));

			if (fnmatch(name, event, 0) == 0)
				vector_push(arena, names,
					    arena_printf(arena, "%ssyscalls:%s", prefix, event));
		}
	}
	return NULL;
}
