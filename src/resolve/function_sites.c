/*
 * DWARF gives each function's copies. Any symbol of that name that DWARF does not account for, an
 * alias or assembler code, is a function too.
 */
#include "resolve/function_sites.h"

#include <inttypes.h>

#include "base/table.h"
#include "elf/demangle.h"
#include "elf/program.h"
#include "resolve/match.h"
#include "resolve/symbol_names.h"
#include "resolve/syscall_sites.h"

enum {
	CALLERS_SHOWN = 4
};

/* The implementation that an IFUNC picks. */
struct ifunc_choice {
	const struct symbol *ifunc;
	uint64_t address;
};

struct function_search {
	struct finder *finder;
	struct resolver *resolver;
	const struct point *point;
	const struct match *match;
	struct table symbol_at;    /* the matched symbols by address */
	struct table described;    /* addresses that a DWARF function accounts for */
	string_vector unseen;      /* the functions that hold inlined copies which get no site */
	const struct symbol *part; /* a .part symbol that gets no site */
	VECTOR(struct ifunc_choice) choices; /* of the program's IFUNCs, found on first use */
	bool has_choices;
};

static const char *event_name(struct function_search *search, const char *own_name)
{
	const struct point *point = search->point;
	struct arena *arena = &search->resolver->arena;
	const char *name = point->is_glob ? own_name : point->name;

	if (search->match->is_syscall && point->is_glob)
		name = strstr(name, "sys_") ?: name;
	if (is_mangled(name))
		return demangle(arena, name, DEMANGLE_SHORT) ?: name;
	/* In Go, and after "::", a dot is part of the name. */
	if (search->match->image->is_go || strstr(name, "::"))
		return arena_strndup(arena, name,
				     strcspn(name, search->match->image->is_go ? "" : "("));
	return arena_strndup(arena, name, strcspn(name, ".@("));
}

static bool takes_inlined_copies(const struct function_search *search)
{
	return !(search->point->is_return && search->resolver->options.only_defines) &&
	       !search->point->has_offset && !search->resolver->options.no_inlines &&
	       !view_has_callees(search->resolver->options.view) &&
	       !search->finder->spec->is_kernel_syntax && !search->match->is_syscall;
}

static struct error *add_offset(struct function_search *search, struct site site)
{
	uint64_t offset = search->point->offset;

	if (site.symbol->size && offset >= site.symbol->size) {
		if (!search->point->is_glob)
			return error_new("offset %" PRIu64
					 " is past the end of %s, which has %" PRIu32 " bytes",
					 offset, site.symbol->name, site.symbol->size);
		finder_skip(search->finder, "shorter than the offset", site.function);
		return NULL;
	}
	site.offset = offset;
	site.is_literal |= offset != 0;
	site.is_in_syscall = site.is_syscall && offset;
	site.is_syscall &= offset == 0;
	return finder_add_symbol(search->finder, site);
}

static struct error *add_instance(struct function_search *search, const struct instance *instance,
				  struct site site)
{
	struct arena *arena = &search->resolver->arena;
	struct image *image = site.image;

	if (!instance->is_inlined) {
		site.symbol = table_get(&search->symbol_at, &instance->entry, sizeof(uint64_t));
		if (site.symbol && site.symbol->kind == SYMBOL_IFUNC)
			return NULL;
		*table_slot(arena, &search->described, &instance->entry, sizeof(uint64_t)) = search;
	}
	const struct symbol *holder =
		site.symbol ?: symbol_table_at(image->symbols, instance->entry);

	if (instance->is_fragment) {
		search->part = instance->is_inlined ? search->part : holder;
		return NULL;
	}
	if (instance->is_inlined && !takes_inlined_copies(search)) {
		vector_push(arena, &search->unseen,
			    holder ? symbol_display_name(arena, holder) : "?");
		return NULL;
	}
	if (search->point->offset && holder) {
		site.symbol = holder;
		return add_offset(search, site);
	}
	if (instance->may_hide_calls)
		finder_mark_merged_passes(search->finder, &site);
	if (instance->may_repeat_entry)
		site.doubt =
			"a loop starts at this copy's entry, so one call may give several events";
	if (instance->may_precede_call)
		site.doubt = "the compiler has put this copy's entry before the test that guards "
			     "its call, so an event may come with no call";
	if (instance->is_inferred)
		site.doubt = "the compiler has not marked this entry of the copy, which may be the "
			     "rest of a call";
	TRY(debug_info_entry_point(image->debug, instance, &site.point));
	finder_add_point(search->finder, site);
	return NULL;
}

static struct error *add_function(struct function_search *search, const struct function *function)
{
	struct site site = {.image = search->match->image,
			    .function = event_name(search, function->name),
			    .identity = function,
			    .is_syscall = search->match->is_syscall};
	size_t before = search->finder->sites.count;

