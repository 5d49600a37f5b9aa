#include "flow/walk.h"

#include "arch/architecture.h"

enum {
	/* Every caller of a followed function pays for its breakpoints, so a walk is bounded. */
	MAX_PARTS = 64,
	MAX_EXTENT_SIZE = 16 << 20,
	NEIGHBOURS = 3, /* on each side, which may jump into the function */
	MAX_PADDING = 64,
};

static struct part *part_at(const struct walk *walk, struct code_address at)
{
	vector_for_each(part, &walk->parts) {
		if ((*part)->image == at.image &&
		    extent_holds(&(*part)->reading.extent, at.address))
			return *part;
	}
	return NULL;
}

/* NULL if the extent is not to be followed. */
static struct part *add_part(struct walk *walk, struct code_image *image,
			     const struct extent *extent, bool is_own)
{
	size_t size = extent->end - extent->start;

	vector_for_each(shunned, &walk->shunned) {
		if (shunned->image == image && shunned->address == extent->start)
			return NULL;
	}
	if (size > MAX_EXTENT_SIZE || (!is_own && walk->parts.count >= MAX_PARTS))
		return NULL;

	const uint8_t *code = image->bytes(image, extent->start, size);

	if (!code)
		return NULL;
	return *vector_push(
		walk->arena, &walk->parts,
		arena_new(walk->arena, struct part, .image = image,
			  .reading = {.arena = walk->arena, .extent = *extent, .code = code},
			  .is_own = is_own));
}

static bool fail_in(struct walk *walk, struct part *part)
{
	walk->failed = part;
	return false;
}

/* Code with no name is a cold part if the frame is still there: nothing can call such code. */
static bool is_cold_part(struct code_address target, const struct extent *extent)
{
	return extent->name ? extent_is_cold(extent)
			    : target.image->frame_at(target.image, target.address) == FRAME_LIVE;
}

/* Sets `edge->to`, or leaves it NULL if the target is not followed. */
static bool enter(struct walk *walk, struct edge *edge, struct code_address target)
{
	struct extent extent;

	edge->target = target.address;
	edge->to = part_at(walk, target);
	if (!edge->to && target.image->extent_at(target.image, target.address, &extent)) {
		bool is_cold = is_cold_part(target, &extent);

		if (is_cold || walk->follows_calls)
			edge->to = add_part(walk, target.image, &extent,
					    is_cold && edge->from->is_own);
	}
	return !edge->to || reading_follow(&edge->to->reading, target.address) ||
	       fail_in(walk, edge->to);
}

static bool add_import(struct walk *walk, struct edge *edge, uint64_t slot)
{
	struct code_image *image = edge->from->image;
	struct code_address target =
		walk->follows_calls && slot ? image->import(image, slot) : (struct code_address){0};

	/* Only a breakpoint at the target shows that the loader has agreed. */
	if (!target.image || !target.image->can_probe(target.image, target.address))
		return true;
	edge->slot = slot;
	if (!enter(walk, edge, target))
		return false;
	if (edge->to)
		edge->kind = EDGE_IMPORT;
	return true;
}

/* The GOT's word that the PLT's stub at `address` jumps through, or 0. */
static uint64_t slot_of_stub(struct walk *walk, struct code_image *image,
			     const struct extent *stubs, uint64_t address)
{
	size_t size = SMALLER(stubs->end - address, MAX_STUB_SIZE);
	const uint8_t *code = image->bytes(image, address, size);
	decoded_instruction_vector decoded = {0};

	if (code)
		arch->code->decode(code, size, address, walk->arena, &decoded);
	vector_for_each(jump, &decoded) {
		if (jump->flow == FLOW_NEXT)
			continue;
		if (!jump->is_indirect)
			break;
		return arch->code
			->indirect_jump(walk->arena, code + (jump->address - address), jump, 0)
			.slot;
	}
	return 0;
}

/* With return thunks, a function returns by a jump to one. */
static bool is_return_thunk(struct code_image *image, uint64_t address)
{
	struct extent extent;

	return image->extent_at(image, address, &extent) && extent.start == address &&
	       extent.name && ends_with(extent.name, "_return_thunk");
}

