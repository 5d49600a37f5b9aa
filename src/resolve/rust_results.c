/*
 * Rust's convention is not fixed, but three forms have held since 1.63: one scalar is in the result
 * register, a pair of them in two, and what is larger than two words is in the caller's memory.
 */
#include "resolve/rust_results.h"

#include <fnmatch.h>

#include "arch/architecture.h"

enum {
	MAX_NESTING = 8,
	LARGEST_PAIR = 32, /* of two numbers of 128 bits */
};

/* The scalars of a value, in order of place. The variants of an enum lay theirs over each other. */
struct scalars {
	struct member items[2];
	size_t count;
};

/* Those of the standard library that are not repr(C), and so are as the scalars that they hold. */
static bool is_standard(const struct type *type)
{
	return fnmatch("@(&*|\\(*|alloc::@(boxed::Box|rc::Rc|sync::Arc)<*|core::@(option::Option<|"
		       "result::Result<|"
		       "ptr::@(non_null|unique)::|num::@(nonzero|niche_types)::|time::|ops::range::"
		       "Range<)*)",
		       type_details(type)->full_name ?: "", FNM_EXTMATCH) == 0;
}

/* An enum that keeps its tag in a variant's spare values is no scalar if another has data too. */
static bool has_plain_variants(const struct variant_part *part)
{
	size_t with_data = 0;
	bool has_niche = false;

	vector_for_each(variant, &part->variants) {
		const member_vector *members = NULL;
		bool has_data = false;

		error_destroy(type_members(variant->payload.type, &members));
		for (size_t i = 0; members && i < members->count; i++)
			has_data |= type_size(members->items[i].type) != 0;
		with_data += has_data;
		has_niche |= variant->is_default;
	}
	return part->discriminant.type && (!has_niche || with_data <= 1);
}

/* Versions differ over variants whose scalars have only their size in common. */
static bool add_scalar(struct scalars *found, const struct type *type, uint64_t first_bit,
		       bool is_tag)
{
	size_t at = 0;

	while (at < found->count && found->items[at].first_bit < first_bit)
		at++;
	if (at < found->count && found->items[at].first_bit == first_bit) {
		const struct type *other = found->items[at].type;

		return other->size == type->size &&
		       (is_tag ||
			(other->kind == type->kind && other->is_signed == type->is_signed));
	}
	if (found->count++ == ARRAY_SIZE(found->items))
		return false;
	if (!at)
		found->items[1] = found->items[0];
	found->items[at] = (struct member){.type = type, .first_bit = first_bit};
	return true;
}

static bool add_scalars(struct scalars *found, const struct type *type, uint64_t first_bit,
			int depth);

static bool add_members(struct scalars *found, const struct type *type, uint64_t first_bit,
			int depth)
{
	const member_vector *members = NULL;
	CLEANUP_ERROR struct error *error = type_members(type, &members);

	for (size_t i = 0; !error && i < members->count; i++) {
		if (!add_scalars(found, members->items[i].type,
				 first_bit + members->items[i].first_bit, depth + 1))
			return false;
	}
	return !error;
}

/* A type of the program's own may be repr(C), and then be no scalar though it holds just one. */
static bool add_scalars(struct scalars *found, const struct type *type, uint64_t first_bit,
			int depth)
{
	const struct class_details *details = type_details(type);
	const struct member *tag = &details->choice.discriminant;

	type = type_strip(type);
	if (!type_size(type))
		return true;
	if (type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER || type->kind == TYPE_ENUM ||
	    type->kind == TYPE_BOOL)
		return type->size <= WORD_SIZE && add_scalar(found, type, first_bit, false);
	if (type->kind != TYPE_STRUCT || depth > MAX_NESTING ||
	    (!is_standard(type) && (depth || details->has_variant_part)))
		return false;
	if (!details->has_variant_part)
		return add_members(found, type, first_bit, depth);
	vector_for_each(variant, &details->choice.variants) {
		if (!add_members(found, variant->payload.type,
				 first_bit + variant->payload.first_bit, depth))
			return false;
	}
	return has_plain_variants(&details->choice) &&
	       add_scalar(found, type_strip(tag->type), first_bit + tag->first_bit, true);
}

/*
 * C packs two small numbers into one register, and a function for C keeps its plain name. A byte in
 * a pair may be passed as a single bit. A type that is packed or further aligned is no pair.
 */