	vector_for_each(instance, &function->instances)
		TRY(add_instance(search, *instance, site));
	if (search->point->is_glob && search->finder->sites.count == before)
		finder_skip(search->finder, "inlined", site.function);
	return NULL;
}

static struct error *ifunc_in_plan(const struct site *site)
{
	return error_hint(error_new("%s is an IFUNC: each machine picks its own implementation, so "
				    "a plan cannot name it",
				    site->function),
			  "plan the implementations by their own names; -F lists them");
}

/* Another IFUNC of the image that picks the implementation at `address`, or NULL. */
static const struct symbol *sharing_ifunc(struct function_search *search,
					  const struct symbol *ifunc, uint64_t address)
{
	const struct resolver_options *options = &search->resolver->options;
	struct arena *arena = &search->resolver->arena;
	struct image *image = search->match->image;

	for (size_t i = 0; !search->has_choices && i < image->symbols->count; i++) {
		struct ifunc_choice choice = {.ifunc = &image->symbols->items[i]};

		if (choice.ifunc->kind != SYMBOL_IFUNC)
			continue;
		CLEANUP_ERROR struct error *error = program_ifunc_target(
			image->binary, choice.ifunc, (const uint32_t *)options->pids,
			options->pid_count, &choice.address);

		if (!error)
			vector_push(arena, &search->choices, choice);
	}
	search->has_choices = true;
	vector_for_each(choice, &search->choices) {
		const char *name = choice->ifunc->name;

		/* Aliases and other versions are the same function. */
		if (choice->address == address && choice->ifunc->address != ifunc->address &&
		    (symbol_stem_length(name) != symbol_stem_length(ifunc->name) ||
		     strncmp(name, ifunc->name, symbol_stem_length(name)) != 0))
			return choice->ifunc;
	}
	return NULL;
}

/* Makes `site->symbol` the implementation that its IFUNC picks, or NULL if a glob must skip it. */
static struct error *follow_ifunc(struct function_search *search, struct site *site)
{
	const struct resolver_options *options = &search->resolver->options;
	const struct symbol *ifunc = site->symbol;
	uint64_t address = 0;
	struct error *error = options->will_save
				      ? ifunc_in_plan(site)
				      : program_ifunc_target(site->image->binary, ifunc,
							     (const uint32_t *)options->pids,
							     options->pid_count, &address);

	if (error && search->point->is_glob) {
		error_destroy(error);
		finder_skip(search->finder, "IFUNC", site->function);
		site->symbol = NULL;
		return NULL;
	}
	TRY(error);
	site->symbol = symbol_table_at(site->image->symbols, address);
	if (!site->symbol || site->symbol->address != address)
		site->symbol =
			arena_new(&search->resolver->arena, struct symbol, .address = address,
				  .name = ifunc->name, .kind = SYMBOL_CODE);
	const struct symbol *other = sharing_ifunc(search, ifunc, address);

	if (other)
		site->doubt =
			arena_printf(&search->resolver->arena, "calls of %s run the same code",
				     symbol_display_name(&search->resolver->arena, other));
	if (!options->pid_count)
		finder_mark_unseen(search->finder, site->function,
				   "it is an IFUNC, and a process may pick another implementation");
	if (!search->point->is_glob)
		resolver_note(search->resolver,
			      "%s is an IFUNC: probing the implementation that it picks on this "
			      "machine, %s at 0x%" PRIx64 "%s%s",
			      site->function,
			      symbol_display_name(&search->resolver->arena, site->symbol), address,
			      other ? "; its events are marked uncertain, as " : "",
			      site->doubt ?: "");
	return NULL;
}

/*
 * Without DWARF, f and f.isra.0 are taken for one function, and a second f for another: a unit
 * cannot have two symbols of one name.
 */
static const void *symbol_identity(struct function_search *search, struct table *seen,
				   const struct site *site)
{
	struct arena *arena = &search->resolver->arena;
	void **slot = table_slot_string(arena, seen, site->symbol->name);
	size_t *earlier = *slot = *slot ?: arena_alloc(arena, 1, sizeof(size_t));
	const char *name = site->symbol->name;
	bool is_clone = !site->image->is_go && symbol_is_clone(site->symbol);
	int length = (int)(is_clone ? symbol_renamed_length(site->symbol) : strlen(name));

	slot = table_slot_string(arena, seen,
				 arena_printf(arena, "%.*s %zu", length, name, (*earlier)++));
	return *slot = *slot ?: (void *)site->symbol;
}

