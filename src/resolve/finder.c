#include "resolve/finder.h"

#include "base/log.h"

#include "resolve/folding.h"

enum {
	NAMES_SHOWN = 3
};

/* The linker leaves a replaced __weak function in the kernel, but takes its symbol away. */
static const char replaced_weak[] = "a __weak function that another replaces";

/* Whether the cause of a skip is that the code will not run, so that no event is lost there. */
static bool never_runs(const char *cause)
{
	return cause == replaced_weak || equals(cause, refusal_name(REFUSAL_INIT_TEXT));
}

void finder_mark_unseen(struct finder *finder, const char *function, const char *reason)
{
	*table_slot_string(&finder->resolver->arena, &finder->unseen, function) = (void *)reason;
}

void finder_mark_merged_passes(struct finder *finder, const struct site *site)
{
	finder_mark_unseen(finder, site->function, "the compiler has merged passes of a loop");
	resolver_warn(finder->resolver,
		      "%.*s may run more often than it gives events, since the compiler has merged "
		      "passes of a loop",
		      (int)finder->spec->point.span.length,
		      finder->spec->text + finder->spec->point.span.start);
}

const char *finder_unseen(const struct finder *finder, const struct site *site)
{
	return table_get_string(&finder->unseen, site->function) ?: finder->all_unseen;
}

void finder_skip(struct finder *finder, const char *cause, const char *name)
{
	struct arena *arena = &finder->resolver->arena;
	struct skipped_sites *group = NULL;

	vector_for_each(skipped, &finder->skipped)
		if (equals(skipped->cause, cause))
			group = skipped;
	group = group
			?: vector_push(arena, &finder->skipped,
				       (struct skipped_sites){.cause = cause});
	vector_push(arena, &group->names, name);
	if (!finder->spec->point.is_glob && !never_runs(cause))
		finder->all_unseen = "some of its sites cannot be probed";
}

void finder_report_skipped(struct finder *finder)
{
	struct resolver *resolver = finder->resolver;
	const struct point *point = &finder->spec->point;

	vector_for_each(skipped, &finder->skipped) {
		size_t count = skipped->names.count;
		const char *text = arena_printf(
			&resolver->arena, "%.*s: skipped %zu site%s (%s): %s",
			(int)point->span.length, finder->spec->text + point->span.start, count,
			plural(count), skipped->cause,
			string_vector_join(&resolver->arena, &skipped->names, ", ",
					   log_enabled(LOG_VERBOSE) ? SIZE_MAX : NAMES_SHOWN));

		if (point->is_glob || never_runs(skipped->cause))
			resolver_note(resolver, "%s", text);
		else
			resolver_warn(resolver, "%s", text);
	}
}

static void add_site(struct finder *finder, struct site site)
{
	struct arena *arena = &finder->resolver->arena;

	site.doubt = site.doubt ?: site_folding_doubt(arena, &site);
	site.is_return = finder->spec->point.is_return;
	vector_push(arena, &finder->sites, site);
}

void finder_add_point(struct finder *finder, struct site site)
{
	if (!site.symbol)
		site.symbol = symbol_table_at(site.image->symbols, site.point.address);
	if (!site.symbol) {
		finder_skip(finder, site.image->kind == IMAGE_USER ? "in no symbol" : replaced_weak,
			    site.function);
		return;
	}
	site.offset = site.point.address - site.symbol->address;
	site.is_trusted = true;
	add_site(finder, site);
}

struct error *finder_add_symbol(struct finder *finder, struct site site)
{
	struct debug_info *debug = site.image->debug;
	uint64_t address = site.symbol->address + site.offset;
	const struct instance *instance = NULL;

	if (debug)
		TRY(debug_info_instance_at(debug, address, &instance));
	if (instance && instance->entry == address)
		TRY(debug_info_entry_point(debug, instance, &site.point));
	else if (debug)
		TRY(debug_info_point_at(debug, address, &site.point));
	/*
	 * An offset is in the function that was named, even where it runs another's inlined code.
	 */
	if (instance && site_is_inlined(&site) && !site.sdt) {
		site.inlined_here = site.point.instance;
		site.point.instance = instance;
	}
	site.is_trusted |= site.offset == 0;
	add_site(finder, site);
	return NULL;
}

bool finder_prefer(const struct finder *finder, struct error *failure, struct error **error)
{
	const struct spec *spec = finder->spec;
	bool is_final = !failure || finder->names_something;

	/* Of readings that name nothing the first is the likeliest, unless one is an event line. */
	if (is_final || !*error || (spec->is_kernel_syntax && spec->event)) {
		error_destroy(*error);
		*error = error_at(failure, spec->text, spec->point.span);
	} else {
		error_destroy(failure);
	}
	return is_final;
}

struct error *finder_image(struct finder *finder, struct image **out)
{
	const char *module = finder->spec->point.module;

	if (!module)
		return image_of_target(finder->resolver, finder->target, out);
	/* `-m PATH` gives the file for a MODULE: of that name. */
	if (finder->target.kind == TARGET_MODULE)
		TRY(image_of_target(finder->resolver, finder->target, out));
	if (equals(module, "vmlinux"))
		return image_vmlinux(finder->resolver, out);
	return image_module(finder->resolver, module, out);
}
