#include "resolve/module_copies.h"

#include <inttypes.h>

#include "base/table.h"

bool function_is_from_header(const struct function *function)
{
	return function->file && ends_with(function->file, ".h");
}

static bool is_among(const struct image *image, const image_vector *images)
{
	vector_for_each(other, images)
		if (*other == image)
			return true;
	return false;
}

struct error *add_modules_with_copies(struct finder *finder, image_vector *images)
{
	struct resolver *resolver = finder->resolver;
	const struct point *point = &finder->spec->point;
	const struct image *first = images->items[0];
	image_vector modules = {0};

	if (first->kind != IMAGE_VMLINUX || !first->is_live || !first->debug || point->module ||
	    point->is_return || point->has_offset || resolver->options.no_inlines)
		return NULL;
	TRY(image_loaded_modules(resolver, NULL, &modules));
	vector_for_each(module, &modules)
		if ((*module)->debug && !is_among(*module, images))
			vector_push(&resolver->arena, images, *module);
	return NULL;
}

void join_module_copies(struct finder *finder)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct table first_by_place = {0};

	vector_for_each(site, &finder->sites) {
		const struct function *function =
			site->point.instance ? site->point.instance->function : NULL;

		if (!function || site->identity != function || !function_is_from_header(function) ||
		    site->image->kind == IMAGE_USER)
			continue;
		/* An out-of-tree module has the header in another folder. */
		void **first = table_slot_string(&scratch, &first_by_place,
						 arena_printf(&scratch, "%s:%" PRIu32 " %s",
							      basename(function->file),
							      function->line, function->name));

		*first = *first ?: site;
		if (((struct site *)*first)->image != site->image)
			site->identity = ((struct site *)*first)->identity;
	}
}
