#include "dwarf/thread_pieces.h"

enum {
	MAX_CELLS = 4096,
	MAX_NESTING = 16,
};

/* A part starts where a cell does: at a scalar, or at any byte of a union or a bitfield. */
struct cell {
	uint64_t start, end;
};

struct layout {
	struct arena scratch;
	VECTOR(struct cell) cells; /* by offset */
	uint64_t size;
};

static bool add_cells(struct layout *layout, uint64_t start, uint64_t end, uint64_t step)
{
	for (; start < end && layout->cells.count < MAX_CELLS; start += step) {
		const uint64_t taken =
			layout->cells.count ? layout->cells.items[layout->cells.count - 1].end : 0;

		if (start >= taken)
			vector_push(&layout->scratch, &layout->cells,
				    (struct cell){start, start + step});
		else if (start + 1 != taken || step != 1)
			return false;
	}
	return start >= end;
}

/* False if it has too many cells, or they are not in order. */
static bool add_type(struct layout *layout, const struct type *type, uint64_t offset, int depth)
{
	const struct type *plain = type_strip(type);
	const uint64_t size = type_size(plain);
	const member_vector *members = NULL;

	if (depth > MAX_NESTING)
		return false;
	if (plain->kind == TYPE_UNION || plain->kind == TYPE_UNKNOWN)
		return add_cells(layout, offset, offset + size, 1);
	if (plain->kind != TYPE_ARRAY && plain->kind != TYPE_STRUCT)
		return add_cells(layout, offset, offset + size, size);
	if (plain->kind == TYPE_ARRAY) {
		for (uint64_t i = 0; size && i < plain->count; i++) {
			if (i == MAX_CELLS ||
			    !add_type(layout, plain->target, offset + i * type_size(plain->target),
				      depth + 1))
				return false;
		}
		return true;
	}
	error_destroy(type_members(plain, &members));
	if (type_details(plain) &&
	    (type_details(plain)->has_variant_part || type_details(plain)->virtual_bases.count))
		return add_cells(layout, offset, offset + size, 1);
	for (size_t i = 0; members && i < members->count; i++) {
		const struct member *member = &members->items[i];
		const uint64_t start = offset + member->first_bit / 8;

		if (member->bits
			    ? !add_cells(layout, start,
					 offset + (member->first_bit + member->bits + 7) / 8, 1)
			    : !add_type(layout, member->type, start, depth + 1))
			return false;
	}
	return members;
}

/* The index past the cells that a part takes up if it starts at that one; 0 if it cannot. */
static size_t end_of_part(const struct layout *layout, size_t first, const struct thread_part *part)
{
	const struct cell *cells = layout->cells.items;
	const uint64_t end = cells[first].start + part->size;
	size_t last = first;

	if (!part->size || part->may_be_flag)
		return first + 1;
	while (last + 1 < layout->cells.count && cells[last + 1].start < end)
		last++;
	return cells[last].end <= end && end <= layout->size ? last + 1 : 0;
}

struct location thread_part_location(struct debug_info *info, const struct thread_part *part,
				     uint64_t size)
{
	const struct expr *address = expr_leaf(&info->arena, EXPR_THREAD_LOCAL, part->offset);

	if (part->size < size)
		return (struct location){LOCATION_VALUE,
					 expr_load(&info->arena, address, 1, SPACE_BY_ADDRESS),
					 .may_be_flag = true};
	return (struct location){LOCATION_MEMORY, address, .may_be_flag = part->may_be_flag};
}

/* Each part is put as early as it can be, and then as late. Its place is known if those agree. */
static void place_parts(struct debug_info *info, const struct layout *layout,
			const struct thread_part *parts, size_t count, struct location *out)
{
	size_t earliest[MAX_THREAD_PIECES], latest[MAX_THREAD_PIECES], next = 0;

	for (size_t i = 0; i < count; i++) {
		while (next < layout->cells.count && !end_of_part(layout, next, &parts[i]))
			next++;
		if (next >= layout->cells.count)
			return;
		earliest[i] = next;
		next = end_of_part(layout, next, &parts[i]);
	}
	next = layout->cells.count;
	for (size_t i = count; i--; next = latest[i]) {
		latest[i] = next - 1;
		while (end_of_part(layout, latest[i], &parts[i]) - 1 >= next)
			latest[i]--;
	}
	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &layout->cells.items[earliest[i]];
		const uint64_t size = LARGER(parts[i].size, cell->end - cell->start);

		if (parts[i].size && earliest[i] == latest[i] &&
		    (size == parts[i].size || size <= WORD_SIZE))
			vector_push(&info->arena, &out->pieces,
				    (struct piece){8 * cell->start, 8 * size,
						   thread_part_location(info, &parts[i], size)});
	}
}

struct location thread_pieces_of(struct debug_info *info, const struct type *type,
				 const struct thread_part *parts, size_t count)
{
	struct location location = {.kind = LOCATION_PIECES};
	struct layout layout = {.size = type_size(type)};

	if (add_type(&layout, type, 0, 0))
		place_parts(info, &layout, parts, count, &location);
	arena_deinit(&layout.scratch);
	return location.pieces.count ? location : (struct location){0};
}
