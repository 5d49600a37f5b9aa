#include "resolve/find_sites.h"

#include "resolve/address_sites.h"
#include "resolve/call_sites.h"
#include "resolve/check.h"
#include "resolve/function_sites.h"
#include "resolve/line_sites.h"
#include "resolve/prologue.h"
#include "resolve/sdt_sites.h"
#include "resolve/tracepoint_sites.h"
#include "resolve/unknown_module.h"
#include "resolve/watch_sites.h"
#include "spec/point.h"
#include "spec/spec.h"

static struct error *find_candidates(struct finder *finder)
{
	const struct point *point = &finder->spec->point;

	if (finder->request && finder->request->callees)
		return find_callee_sites(finder);
	if (point->module && finder->target.kind == TARGET_USER)
		return error_hint(
			error_new("'%s' would be a kernel module, but -x is given", point->module),
			"put specs for the kernel before -x");
	if (point->kind == POINT_SDT)
		return find_sdt_sites(finder);
	if (point->kind == POINT_TRACEPOINT)
		return find_tracepoint_sites(finder);
	if (point->kind == POINT_ADDRESS || point->kind == POINT_FILE_OFFSET ||
	    (finder->target.kind == TARGET_KERNEL && point_is_text_offset(point)))
		return find_address_sites(finder);
	if (point_names_lines(point))
		return find_line_sites(finder);
	return find_function_sites(finder);
}

static uint32_t selector_of(const struct site *site)
{
	return site->compat ? site->compat->selector : 0;
}

/* Sorts vmlinux first, then by image and address, so that equal sites end up side by side. */
static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return COMPARE(a->image->kind != IMAGE_VMLINUX, b->image->kind != IMAGE_VMLINUX)	       ?:
		       strcmp(a->image->name, b->image->name)  ?:
		       COMPARE(a->symbol->address + a->offset, b->symbol->address + b->offset) ?:
		       (a->image->hides_addresses ? COMPARE(a->symbol, b->symbol) : 0) ?:
		       COMPARE(selector_of(a), selector_of(b)) ?:
		       COMPARE(site_is_inlined(a), site_is_inlined(b)) ?:
		       strcmp(a->function, b->function) ?:
		       COMPARE(a->point.view, b->point.view);
}

/*
 * Aliases name one instruction twice, but copies that are inlined at one address are each a call of
 * their own.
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

/* Probes on one address run newest first, and lines that share one must come in their order. */
static int compare_later_first(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	if (a->image == b->image && a->point.address == b->point.address)
		return COMPARE(b->point.view, a->point.view)
			       ?: COMPARE(b->point.line, a->point.line);
	return compare_sites(a, b);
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

/*
 * The error for a text that names nothing. It is meant as an event line with too large a MAXACTIVE
 * if that reading names something.
 */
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

/* A tracepoint that is there now goes before a function of a module that is not. */
static bool prefers_tracepoints(struct finder *finder)
{
	struct resolver *resolver = finder->resolver;
	const char *module = finder->spec->point.module;
	struct finder other = *finder;

	if (!module || finder->target.kind != TARGET_KERNEL ||
	    !module_is_awaitable(resolver, module))
		return false;

	CLEANUP_ERROR struct error *error =
		find_tracepoints_instead(&other, finder->spec, error_new("it names none"));

	if (!error)
		error = check_sites(&other);
	if (!error)
		*finder = other;
	return !error;
}

/* NAME:* is each line of a function, if NAME is neither a module nor a system of tracepoints. */
static struct error *find_lines_instead(struct finder *finder, const struct spec *spec,
					struct error *error)
{
	const struct point *point = &spec->point;

	if (!point->module || !point->is_glob || !equals(point->name, "*") || point->is_return ||
	    point->has_offset || point->file || point_names_lines(point) || spec->is_kernel_syntax)
		return error;

	struct spec *lines = arena_copy(&finder->resolver->arena, spec, sizeof(*spec));
	struct finder other = {.resolver = finder->resolver,
			       .request = finder->request,
			       .target = finder->target,
			       .spec = lines};

	lines->point = (struct point){.span = point->span,
				      .name = point->module,
				      .name_span = {point->span.start, point->span.length - 2},
				      .has_all_lines = true};

	struct error *failure = find_candidates(&other);

	if (failure && !other.names_something && finder->target.kind != TARGET_USER)
		return error_first(
			error_hint(error, "as for a function's lines, %s", failure->message),
			failure);
	error_destroy(error);
	*finder = other;
	return error_at(failure, spec->text, point->span);
}

struct error *finder_run(struct finder *finder)
{
	const struct spec *first = finder->spec, *overfull = first->overfull;
	struct error *error = NULL;

	if (first->point.kind == POINT_WATCH)
		return error_at(find_watch_site(finder), first->text, first->point.span);
	if (finder_role(finder) == ROLE_INNER && prefers_tracepoints(finder))
		return NULL;
	for (const struct spec *reading = finder->spec; reading; reading = reading->alternative) {
		*finder = (struct finder){.resolver = finder->resolver,
					  .request = finder->request,
					  .target = finder->target,
					  .spec = reading};
		if (finder_prefer(finder, find_candidates(finder), &error))
			break;
	}
	if (error && !finder->names_something && finder_role(finder) == ROLE_INNER)
		error = find_tracepoints_instead(finder, first, error);
	if (error && !finder->names_something && finder_role(finder) == ROLE_INNER)
		error = find_lines_instead(finder, first, error);
	if (error && overfull && !finder->names_something)
		return blame_slots(finder, overfull, error);
	TRY(error);
	TRY(skip_prologues(finder));
	sort_sites(&finder->sites);
	drop_unwanted_sites(finder);
	if (finder->spec->point.has_all_lines)
		vector_sort(&finder->sites, compare_later_first);
	return error_at(check_sites(finder), finder->spec->text, finder->spec->point.span);
}

void look_past_builtin_module(struct finder *finder)
{
	struct resolver *resolver = finder->resolver;
	const struct point *point = &finder->spec->point;
	const char *module = point->module
				     ?: finder->target.kind == TARGET_MODULE ? finder->target.name
									     : NULL;
	struct image *vmlinux;

	if (!module || finder->target.kind == TARGET_USER || point->kind != POINT_FUNCTION ||
	    point->is_glob ||
	    !kernel_module_is_built_in(resolver->kernel,
				       module_name_normalize(&resolver->arena, module)))
		return;
	CLEANUP_ERROR struct error *error = image_vmlinux(resolver, &vmlinux);

	if (error || !vmlinux->is_live || symbol_table_count(vmlinux->symbols, point->name) != 1)
		return;
	struct spec *spec = arena_copy(&resolver->arena, finder->spec, sizeof(*spec));

	spec->point.module = "vmlinux";
	finder->spec = spec;
	finder->target = (struct target){.kind = TARGET_KERNEL};
	resolver_note(resolver, "%s is built into this kernel, so %s is taken from vmlinux", module,
		      point->name);
}
