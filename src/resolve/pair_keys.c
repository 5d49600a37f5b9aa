#include "resolve/pair_keys.h"

#include "resolve/fetch.h"
#include "resolve/show_text.h"

/* One site's key, as a start or as an end. */
struct side {
	struct draft *draft;
	struct plan_pairing *pairing;
	const key_part_vector *parts;
};

typedef VECTOR(struct side) side_vector;

struct error *scope_key_part(struct scope *scope, const struct fetch *fetch, struct key_part *part,
			     const struct expr **out)
{
	const struct spec_value value = value_of_fetch(fetch);
	struct operand operand;

	TRY(scope_value(scope, &value, &operand));
	*part = (struct key_part){
		.kind = KEY_IS_TEXT, .text = scope_text(scope, fetch->span), .type_name = "text"};
	if (operand.object.kind == OBJECT_TEXT)
		return error_new("constant text cannot be a key");
	if (is_text_show(operand.show.kind) ||
	    (operand.show.kind == SHOW_DEFAULT && is_text_by_default(&operand.object))) {
		struct capture *capture = arena_alloc(scope->arena, 1, sizeof(*capture));

		TRY(operand_check_not_array(scope, &operand));
		TRY(text_capture(scope, &operand.show, operand.object, capture));
		*out = arena_new(scope->arena, struct expr, .kind = EXPR_DIGEST,
				 .capture = capture);
		return NULL;
	}
	TRY(operand_read_number(scope, &operand));
	part->kind = operand.is_pointer                      ? KEY_IS_POINTER
		     : operand.is_typed || operand.bits < 64 ? KEY_IS_INTEGER
							     : KEY_IS_WORD;
	part->is_address =
		operand.is_pointer || operand.show.kind == SHOW_HEX ||
		(operand.object.type && type_has_typedef(operand.object.type, "uintptr_t"));
	part->bits = operand.bits;
	part->type_name = operand_type_name(scope, &operand);
	part->target = operand.is_pointer ? type_strip(operand.object.type)->target : NULL;
	*out = operand.number;
	return NULL;
}

const struct expr *thread_key_part(struct arena *arena, struct key_part *part)
{
	*part = (struct key_part){
		.kind = KEY_IS_THREAD, .bits = 32, .text = "the thread", .type_name = "pid_t"};
	return expr_leaf(arena, EXPR_TASK, TASK_THREAD_KEY);
}

/* Whether an object of the one struct begins with one of the other, as a tcp_sock with a sock. */
static bool begins_with(const struct type *outer, const struct type *inner)
{
	for (size_t depth = 0; depth < TYPE_MAX_DEPTH && has_members(outer); depth++) {
		const member_vector *members;
		CLEANUP_ERROR struct error *error = type_members(outer, &members);

		if (error || !members->count ||
		    same_text(type_strip(outer)->name, type_strip(inner)->name))
			return true;
		outer = members->items[0].type;
	}
	return false;
}

/* Why `a` would not match `b`, as advice; or NULL. */
static const char *mismatch(const struct key_part *a, const struct key_part *b)
{
	if (a->kind == KEY_IS_TEXT && b->kind != KEY_IS_TEXT)
		return "add :string to a pointer for its text, or :x64 to text for its address";
	if (a->kind == KEY_IS_POINTER && b->kind != KEY_IS_TEXT && b->bits < 64)
		return "a pointer has 64 bits";
	if (has_members(a->target) && has_members(b->target) &&
	    !begins_with(a->target, b->target) && !begins_with(b->target, a->target))
		return "if they are the same address, cast one to (void *)";
	return NULL;
}

static struct error *compare_part(const struct pair *pair, const side_vector *sides, size_t index)
{
	const struct key_part *first[KEY_PART_KINDS] = {0};

	vector_for_each(side, sides) {
		const struct key_part *part = &side->parts->items[index];

		for (size_t kind = 0; part->text && kind < KEY_PART_KINDS; kind++) {
			const struct key_part *other = first[kind];
			const char *advice =
				other ? mismatch(other, part) ?: mismatch(part, other) : NULL;

			if (advice)
				return error_hint(
					error_new("the keys of the pair %s would never match: "
						  "'%s' is %s, and '%s' is %s",
						  pair->name, other->text, other->type_name,
						  part->text, part->type_name),
					"%s", advice);
		}
		if (part->text && !first[part->kind])
			first[part->kind] = part;
	}
	return NULL;
}

/*
 * A word of no known type holds anything above a narrow integer, and an int and an unsigned differ
 * only above their own bits. Gives whether the part may be an address.
 */
static bool match_widths(struct arena *arena, const side_vector *sides, size_t index)
{
	uint32_t widest = 0;
	bool has_text = false, has_address = false;

	vector_for_each(side, sides) {
		const struct key_part *part = &side->parts->items[index];

		has_text |= part->text && part->kind == KEY_IS_TEXT;
		has_address |= part->is_address;
		if (part->kind != KEY_IS_WORD)
			widest = LARGER(widest, part->bits);
	}
	vector_for_each(side, sides) {
		const struct expr **word = &side->pairing->key.items[index];

		if (widest && widest < 64 && side->parts->items[index].kind != KEY_IS_THREAD)
			*word = expr_bits(arena, *word, 0, widest, false);
	}
	return !has_text && (!widest || (widest == 64 && has_address));
}

static void list_sides(struct arena *arena, const struct pair *pair, side_vector *sides)
{
	vector_for_each(drafts, &pair->starts)
		vector_for_each(draft, *drafts)
			vector_push(arena, sides,
				    (struct side){draft, &draft->site.starts, &draft->start_key});
	vector_for_each(drafts, &pair->ends)
		vector_for_each(draft, *drafts)
			vector_push(arena, sides,
				    (struct side){draft, &draft->site.ends, &draft->end_key});
}

/* A start that may be filed under another key, or kept in error, may meet the wrong end. */
static void pass_doubt_to_ends(const side_vector *sides)
{
	const char *doubt = NULL;

	vector_for_each(side, sides) {
		struct plan_site *site = &side->draft->site;

		if (side->pairing == &site->starts)
			doubt = doubt ?: site->filter_doubt;
		else
			site->filter_doubt = site->filter_doubt ?: doubt;
	}
}

struct error *pair_settle_keys(struct arena *arena, struct pair *pair)
{
	side_vector sides = {0};
	bool has_address = false, is_in_programs = true;

	list_sides(arena, pair, &sides);
	pass_doubt_to_ends(&sides);

	const size_t count = sides.count ? sides.items[0].parts->count : 0;

	vector_for_each(side, &sides) {
		if (side->parts->count != count)
			return error_hint(
				error_new("the keys of the pair %s have %zu and %zu parts",
					  pair->name, count, side->parts->count),
				"give after() the event, and then as many as key() has");
		side->pairing->pair = pair->number;
		is_in_programs &= side->draft->scope.site->image->kind == IMAGE_USER;
	}
	for (size_t i = 0; i < count; i++) {
		TRY(compare_part(pair, &sides, i));
		has_address |= match_widths(arena, &sides, i);
	}
	/* An address in a program means something only with its process. */
	vector_for_each(side, &sides) {
		if (has_address && is_in_programs)
			vector_push(arena, &side->pairing->key,
				    expr_leaf(arena, EXPR_TASK, TASK_PROCESS_KEY));
	}
	return NULL;
}
