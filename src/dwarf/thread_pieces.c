#include "dwarf/thread_pieces.h"

enum {
	MAX_SCALARS = 4096,
	MAX_NESTING = 16,
};

struct scalar {
	uint64_t start, end;
};

struct layout {
	struct arena scratch;
	VECTOR(struct scalar) scalars; /* by offset */
};

/* False if the code may get at the type in parts that are not its scalars. */
static bool add_scalars(struct layout *layout, const struct type *type, uint64_t offset, int depth)
{
	const struct type *plain = type_strip(type);
	const member_vector *members = NULL;

	if (depth > MAX_NESTING || layout->scalars.count >= MAX_SCALARS ||
	    plain->kind == TYPE_UNION || !type_size(plain))
		return false;
	if (plain->kind == TYPE_ARRAY) {
		for (uint64_t i = 0; i < plain->count; i++) {
			if (!add_scalars(layout, plain->target,
					 offset + i * type_size(plain->target), depth + 1))
				return false;
		}
		return true;
	}
	if (plain->kind != TYPE_STRUCT) {
		vector_push(&layout->scratch, &layout->scalars,
			    (struct scalar){offset, offset + type_size(plain)});
		return true;
	}
	error_destroy(type_members(plain, &members));
	for (size_t i = 0; members && i < members->count; i++) {
		const struct member *member = &members->items[i];

		if (member->bits ||
		    (layout->scalars.count &&
		     offset + member->first_bit / 8 <
			     layout->scalars.items[layout->scalars.count - 1].end) ||
		    !add_scalars(layout, member->type, offset + member->first_bit / 8, depth + 1))
			return false;
	}
	return members;
}

/* The index past the scalars that a part takes up if it starts at that one; 0 if it cannot. */
static size_t end_of_part(const struct layout *layout, size_t first, uint64_t size)
{
	const struct scalar *scalars = layout->scalars.items;

	for (size_t last = first; size && last < layout->scalars.count &&
				  scalars[last].end - scalars[first].start <= size;
	     last++) {
		if (scalars[last].end - scalars[first].start == size)
			return last + 1;
	}
	return size ? 0 : first + 1;
}

/* Each part is put as early as it can be, and then as late. Its place is known if those agree. */
static void place_parts(struct debug_info *info, const struct layout *layout,
			const struct thread_symbol *parts, size_t count, struct location *out)
{
	size_t earliest[MAX_THREAD_PIECES], latest[MAX_THREAD_PIECES], next = 0;

	for (size_t i = 0; i < count; i++) {
		while (next < layout->scalars.count && !end_of_part(layout, next, parts[i].size))
			next++;
		if (next >= layout->scalars.count)
			return;
		earliest[i] = next;
		next = end_of_part(layout, next, parts[i].size);
	}
	next = layout->scalars.count;
	for (size_t i = count; i--; next = latest[i]) {
		latest[i] = next - 1;
		while (end_of_part(layout, latest[i], parts[i].size) - 1 >= next)
			latest[i]--;
	}
	for (size_t i = 0; i < count; i++) {
		if (parts[i].size && earliest[i] == latest[i])
			vector_push(
				&info->arena, &out->pieces,
				(struct piece){8 * layout->scalars.items[earliest[i]].start,
					       8 * parts[i].size,
					       {LOCATION_MEMORY,
						.expr = expr_leaf(&info->arena, EXPR_THREAD_LOCAL,
								  parts[i].offset)}});
	}
}

struct location thread_pieces_of(struct debug_info *info, const struct type *type,
				 const struct thread_symbol *parts, size_t count)
{
	struct location location = {.kind = LOCATION_PIECES};
	struct layout layout = {0};

	if (add_scalars(&layout, type, 0, 0))
		place_parts(info, &layout, parts, count, &location);
	arena_deinit(&layout.scratch);
	return location.pieces.count ? location : (struct location){0};
}