static bool add_direct_jump(struct walk *walk, struct edge *edge)
{
	struct code_image *image = edge->from->image;
	uint64_t target = edge->instruction.target;
	bool leaves = !extent_holds(&edge->from->reading.extent, target);
	struct extent stubs;

	if (leaves && image->is_program && image->stubs_at(image, target, &stubs))
		return add_import(walk, edge, slot_of_stub(walk, image, &stubs, target));
	if (leaves && is_return_thunk(image, target)) {
		edge->kind = EDGE_RETURN;
		return true;
	}
	if (!enter(walk, edge, (struct code_address){image, target}))
		return false;
	if (edge->to) {
		edge->kind = EDGE_JUMP;
		return true;
	}
	/*
	 * Code that nothing describes may be a cold part, which comes back. clang has a jump that
	 * is never reached lead just past the function.
	 */
	if (!image->is_program || !walk->follows_calls ||
	    target == edge->from->reading.extent.end ||
	    image->extent_at(image, target, &(struct extent){0}) ||
	    image->frame_at(image, edge->instruction.address) == FRAME_GONE)
		return true;
	reading_fail(&edge->from->reading, "it jumps to code that no symbol or .eh_frame describes",
		     edge->instruction.address);
	return fail_in(walk, edge->from);
}

/*
 * Go puts the address of a switch's table in a register just before the jump, or on arm64 before
 * the load of its target. 0 if none is taken there.
 */
static uint64_t address_taken_before(const struct reading *reading, uint64_t address)
{
	const uint64_t end = address - (arch->code->alignment > 1 ? arch->code->alignment : 0);

	vector_for_each(instruction, &reading->reached) {
		if (instruction->address + instruction->size == end && instruction->takes_address)
			return instruction->reference;
	}
	return 0;
}

/* Whether an indirect jump surely stays in its function, so that it needs no breakpoint. */
static bool is_switch(const struct part *part, const struct indirect_jump *jump, uint64_t address)
{
	const struct reading *reading = &part->reading;
	const uint64_t table = jump->table
				       ?: jump->slot ? 0
						     : address_taken_before(reading, address);
	const uint64_t first = table ? part->image->pointer_at(part->image, table) : 0;

	return jump->is_switch || part->image->frame_at(part->image, address) == FRAME_LIVE ||
	       arch->code->follows_table_lookup(reading_bytes(reading, address),
						address - reading->extent.start) ||
	       (first != reading->extent.start && extent_holds(&reading->extent, first));
}

static bool look_at(struct walk *walk, struct part *part, struct decoded_instruction instruction)
{
	struct edge edge = {.kind = EDGE_UNKNOWN, .from = part, .instruction = instruction};
	uint64_t address = instruction.address;

	if (instruction.is_return) {
		edge.kind = EDGE_RETURN;
	} else if (instruction.flow != FLOW_JUMP && instruction.flow != FLOW_BRANCH) {
		return true;
	} else if (instruction.target) {
		if (!add_direct_jump(walk, &edge))
			return false;
	} else if (part->image->is_program) {
		struct indirect_jump jump = arch->code->indirect_jump(
			walk->arena, reading_bytes(&part->reading, address), &instruction, 0);

		if (is_switch(part, &jump, address))
			return true;
		edge.kind = jump.target ? EDGE_COMPUTED : EDGE_UNKNOWN;
		if (!add_import(walk, &edge, jump.slot))
			return false;
	}
	/* A function that is only followed is given up if its exits cannot all be probed. */
	if (edge.kind != EDGE_JUMP && walk->follows_calls &&
	    !part->image->can_probe(part->image, address)) {
		reading_fail(&part->reading, "no probe can go on the instruction", address);
		return fail_in(walk, part);
	}
	vector_push(walk->arena, &walk->edges, edge);
	return true;
}

/* A jump table or a patched jump may be all that leads to a cold part. */
static bool add_cold_parts(struct walk *walk, struct part *part)
{
	extent_vector extents = {0};

	if (part->image->is_program && !reading_has_indirect_jump(&part->reading) &&
	    !part->reading.extent.has_hidden_edges)
		return true;
	part->image->cold_parts(part->image, &part->reading.extent, walk->arena, &extents);
	vector_for_each(extent, &extents) {
		struct part *cold =
			part_at(walk, (struct code_address){part->image, extent->start});

		cold = cold ?: add_part(walk, part->image, extent, part->is_own && extent->name);
		if (!cold)
			continue;
		cold->has_unlisted_way_in = true;
		if (!reading_add_hidden(&cold->reading, true))
			return fail_in(walk, cold);
	}
	return true;
}