/* Whether calls of a .part symbol have passed another of the matched symbols first. */
static bool has_whole(const struct function_search *search, const struct symbol *part)
{
	size_t length = symbol_stem_length(part->name);

	vector_for_each(symbol, &search->match->symbols)
		if (strncmp((*symbol)->name, part->name, length) == 0 &&
		    symbol_stem_length((*symbol)->name) == length && !symbol_is_part(*symbol))
			return true;
	return false;
}

static struct error *add_symbol(struct function_search *search, const struct symbol *symbol,
				struct table *seen)
{
	const struct point *point = search->point;
	struct site site = {.image = search->match->image,
			    .symbol = symbol,
			    .function = event_name(search, symbol->name),
			    .is_literal = symbol_is_clone(symbol) && strchr(point->name, '.'),
			    .is_syscall = search->match->is_syscall};

	if (symbol_is_part(symbol) && !site.is_literal) {
		bool is_covered = has_whole(search, symbol);

		finder_mark_unseen(search->finder, site.function,
				   "it is split, and callers may have inlined its first lines");
		if (!point->is_glob)
			resolver_warn(search->resolver,
				      is_covered
					      ? "%s is split: calls that inlined its first lines "
						"and go straight to %s are not seen without DWARF"
					      : "the first lines of %s were inlined: without DWARF "
						"only the calls that reach %s are seen",
				      site.function, symbol->name);
		if (is_covered)
			return NULL;
	}
	site.identity = symbol_identity(search, seen, &site);
	if (symbol->kind == SYMBOL_IFUNC)
		TRY(follow_ifunc(search, &site));
	return site.symbol ? add_offset(search, site) : NULL;
}

static struct error *add_match(struct function_search *search)
{
	struct arena *arena = &search->resolver->arena;
	struct table seen = {0};

	search->symbol_at = search->described = (struct table){0};
	vector_reserve(arena, &search->finder->sites, search->match->symbols.count);
	vector_for_each(symbol, &search->match->symbols)
		*table_slot(arena, &search->symbol_at, &(*symbol)->address, sizeof(uint64_t)) =
			(void *)*symbol;
	vector_for_each(function, &search->match->functions)
		TRY(add_function(search, *function));
	vector_for_each(symbol, &search->match->symbols)
		if (!table_get(&search->described, &(*symbol)->address, sizeof(uint64_t)))
			TRY(add_symbol(search, *symbol, &seen));
	return NULL;
}

static struct error *only_inlined(const struct function_search *search, const char *callers)
{
	const struct point *point = search->point;
	struct error *error = error_new("%s exists only inlined, in %s", point->name, callers);

	if (point->has_offset)
		error_hint(error, "an offset needs a symbol: probe a line instead (-L %s)",
			   point->name);
	else if (view_has_callees(search->resolver->options.view))
		error_hint(error, "a tree starts at a real call: take one of those, or --step %s",
			   point->name);
	else if (search->resolver->options.no_inlines)
		error_hint(error, "drop --no-inlines to probe its copies");
	else
		error_hint(error,
			   "a kprobe_events line means a symbol; the spec '%s%s' probes its "
			   "copies",
			   point->name, point->is_return ? "%return" : "");
	if (search->part)
		error_hint(error, "the part of it that is out of line is %s", search->part->name);
	return error;
}

/* Says which calls the sites will not see. */
static struct error *report_unseen(struct function_search *search)
{
	const struct point *point = search->point;
	size_t copies = search->unseen.count;

	if (!copies || point->is_glob)
		return NULL;
	string_vector_sort_unique(&search->unseen);
	const char *callers =
		string_vector_join(&search->resolver->arena, &search->unseen, ", ", CALLERS_SHOWN);

	if (!search->finder->sites.count)
		return only_inlined(search, callers);
	if (point->has_offset || search->resolver->options.no_inlines || search->match->is_syscall)
		return NULL;
	search->finder->all_unseen = "it is also inlined";
	if (view_has_callees(search->resolver->options.view)) {
		resolver_warn(search->resolver, "%s is also inlined, so calls from %s are not seen",
			      point->name, callers);
		return NULL;
	}
	resolver_warn(search->resolver,
		      "%s is also inlined, so calls from %s are not seen; the spec '%s%s' "
		      "probes those too",
		      point->name, callers, point->name, point->is_return ? "%return" : "");
	return NULL;
}

struct error *find_function_sites(struct finder *finder)
{
	struct function_search search = {
		.finder = finder, .resolver = finder->resolver, .point = &finder->spec->point};
	match_vector matches = {0};

	TRY(match_functions(finder, false, &matches));
	vector_for_each(match, &matches) {
		search.match = match;
		TRY(add_match(&search));
	}
	TRY(add_compat_sites(finder));
	return report_unseen(&search);
}
