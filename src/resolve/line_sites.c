#include "resolve/line_sites.h"

#include <assert.h>
#include <inttypes.h>

#include "resolve/match.h"
#include "resolve/patched_sites.h"
#include "resolve/source.h"

static struct error *lines_need_dwarf(struct resolver *resolver, struct image *image)
{
	return resolver_wants_dwarf(resolver, image, error_new("source lines need DWARF"));
}

/* An alias has no function of its name in DWARF, but its address leads to one. */
static struct error *add_alias_scopes(struct finder *finder, const struct match *match,
				      line_scope_vector *scopes)
{
	struct arena *arena = &finder->resolver->arena;

	vector_for_each(symbol, &match->symbols) {
		const struct instance *instance;
		function_vector functions = {0};

		TRY(debug_info_instance_at(match->image->debug, (*symbol)->address, &instance));
		if (!instance || (*symbol)->kind == SYMBOL_IFUNC)
			continue;
		TRY(debug_info_find_functions(match->image->debug, instance->function->name, false,
					      arena, &functions));
		vector_for_each(function, &functions)
			if ((*function)->line == instance->function->line)
				vector_push(arena, scopes,
					    (struct line_scope){match->image, *function, NULL});
	}
	return NULL;
}

static struct error *add_if_it_has_code(struct finder *finder, struct image *image, uint32_t first,
					uint32_t last, line_scope_vector *scopes)
{
	const struct line_scope scope = {image, NULL, finder->spec->point.file};
	code_point_vector points = {0};

	if (image->debug)
		TRY(line_scope_points(finder->resolver, &scope, first, last, &points));
	if (points.count)
		vector_push(&finder->resolver->arena, scopes, scope);
	return NULL;
}

/*
 * Looks for lines `first` to `last` of the file in vmlinux and the loaded modules. Only a header
 * can be in both.
 */
static struct error *find_in_kernel(struct finder *finder, struct image *vmlinux, uint32_t first,
				    uint32_t last, line_scope_vector *scopes)
{
	struct resolver *resolver = finder->resolver;
	image_vector modules = {0};

	TRY(add_if_it_has_code(finder, vmlinux, first, last, scopes));
	if (scopes->count && !ends_with(finder->spec->point.file, ".h"))
		return NULL;
	TRY(image_loaded_modules(resolver, NULL, &modules));
	vector_for_each(module, &modules)
		TRY(add_if_it_has_code(finder, *module, first, last, scopes));
	return NULL;
}

static struct error *find_file_scopes(struct finder *finder, line_scope_vector *scopes)
{
	const struct point *point = &finder->spec->point;
	struct resolver *resolver = finder->resolver;
	struct image *image;

	TRY(finder_image(finder, &image));
	if (!image->debug)
		return lines_need_dwarf(resolver, image);
	bool has_modules = image->kind == IMAGE_VMLINUX && image->is_live && !point->module;

	if (has_modules && point->line)
		TRY(find_in_kernel(finder, image, point->line, point->line, scopes));
	if (has_modules && !scopes->count)
		TRY(find_in_kernel(finder, image, 0, UINT32_MAX, scopes));
	if (!scopes->count)
		vector_push(&resolver->arena, scopes,
			    (struct line_scope){image, NULL, point->file});
	return NULL;
}

static bool is_patch_version(const struct finder *finder, const struct match *match)
{
	vector_for_each(function, &match->functions)
		if ((*function)->file && ends_with((*function)->file, ".h"))
			return false;
	return is_patch_in_passing(finder, match->image);
}

struct error *find_line_scopes(struct finder *finder, line_scope_vector *scopes)
{
	const struct point *point = &finder->spec->point;
	struct resolver *resolver = finder->resolver;
	match_vector matches = {0};

	if (point->kind == POINT_SOURCE)
		return find_file_scopes(finder, scopes);
	TRY(match_functions(finder, true, &matches));
	vector_for_each(match, &matches) {
		/* A patch's version of a function has other lines, and must be asked for. */
		if (matches.count > 1 && is_patch_version(finder, match))
			continue;
		if (!match->image->debug)
			return lines_need_dwarf(resolver, match->image);
		vector_for_each(function, &match->functions)
			vector_push(&resolver->arena, scopes,
				    (struct line_scope){match->image, *function, NULL});
		if (!match->functions.count)
			TRY(add_alias_scopes(finder, match, scopes));
	}
	if (scopes->count)
		return NULL;
	return error_hint(error_new("DWARF does not describe %s, so it has no lines", point->name),
			  "probe its entry, an offset or its return");
}

uint32_t line_scope_base(const struct line_scope *scope)
{
	return scope->function ? scope->function->line : 0;
}

struct error *line_scope_points(struct resolver *resolver, const struct line_scope *scope,
				uint32_t first, uint32_t last, code_point_vector *points)
{
	uint64_t base = line_scope_base(scope);

	return debug_info_find_lines(scope->image->debug, scope->function, scope->file,
				     (uint32_t)SMALLER(base + first, UINT32_MAX),
				     (uint32_t)SMALLER(base + last, UINT32_MAX), &resolver->arena,
				     points);
}

