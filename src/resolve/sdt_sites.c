#include "resolve/sdt_sites.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "base/table.h"

static struct error *add_note(struct finder *finder, struct image *image,
			      const struct sdt_note *note, struct table *identities)
{
	struct arena *arena = &finder->resolver->arena;
	void **first = table_slot_string(arena, identities,
					 arena_printf(arena, "%s:%s", note->provider, note->name));
	const struct symbol *symbol = symbol_table_at(image->symbols, note->address);

	*first = *first ?: (void *)note;
	struct site site = {.image = image,
			    .symbol = symbol
					      ?: arena_new(arena, struct symbol, .name = note->name,
							   .address = note->address),
			    .function = note->name,
			    .identity = *first,
			    .is_trusted = true,
			    .is_unnamed = !symbol,
			    .sdt = note};
	const enum sdt_shadow shadow = sdt_semaphore_shadow(image->binary, note);

	if (shadow == SHADOW_ALWAYS)
		return error_hint(
			error_new("the kernel would raise the semaphore of %s in the wrong place: "
				  "two writable segments of %s share its page",
				  note->name, image->name),
			"probe the function that holds it, or link with -z "
			"separate-loadable-segments");
	if (shadow == SHADOW_AT_START && !finder->resolver->options.pid_count) {
		finder_mark_unseen(finder, note->name,
				   "its semaphore is raised only in processes that already run");
		resolver_warn(
			finder->resolver,
			"in %s the kernel can raise USDT semaphores only for processes that "
			"already run, so later ones may miss events; start the program first, "
			"or link it with -z separate-loadable-segments",
			image->name);
	}
	site.offset = note->address - site.symbol->address;
	return finder_add_symbol(finder, site);
}

static struct error *no_such_probe(struct finder *finder, const struct image *image,
				   const sdt_note_vector *notes)
{
	const struct point *point = &finder->spec->point;
	struct arena *arena = &finder->resolver->arena;
	const char *wanted = arena_printf(arena, "sdt_%s:%s", point->provider, point->name);
	struct error *error = error_new("%s has no USDT probe %s", image->name, wanted);
	string_vector names = {0};

	vector_for_each(note, notes)
		vector_push(arena, &names,
			    arena_printf(arena, "sdt_%s:%s", note->provider, note->name));
	const char *near = suggest_among(wanted, &names);

	if (near)
		error_hint(error, "did you mean '%s'?", near);
	return error_hint(error, names.count ? "-F 'sdt_*' lists those it has" : "it has none");
}

struct error *find_sdt_sites(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	struct table identities = {0};
	sdt_note_vector notes = {0};
	struct image *image;

	if (finder->target.kind != TARGET_USER)
		return error_hint(error_new("a USDT probe is in a program"),
				  "name it first, with -x PATH");
	TRY(image_of_target(finder->resolver, finder->target, &image));
	TRY(sdt_read_notes(&finder->resolver->arena, image->binary, &notes));
	vector_for_each(note, &notes)
		if (fnmatch(point->provider, note->provider, 0) == 0 &&
		    fnmatch(point->name, note->name, 0) == 0)
			TRY(add_note(finder, image, note, &identities));
	finder->names_something = finder->sites.count > 0;
	return finder->names_something ? NULL : no_such_probe(finder, image, &notes);
}
