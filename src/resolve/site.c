#include "resolve/site.h"

#include <inttypes.h>

#include "base/log.h"
#include "resolve/anchor.h"
#include "resolve/function.h"

enum {
	NAMES_SHOWN = 3
};

/* The linker leaves such code in the kernel, but takes its symbol away. */
static const char replaced_weak[] = "a __weak function that another replaces";

bool site_is_entry(const struct site *site)
{
	if (site->is_unnamed)
		return site->is_return;
	return site->offset == 0 && !symbol_is_cold(site->symbol);
}

const char *site_describe(struct arena *arena, const struct site *site)
{
	const char *name = symbol_display_name(arena, site->symbol);

	return site->offset ? arena_printf(arena, "%s+0x%" PRIx64, name, site->offset) : name;
}

/* Code that will not run, so that no event is lost there. */
static bool never_runs(const char *cause)
{
	return cause == replaced_weak || equals(cause, refusal_name(REFUSAL_INIT_TEXT));
}

void finder_mark_unseen(struct finder *finder, const char *function, const char *reason)
{
	*table_slot_string(&finder->resolver->arena, &finder->unseen, function) = (void *)reason;
}

const char *finder_unseen(const struct finder *finder, const struct site *site)
{
	return table_get_string(&finder->unseen, site->function) ?: finder->all_unseen;
}

void finder_skip(struct finder *finder, const char *cause, const char *name)
{
	struct arena *arena = &finder->resolver->arena;
	struct skipped *group = NULL;

	vector_for_each(skipped, &finder->skipped)
		if (equals(skipped->cause, cause))
			group = skipped;
	group = group ?: vector_push(arena, &finder->skipped, (struct skipped){.cause = cause});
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
	site.is_return = finder->spec->point.is_return;
	site.is_trusted = true;
	vector_push(&finder->resolver->arena, &finder->sites, site);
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
	/* An offset is in the function that was named, even where it runs another's inlined code.
	 */
	if (instance && site_is_inlined(&site) && !site.sdt) {
		site.inlined_here = site.point.instance;
		site.point.instance = instance;
	}
	site.is_return = finder->spec->point.is_return;
	site.is_trusted |= site.offset == 0;
	vector_push(&finder->resolver->arena, &finder->sites, site);
	return NULL;
}

static struct error *find_candidates(struct finder *finder)
{
	const struct point *point = &finder->spec->point;

	if (point->module && finder->target.kind == TARGET_USER)
		return error_hint(
			error_new("'%s' would be a kernel module, but -x is given", point->module),
			"put specs for the kernel before -x");
	if (point->kind == POINT_SDT)
		return find_sdt_sites(finder);
	if (point->kind == POINT_ADDRESS || point->kind == POINT_FILE_OFFSET ||
	    (finder->target.kind == TARGET_KERNEL && point_is_text_offset(point)))
		return find_address_sites(finder);
	if (point->kind == POINT_SOURCE || point->pattern || (point->has_line && point->line))
		return find_line_sites(finder);
	return find_function_sites(finder);
}

static uint32_t selector_of(const struct site *site)
{
	return site->compat ? site->compat->selector : 0;
}

/* vmlinux first, then by address. Sites that may be one and the same end up side by side. */
static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return COMPARE(a->image->kind, b->image->kind)	       ?:
		       strcmp(a->image->name, b->image->name)  ?:
		       COMPARE(a->symbol->address + a->offset, b->symbol->address + b->offset) ?:
		       (a->image->hides_addresses ? COMPARE(a->symbol, b->symbol) : 0) ?:
		       COMPARE(selector_of(a), selector_of(b)) ?:
		       COMPARE(site_is_inlined(a), site_is_inlined(b)) ?:
		       strcmp(a->function, b->function) ?:
		       COMPARE(a->point.view, b->point.view);
}

/* Aliases name one instruction twice; copies inlined at one address are each a call of their own.
 */
static bool same_site(const struct site *a, const struct site *b)
{
	if (a->image != b->image || a->sdt != b->sdt || selector_of(a) != selector_of(b))
		return false;
	if (a->image->hides_addresses)
		return a->symbol == b->symbol && a->offset == b->offset;
	if (a->symbol->address + a->offset != b->symbol->address + b->offset)
		return false;
	if (site_is_inlined(a) || site_is_inlined(b))
		return a->point.instance == b->point.instance && a->point.line == b->point.line;
	return a->point.line == b->point.line;
}

static void sort_sites(site_vector *sites)
{
	size_t kept = 0;

	vector_sort(sites, compare_sites);
	vector_for_each(site, sites)
		if (!kept || !same_site(&sites->items[kept - 1], site))
			sites->items[kept++] = *site;
	sites->count = kept;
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

/* For a text that names nothing: it is meant as an event line if that reading names something. */
static struct error *blame_slots(const struct finder *finder, const struct spec *overfull,
				 struct error *error)
{
	struct finder other = {
		.resolver = finder->resolver, .target = finder->target, .spec = overfull};
	CLEANUP_ERROR struct error *failure = find_candidates(&other);

	if (failure && !other.names_something)
		return error_hint(error, "if this is a kprobe_events line, MAXACTIVE is at most %d",
				  SPEC_MAX_ACTIVE);
	error_destroy(error);
	return spec_too_many_slots(overfull->text);
}

struct error *finder_run(struct finder *finder)
{
	const struct spec *overfull = finder->spec->overfull;
	struct error *error = NULL;

	for (const struct spec *reading = finder->spec; reading; reading = reading->alternative) {
		*finder = (struct finder){
			.resolver = finder->resolver, .target = finder->target, .spec = reading};
		if (finder_prefer(finder, find_candidates(finder), &error))
			break;
	}
	if (error && overfull && !finder->names_something)
		return blame_slots(finder, overfull, error);
	TRY(error);
	TRY(skip_prologues(finder));
	sort_sites(&finder->sites);
	return error_at(check_sites(finder), finder->spec->text, finder->spec->point.span);
}