struct error *line_scope_has_no_code(const struct line_scope *scope)
{
	if (scope->function)
		return error_new("DWARF has no lines for %s", scope->function->name);
	struct error *error =
		error_new("%s has no code from a file '%s'", scope->image->name, scope->file);

	if (scope->image->kind == IMAGE_VMLINUX)
		error_hint(
			error,
			"a module must be loaded and have DWARF, or be named first with -m MODULE");
	return error;
}

static void add_line_site(struct finder *finder, const struct line_scope *scope,
			  const struct code_point *point)
{
	const struct point *written = &finder->spec->point;
	const struct function *function = scope->function
						  ?: point->instance ? point->instance->function
								     : NULL;
	struct site site = {.image = scope->image, .identity = function, .point = *point};

	if (site_is_inlined(&site) && finder->resolver->options.no_inlines)
		return;
	if (point->may_be_skipped)
		site.doubt = "the line has no code of its own, and paths that do not run it come "
			     "here too";
	if (point->is_inferred)
		site.doubt = "the line's inlined call seems to begin again here, which may be the "
			     "rest of a call";
	if (scope->function && !written->is_glob)
		site.function = written->name;
	else
		site.function = function ? function->name : "line";
	if (scope->function && !written->pattern && !finder_is_step(finder))
		site.function = arena_printf(&finder->resolver->arena, "%s_L%" PRIu32,
					     site.function, point->line - line_scope_base(scope));
	if (point->may_hide_passes)
		finder_mark_merged_passes(finder, &site);
	/* Each line is an event. */
	if (written->has_all_lines && !finder_is_step(finder)) {
		const uint64_t key[] = {(uintptr_t)function, point->line};
		void **slot =
			table_slot(&finder->resolver->arena, &finder->lines, key, sizeof(key));

		site.identity = *slot = *slot ?: (void *)site.function;
	}
	finder_add_point(finder, site);
}

static struct error *name_neighbours(struct finder *finder, const struct line_scope *scope)
{
	const struct point *written = &finder->spec->point;
	const char *name = scope->function ? written->name : written->file;
	uint32_t base = line_scope_base(scope), before = UINT32_MAX, after = UINT32_MAX;
	code_point_vector points = {0};

	TRY(line_scope_points(finder->resolver, scope, 0, UINT32_MAX, &points));
	if (!points.count)
		return line_scope_has_no_code(scope);
	finder->names_something = true;
	vector_for_each(point, &points) {
		uint32_t line = point->line - base;

		if (line == written->line)
			return error_hint(
				error_new("%s:%" PRIu32 " exists only inlined", name, line),
				"drop --no-inlines to probe its copies");
		if (line < written->line)
			before = line;
		else
			after = SMALLER(after, line);
	}
	struct error *error = error_new("%s:%" PRIu32 " has no code", name, written->line);

	if (before != UINT32_MAX && after != UINT32_MAX)
		error_hint(error, "the nearest lines with code are %s:%" PRIu32 " and %s:%" PRIu32,
			   name, before, name, after);
	else
		error_hint(error, "the nearest line with code is %s:%" PRIu32, name,
			   SMALLER(before, after));
	return error_hint(error, "-L %s shows them all", name);
}

static struct error *add_pattern_sites(struct finder *finder, const struct line_scope *scope)
{
	const char *pattern = finder->spec->point.pattern, *file = NULL;
	code_point_vector points = {0};
	string_vector lines = {0};

	TRY(line_scope_points(finder->resolver, scope, 0, UINT32_MAX, &points));
	if (!points.count && !scope->function)
		return line_scope_has_no_code(scope);
	finder->names_something = true;
	vector_for_each(point, &points) {
		if (!point->file)
			continue;
		if (!file || !equals(file, point->file))
			source_read(finder->resolver, point, &lines);
		file = point->file;
		if (!lines.count)
			return error_hint(
				error_new("a pattern needs the source, and %s was not found", file),
				"give its folder with -s DIR");
		if (point->line && point->line <= lines.count &&
		    source_line_matches(lines.items[point->line - 1], pattern))
			add_line_site(finder, scope, point);
	}
	return NULL;
}

struct error *find_line_sites(struct finder *finder)
{
	const struct point *written = &finder->spec->point;
	line_scope_vector scopes = {0};

	TRY(find_line_scopes(finder, &scopes));
	assert(scopes.items);
	vector_for_each(scope, &scopes) {
		code_point_vector points = {0};

		if (written->pattern) {
			TRY(add_pattern_sites(finder, scope));
			continue;
		}
		TRY(line_scope_points(finder->resolver, scope, written->line,
				      written->has_all_lines ? UINT32_MAX : written->line,
				      &points));
		vector_for_each(point, &points)
			add_line_site(finder, scope, point);
		if (!points.count && scope->function)
			finder_skip(finder, "no code at that line",
				    arena_printf(&finder->resolver->arena, "%s@%s",
						 scope->function->name,
						 scope->function->file ?: "?"));
	}
	if (finder->sites.count)
		return NULL;
	if (!written->pattern)
		return name_neighbours(finder, &scopes.items[0]);
	return error_hint(error_new("no line with code matches '%s'", written->pattern),
			  "a pattern is a glob for the whole line, in which spaces do not count; "
			  "-L shows the lines");
}
