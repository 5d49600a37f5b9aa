#include "resolve/match.h"

#include <fnmatch.h>

#include "elf/demangle.h"
#include "resolve/module_copies.h"
#include "resolve/symbol_names.h"
#include "resolve/syscall_names.h"
#include "resolve/unknown_function.h"

/* Whether `name`, which has a suffix or a version, is the symbol's; "@" also stands for "@@". */
static bool has_full_name(const struct symbol *symbol, const char *name)
{
	size_t length = strcspn(name, "@");

	if (strncmp(symbol->name, name, length) != 0)
		return false;
	if (!name[length])
		return !symbol->name[length] || symbol->name[length] == '@';
	return symbol->name[length] == '@' &&
	       equals(strrchr(symbol->name, '@'), strrchr(name, '@'));
}

static bool matches_glob(const struct symbol *symbol, const char *glob, size_t literal_length)
{
	CLEANUP_ARENA struct arena scratch = {0};
	char stem[512];

	/* The brackets in an instance of a Go generic are no class. */
	if (equals(symbol->name, glob))
		return true;
	if (is_mangled(symbol->name)) {
		const char *demangled = demangle(&scratch, symbol->name, DEMANGLE_SHORT);

		if (demangled && fnmatch(glob, demangled, 0) == 0)
			return true;
	}
	if (strncmp(symbol->name, glob, literal_length) != 0)
		return false;
	size_t length = symbol_stem_length(symbol->name);

	if (strpbrk(glob, ".@") || !symbol->name[length] || length >= sizeof(stem))
		return fnmatch(glob, symbol->name, 0) == 0;
	memcpy(stem, symbol->name, length);
	stem[length] = '\0';
	return fnmatch(glob, stem, 0) == 0;
}

/* Whether the symbol is NAME[TYPES]. */
static bool is_go_instance(const struct symbol *symbol, const char *name)
{
	return starts_with(symbol->name, name) && symbol->name[strlen(name)] == '[' &&
	       ends_with(symbol->name, "]");
}

/* Appends the functions in `table` that a name or a glob means. */
static void match_symbols(struct arena *arena, struct symbol_table *table, const char *name,
			  bool is_glob, bool demangles, symbol_vector *found)
{
	size_t literal_length = strcspn(name, "*?[\\");
	bool is_full = name[symbol_stem_length(name)] != '\0';
	symbol_vector related = {0};

	if (!is_glob)
		symbol_table_find_stem(table, name, arena, &related);
	vector_for_each(symbol, &related)
		if (is_full ? (*symbol)->kind != SYMBOL_DATA && has_full_name(*symbol, name)
			    : symbol_is_function(*symbol))
			vector_push(arena, found, *symbol);
	for (size_t i = 0; (is_glob || demangles) && i < table->count; i++) {
		const struct symbol *symbol = &table->items[i];

		if (symbol->kind == SYMBOL_DATA)
			continue;
		if ((is_glob ? matches_glob(symbol, name, literal_length)
			     : is_go_instance(symbol, name) ||
				       (is_mangled(symbol->name) &&
					demangle_matches(symbol->name, name))) &&
		    symbol_is_function(symbol))
			vector_push(arena, found, symbol);
	}
}

/* A glob matches the whole path or what follows a slash, and its "*" takes slashes too. */
static bool is_wanted_file(const char *path, const char *wanted)
{
	if (source_path_matches(path, wanted))
		return true;
	for (const char *rest = path; rest && strpbrk(wanted, "*?[");
	     rest = strchr(rest + 1, '/')) {
		if (fnmatch(wanted, rest + (*rest == '/' && *wanted != '/'), 0) == 0)
			return true;
	}
	return false;
}

/* Keeps the functions of the file that @SRC names, and their symbols. */
static struct error *keep_file(struct resolver *resolver, const char *file, struct match *match)
{
	size_t kept = 0;

	if (!match->image->debug)
		return resolver_wants_dwarf(
			resolver, match->image,
			error_new("only DWARF tells which function is in %s", file));
	vector_for_each(function, &match->functions)
		if ((*function)->file && is_wanted_file((*function)->file, file))
			match->functions.items[kept++] = *function;
	match->functions.count = kept;
	kept = 0;
	vector_for_each(symbol, &match->symbols) {
		const struct instance *instance;

		TRY(debug_info_instance_at(match->image->debug, (*symbol)->address, &instance));
		if (instance && instance->function->file &&
		    is_wanted_file(instance->function->file, file))
			match->symbols.items[kept++] = *symbol;
	}
	match->symbols.count = kept;
	return NULL;
}