static bool run_past_end(struct walk *walk, struct part *part)
{
	struct edge edge = {.from = part};
	uint64_t end = part->reading.extent.end;
	struct extent next;

	part->reading.runs_past_end = false;
	for (uint64_t at = end; at < end + MAX_PADDING; at++) {
		if (!part->image->extent_at(part->image, at, &next))
			continue;
		if (!enter(walk, &edge, (struct code_address){part->image, at}))
			return false;
		break;
	}
	if (edge.to)
		edge.to->has_unlisted_way_in = true;
	else if (walk->follows_calls)
		return reading_fail(&part->reading, "it runs on past its end", end) ||
		       fail_in(walk, part);
	return true;
}

/* Takes one step, and says in `*is_done` if none was left. All known ways in come before a sweep.
 */
static bool advance(struct walk *walk, bool *is_done)
{
	for (size_t i = 0; i < walk->parts.count; i++) {
		struct part *part = walk->parts.items[i];

		if (part->next < part->reading.reached.count) {
			while (part->next < part->reading.reached.count) {
				if (!look_at(walk, part, part->reading.reached.items[part->next++]))
					return false;
			}
			return true;
		}
		if (part->reading.runs_past_end)
			return run_past_end(walk, part);
	}
	vector_for_each(unswept, &walk->parts) {
		struct part *part = *unswept;

		if (part->is_swept)
			continue;
		part->is_swept = true;
		return reading_add_hidden(&part->reading, false) ? add_cold_parts(walk, part)
								 : fail_in(walk, part);
	}
	*is_done = true;
	vector_for_each(part, &walk->parts) {
		if (!reading_is_consistent(&(*part)->reading))
			return fail_in(walk, *part);
	}
	return true;
}

const char *walk_run(struct walk *walk)
{
	struct code_image *image = walk->entry.image;
	struct extent extent;

	if (!image->extent_at(image, walk->entry.address, &extent))
		return "neither a symbol nor .eh_frame says where its code ends";
	for (;;) {
		bool is_done = false;

		walk->parts.count = walk->edges.count = 0;

		struct part *own = add_part(walk, image, &extent, true);

		if (!own)
			return "its code cannot be read";

		bool is_well =
			reading_follow(&own->reading, walk->entry.address) || fail_in(walk, own);

		while (is_well && !is_done)
			is_well = advance(walk, &is_done);
		if (is_well)
			return NULL;

		const struct reading *failed = &walk->failed->reading;

		if (walk->failed->is_own)
			return arena_printf(walk->arena, "%s at %s", failed->problem,
					    extent_describe(walk->arena, &failed->extent,
							    failed->problem_address));
		vector_push(walk->arena, &walk->shunned,
			    (struct code_address){walk->failed->image, failed->extent.start});
	}
}

static bool jumps_into(struct walk *walk, const struct extent *from, const struct extent *into)
{
	struct code_image *image = walk->entry.image;
	size_t size = from->end - from->start;
	const uint8_t *code = image->bytes(image, from->start, size);
	decoded_instruction_vector decoded = {0};

	if (!code || part_at(walk, (struct code_address){image, from->start}) ||
	    !arch->code->may_jump_to(code, size, from->start, into->start + 1, into->end))
		return false;
	arch->code->decode(code, size, from->start, walk->arena, &decoded);
	vector_for_each(jump, &decoded) {
		if (jump->target != walk->entry.address && extent_holds(into, jump->target))
			return true;
	}
	return false;
}

/* `step` is 1 for the extent after `*extent`, and -1 for the one before. */
static bool move_to_neighbour(struct code_image *image, struct extent *extent, int64_t step)
{
	uint64_t address = step > 0 ? extent->end : extent->start - 1;

	for (size_t i = 0; i < MAX_PADDING; i++, address += (uint64_t)step) {
		if (image->extent_at(image, address, extent))
			return true;
	}
	return false;
}

bool walk_is_entered_sideways(struct walk *walk)
{
	const struct extent *own = &walk->parts.items[0]->reading.extent;

	if (own->start != walk->entry.address)
		return true;
	for (int64_t step = -1; step <= 1 && walk->entry.image->is_program; step += 2) {
		struct extent other = *own;

		for (size_t i = 0;
		     i < NEIGHBOURS && move_to_neighbour(walk->entry.image, &other, step); i++) {
			if (jumps_into(walk, &other, own))
				return true;
		}
	}
	return false;
}