static bool is_sure_pair(const char *symbol, const struct type *type, const struct scalars *found)
{
	const uint64_t first = found->items[0].type->size, second = found->items[1].type->size;

	return first > 1 && second > 1 &&
	       found->items[0].first_bit + 8 * first <= found->items[1].first_bit &&
	       type_strip(type)->alignment == LARGER(first, second) &&
	       type_size(type) == 2 * LARGER(first, second) &&
	       (type_size(type) == 2UL * WORD_SIZE ||
		(is_standard(type) && (starts_with(symbol, "_ZN") || starts_with(symbol, "_R"))));
}

/* A pair with such a number is larger than two words, and some versions return it in registers. */
static bool has_wide_number(const struct type *type, int depth)
{
	const struct class_details *details = type_details(type);

	type = type_strip(type);
	if (type->kind != TYPE_STRUCT || depth > MAX_NESTING)
		return type->kind != TYPE_ARRAY && type_size(type) > WORD_SIZE;
	vector_for_each(member, &type->members) {
		if (has_wide_number(member->type, depth + 1))
			return true;
	}
	vector_for_each(variant, &details->choice.variants) {
		if (has_wide_number(variant->payload.type, depth + 1))
			return true;
	}
	return false;
}

/*
 * The address is that at the entry, since an optimised function need not return it. Where it has a
 * register of its own, such a function may take it in another.
 */
static struct location in_memory(struct scope *scope)
{
	const uint32_t number = arch->registers->result_address;

	if (number != arch->registers->arguments[0] &&
	    !debug_info_reads_register(scope->site->point.instance, number))
		return (struct location){0};
	return (struct location){
		.kind = LOCATION_MEMORY,
		.expr = expr_at_entry(scope->arena,
				      expr_leaf(scope->arena, EXPR_REGISTER, number))};
}

/*
 * An extern "C" function can have a mangled name too, and then has all of a small pair in the first
 * register. Bits that are set at the second number's place there contradict a number that differs.
 */
static const struct expr *unless_packed(struct arena *arena, const struct member *second,
					const struct expr *const words[2])
{
	const uint32_t bits = (uint32_t)(8 * second->type->size);
	const struct expr *packed =
		expr_bits(arena, words[0], (uint32_t)second->first_bit, bits, false);
	const struct expr *apart = expr_bits(arena, words[1], 0, bits, false);

	return expr_select(arena, packed,
			   expr_select(arena, expr_binary(arena, EXPR_EQUAL, false, packed, apart),
				       apart, expr_unavailable()),
			   apart);
}

static struct error *doubt_unless_apart(struct scope *scope, const struct member *second,
					const struct expr *words[2])
{
	const struct site *site = scope->site;
	bool is_apart;

	TRY(debug_info_returns_pair(site->image->debug, site->point.instance, &is_apart));
	if (is_apart)
		return NULL;
	words[1] = unless_packed(scope->arena, second, words);
	scope_doubt(scope, DOUBT_PACKED_RESULT,
		    "the code of %s does not show whether it returns its pair as Rust does or, "
		    "being extern \"C\", in one register",
		    site->function);
	return NULL;
}

struct error *scope_rust_result(struct scope *scope, const struct type *type, struct location *out)
{
	struct arena *arena = scope->arena;
	const struct expr *words[] = {
		expr_leaf(arena, EXPR_RETURN_VALUE, 0),
		expr_leaf(arena, EXPR_REGISTER, arch->registers->second_result)};
	const uint64_t size = type_size(type);
	struct scalars found = {0};

	if (size > LARGEST_PAIR || (size > 2UL * WORD_SIZE && !has_wide_number(type, 0))) {
		*out = in_memory(scope);
		return NULL;
	}
	if (!add_scalars(&found, type, 0, 0) || !found.count ||
	    (found.count == 1 ? found.items->type->size != size
			      : !is_sure_pair(scope->site->symbol->name, type, &found)))
		return NULL;
	if (found.count == 2 && size <= WORD_SIZE)
		TRY(doubt_unless_apart(scope, &found.items[1], words));
	*out = (struct location){.kind = LOCATION_PIECES};
	for (size_t i = 0; i < found.count; i++)
		vector_push(arena, &out->pieces,
			    (struct piece){found.items[i].first_bit,
					   8 * found.items[i].type->size,
					   {.kind = LOCATION_VALUE, .expr = words[i]}});
	return NULL;
}