/* `is_elsewhere` says that the name is known to mean something outside this search. */
static struct error *match_in_image(struct finder *finder, const char *name, struct match match,
				    bool is_elsewhere, match_vector *matches)
{
	const struct point *point = &finder->spec->point;
	struct arena *arena = &finder->resolver->arena;
	struct image *image = match.image;
	symbol_vector symbols = {0};

	match_symbols(arena, image->symbols, name, point->is_glob, image->kind == IMAGE_USER,
		      &symbols);
	/* A method that has only a const overload is known without the word. */
	if (!symbols.count && !point->is_glob && image->kind == IMAGE_USER && ends_with(name, ")"))
		match_symbols(arena, image->symbols, arena_printf(arena, "%s const", name), false,
			      true, &symbols);
	vector_for_each(symbol, &symbols)
		if (image_owns(image, *symbol))
			vector_push(arena, &match.symbols, *symbol);
	if (image->debug && (point->is_glob || match.symbols.count || !is_elsewhere ||
			     debug_info_may_have_function(image->debug, name)))
		TRY(debug_info_find_functions(image->debug, name, point->is_glob, arena,
					      &match.functions));
	if (!match.symbols.count && !match.functions.count)
		return NULL;
	finder->names_something = true;
	if (point->file && point->is_glob && !image->debug && image->kind == IMAGE_MODULE &&
	    !point->module && finder->target.kind == TARGET_KERNEL) {
		finder_skip(finder, "a module with no DWARF", image->name);
		return NULL;
	}
	if (point->file)
		TRY(keep_file(finder->resolver, point->file, &match));
	if (match.symbols.count || match.functions.count)
		vector_push(arena, matches, match);
	return NULL;
}

/* The image that is named; with none named, vmlinux and the loaded modules that have the name. */
static struct error *images_to_search(struct finder *finder, image_vector *images)
{
	const struct point *point = &finder->spec->point;
	struct resolver *resolver = finder->resolver;
	struct symbol_table *kallsyms;
	symbol_vector symbols = {0};
	struct image *image;

	TRY(finder_image(finder, &image));
	vector_push(&resolver->arena, images, image);
	if (image->kind != IMAGE_VMLINUX || !image->is_live || point->module)
		return NULL;
	TRY(kernel_symbols(resolver->kernel, &kallsyms));
	match_symbols(&resolver->arena, kallsyms, point->name, point->is_glob, false, &symbols);
	return image_add_modules(resolver, &symbols, images);
}

/* Whether modules may have inlined the function: it is from a header, or was not found yet. */
static bool may_be_in_modules(const match_vector *matches)
{
	vector_for_each(match, matches)
		vector_for_each(function, &match->functions)
			if (function_is_from_header(*function))
				return true;
	return !matches->count;
}

struct error *match_functions(struct finder *finder, bool wants_body, match_vector *matches)
{
	const struct point *point = &finder->spec->point;
	image_vector images = {0};

	TRY(images_to_search(finder, &images));
	struct image *first = images.items[0];
	string_vector call = {0};

	if (first->kind == IMAGE_VMLINUX)
		add_syscall_names(&finder->resolver->arena, point->name, &call);
	bool is_call = call.count && symbol_table_find(first->symbols, call.items[0]);

	for (size_t i = 0; i < images.count && !point->is_syscall_event; i++)
		TRY(match_in_image(finder, point->name, (struct match){.image = images.items[i]},
				   is_call || images.count > 1, matches));
	if (call.count && (point->is_glob || !finder->names_something))
		TRY(match_in_image(finder, call.items[wants_body && first->debug],
				   (struct match){.image = first, .is_syscall = true}, false,
				   matches));
	size_t searched = images.count;

	if (may_be_in_modules(matches) && !point->is_syscall_event)
		TRY(add_modules_with_copies(finder, &images));
	for (size_t i = searched; i < images.count; i++)
		TRY(match_in_image(finder, point->name, (struct match){.image = images.items[i]},
				   true, matches));
	if (matches->count)
		return NULL;
	return error_at(no_such_function(finder, first), finder->spec->text, point->name_span);
}
