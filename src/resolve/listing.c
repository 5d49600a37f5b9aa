#include "resolve/listing.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "elf/demangle.h"
#include "resolve/attempt.h"
#include "resolve/check.h"
#include "resolve/context.h"
#include "resolve/explain.h"
#include "resolve/find_sites.h"
#include "resolve/finder.h"
#include "resolve/image.h"
#include "resolve/line_sites.h"
#include "resolve/locations.h"
#include "resolve/scope.h"
#include "resolve/site.h"
#include "resolve/source.h"
#include "resolve/symbol_names.h"
#include "resolve/tracepoint_sites.h"
#include "resolve/variables.h"
#include "spec/point.h"
#include "spec/spec.h"
#include "type/name.h"

static bool is_wanted(const char *glob, const char *name)
{
	return !glob || fnmatch(glob, name, 0) == 0;
}

static void list_image(struct resolver *resolver, struct image *image, const char *glob,
		       string_vector *names)
{
	struct arena *arena = &resolver->arena;

	for (size_t i = 0; i < image->symbols->count; i++) {
		const struct symbol *symbol = &image->symbols->items[i];

		if (!symbol_is_function(symbol) || !image_owns(image, symbol))
			continue;
		const char *name = image->kind == IMAGE_USER ? symbol_display_name(arena, symbol)
							     : symbol->name;
		const char *full = image->kind == IMAGE_MODULE
					   ? arena_printf(arena, "%s:%s", image->name, name)
					   : name;

		if ((is_wanted(glob, name) || is_wanted(glob, full)) &&
		    (!image->rules || refusal_check(image->rules, symbol, 0) == REFUSAL_NONE))
			vector_push(arena, names, full);
	}
}

static struct error *list_sdt(struct resolver *resolver, struct image *image, const char *glob,
			      string_vector *names)
{
	sdt_note_vector notes = {0};

	TRY(sdt_read_notes(&resolver->arena, image->binary, &notes));
	vector_for_each(note, &notes) {
		const char *name =
			arena_printf(&resolver->arena, "sdt_%s:%s", note->provider, note->name);

		if (is_wanted(glob && *glob == '%' ? glob + 1 : glob, name))
			vector_push(&resolver->arena, names, name);
	}
	return NULL;
}

struct error *resolver_list_functions(struct resolver *resolver, struct target target,
				      const char *glob, string_vector *names)
{
	const char *colon = glob ? strchr(glob, ':') : NULL;
	image_vector images = {0};
	struct image *image;

	TRY(image_of_target(resolver, target, &image));
	vector_push(&resolver->arena, &images, image);
	if (image->kind == IMAGE_VMLINUX && image->is_live)
		TRY(image_loaded_modules(resolver, colon ? colon + 1 : glob, &images));
	if (image->kind == IMAGE_USER)
		TRY(list_sdt(resolver, image, glob, names));
	vector_for_each(each, &images)
		list_image(resolver, *each, glob, names);
	if (colon && image->kind != IMAGE_USER && !names->count)
		TRY(list_tracepoints(resolver, target, glob, names));
	string_vector_sort_unique(names);
	return NULL;
}

struct line_request {
	struct target target;
	const struct line_range *range;
	line_listing_vector *listings;
};

static bool takes_probe(struct resolver *resolver, struct image *image,
			const struct code_point *point)
{
	struct site site = {.image = image,
			    .symbol = symbol_table_at(image->symbols, point->address),
			    .is_trusted = true,
			    .point = *point};
	size_t notices = resolver->notices.count;
	const char *cause;

	if (!site.symbol)
		return false;
	site.offset = point->address - site.symbol->address;
	CLEANUP_ERROR struct error *refused = check_site(resolver, &site, &cause);

	resolver->notices.count = notices;
	return !refused;
}

/* A function is shown to the brace that closes it, which may be past its last line with code. */
static uint32_t closing_line(const string_vector *source, uint32_t last_with_code)
{
	for (uint32_t line = last_with_code; line && line <= source->count; line++)
		if (source->items[line - 1][0] == '}' ||
		    (line > last_with_code && !strchr(" \t#", source->items[line - 1][0]) &&
		     !strchr(source->items[line - 1], ':')))
			return source->items[line - 1][0] == '}' ? line : last_with_code;
	return last_with_code;
}

static struct error *list_scope(struct resolver *resolver, const struct line_range *range,
				const struct line_scope *scope, line_listing_vector *listings)
{
	struct line_listing listing = {.function = scope->function ? scope->function->name : NULL,
				       .base = line_scope_base(scope)};
	code_point_vector points = {0};
	string_vector source;

	TRY(line_scope_points(resolver, scope, 0, UINT32_MAX, &points));
	if (!points.count)
		return line_scope_has_no_code(scope);
	const struct code_point *point = points.items, *end = points.items + points.count;

	source_read(resolver, point, &source);
	listing.file = point->file;
	listing.has_source = source.count > 0;
	uint64_t first = LARGER((uint64_t)listing.base + range->point.line, 1);
	uint64_t last = scope->function ? closing_line(&source, end[-1].line)
					: LARGER(source.count, end[-1].line);

	last = SMALLER(last, (uint64_t)listing.base + range->last);
	if (first > last)
		return error_new("%s ends at line %" PRIu64, listing.function ?: listing.file,
				 last - listing.base);
	for (uint64_t number = first; number <= last; number++) {
		struct listed_line line = {.number = (uint32_t)number,
					   .text = number <= source.count ? source.items[number - 1]
									  : NULL};

		for (; point < end && point->line <= number; point++)
			if (point->line == number && !line.takes_probe)
				line.takes_probe = takes_probe(resolver, scope->image, point);
		/* Line 0 is the entry. */
		if (scope->function && number == listing.base)
			vector_for_each(instance, &scope->function->instances)
				line.takes_probe |= takes_probe(
					resolver, scope->image,
					&(struct code_point){.address = (*instance)->entry});
		if (line.takes_probe || line.text)
			vector_push(&resolver->arena, &listing.lines, line);
	}
	vector_push(&resolver->arena, listings, listing);
	return NULL;
}

