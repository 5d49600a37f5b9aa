#include "resolve/pairs.h"

#include "base/suggest.h"

static struct pair *pair_named(const struct pair_set *set, const char *name)
{
	vector_for_each(pair, &set->pairs) {
		if (equals((*pair)->name, name))
			return *pair;
	}
	return NULL;
}

struct pair *pairs_add_start(struct arena *arena, struct pair_set *set, const struct spec *spec,
			     uint32_t index, draft_vector *drafts)
{
	const char *name = spec->event ?: spec->point.name ?: "";

	if (!spec->starts.span.length)
		return NULL;
	if (!spec->event && spec->point.is_syscall_event)
		name = arena_printf(arena, "sys_%s%s", spec->point.is_return ? "exit" : "enter",
				    name + strlen("sys"));

	struct pair *pair = pair_named(set, name);

	if (!pair)
		pair = *vector_push(arena, &set->pairs,
				    arena_new(arena, struct pair, .name = name, .number = index));
	vector_push(arena, &pair->starts, drafts);
	return pair;
}

struct error *pairs_add_end(struct arena *arena, struct pair_set *set, const struct spec *spec,
			    draft_vector *drafts, struct pair **out)
{
	const char *name = spec->after, *suffix = "__return";
	string_vector names = {0};

	*out = name ? pair_named(set, name) : NULL;
	if (name && !*out && ends_with(name, suffix))
		*out = pair_named(set, arena_strndup(arena, name, strlen(name) - strlen(suffix)));
	if (*out)
		vector_push(arena, &(*out)->ends, drafts);
	if (*out || !name)
		return NULL;
	vector_for_each(pair, &set->pairs)
		vector_push(arena, &names, (*pair)->name);

	struct error *error =
		error_at(error_usage("no start is named '%s'", name), spec->text, spec->ends.span);
	const char *near = suggest_among(name, &names);

	if (near)
		return error_hint(error, "did you mean '%s'?", near);
	return error_hint(error, "a start is another spec, written '%s=POINT key(KEY)'", name);
}