static struct error *list_reading(struct finder *finder, const struct line_range *range,
				  line_listing_vector *listings)
{
	line_scope_vector scopes = {0};

	listings->count = 0;
	look_past_builtin_module(finder);
	TRY(find_line_scopes(finder, &scopes));
	vector_for_each(scope, &scopes)
		TRY(list_scope(finder->resolver, range, scope, listings));
	return NULL;
}

static struct error *list_lines(struct resolver *resolver, void *context)
{
	const struct line_request *request = context;
	struct error *error = NULL;

	for (const struct line_range *range = request->range; range; range = range->alternative) {
		const struct spec spec = {.text = range->text, .point = range->point};
		struct finder finder = {
			.resolver = resolver, .target = request->target, .spec = &spec};
		struct error *failure = list_reading(&finder, range, request->listings);

		if (finder_prefer(&finder, failure, &error))
			break;
	}
	return error;
}

struct error *resolver_list_lines(struct resolver *resolver, struct target target,
				  const char *range, line_listing_vector *listings)
{
	struct line_request request = {.target = target, .listings = listings};

	TRY(line_range_parse(&resolver->arena, range, &request.range));
	return resolver_attempt(resolver, list_lines, &request);
}

struct variable_request {
	struct target target;
	const struct variable_query *query;
	const struct spec *spec;
	variable_listing_vector *listings;
};

static struct error *add_externs(struct scope *scope)
{
	const struct site *site = scope->site;
	variable_vector globals = {0};

	TRY(debug_info_unit_variables(site->image->debug, &site->point, scope->arena, &globals));
	vector_for_each(global, &globals) {
		struct named_object named = {.name = global->name, .kind = VARIABLE_GLOBAL};

		if (!global->name || scope_local(scope, global->name))
			continue;
		TRY(scope_adopt(scope, global, &named.object));
		/* One that is only declared here is found by its symbol. */
		if (named.object.location.kind == LOCATION_NONE &&
		    symbol_table_find(site->image->symbols, global->name))
			named.object.location.kind = LOCATION_MEMORY;
		vector_push(scope->arena, &scope->variables, named);
	}
	return NULL;
}

static struct error *list_site(struct scope *scope, const struct variable_query *query,
			       struct variable_listing *out)
{
	const struct site *site = scope->site;

	TRY(scope_load_variables(scope));
	if (!scope_knows_parameters(scope) || (query->externs && !site->point.instance))
		return scope_no_parameters(
			scope, error_new("the variables of %s are not known", site->function));
	if (query->externs)
		TRY(add_externs(scope));
	*out = (struct variable_listing){.is_tracepoint = site->is_tracepoint,
					 .symbol = site->place.symbol,
					 .offset = site->offset};
	if (site->point.file)
		out->source = arena_printf(scope->arena, "%s:%" PRIu32, site->point.file,
					   site->point.line);
	vector_for_each(variable, &scope->variables) {
		struct listed_variable listed = {
			.name = variable->name,
			.type_name = type_name(scope->arena, variable->object.type),
			.is_available = variable->object.location.kind != LOCATION_NONE};

		if (!variable->name)
			continue;
		if (query->ranges && variable->variable)
			TRY(scope_describe_ranges(scope, variable->variable, &listed.ranges));
		vector_push(scope->arena, &out->variables, listed);
	}
	return NULL;
}

static struct error *list_variables(struct resolver *resolver, void *context)
{
	const struct variable_request *request = context;
	struct finder finder = {
		.resolver = resolver, .target = request->target, .spec = request->spec};
	struct error *error = NULL;

	request->listings->count = 0;
	look_past_builtin_module(&finder);
	TRY(finder_run(&finder));
	vector_for_each(site, &finder.sites) {
		struct scope scope = {.resolver = resolver,
				      .arena = &resolver->arena,
				      .spec = finder.spec,
				      .site = site};
		struct variable_listing listing;

		error_destroy(error);
		error = list_site(&scope, request->query, &listing);
		if (error)
			finder_skip(&finder, "variables unknown", site_describe(scope.arena, site));
		else
			vector_push(scope.arena, request->listings, listing);
	}
	if (!request->listings->count)
		return error;
	error_destroy(error);
	finder_report_skipped(&finder);
	return NULL;
}

struct error *resolver_list_variables(struct resolver *resolver, struct target target,
				      const struct variable_query *query,
				      variable_listing_vector *listings)
{
	struct variable_request request = {.target = target, .query = query, .listings = listings};

	TRY(spec_parse(&resolver->arena, query->point, &request.spec));
	if (request.spec->values.count || request.spec->filter)
		return error_hint(error_usage("-V takes a point, with no values or filter"),
				  "--filter narrows the list");
	return resolver_attempt(resolver, list_variables, &request);
}
