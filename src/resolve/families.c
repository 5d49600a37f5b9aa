#include "resolve/families.h"

#include "base/suggest.h"
#include "resolve/abi_names.h"
#include "resolve/kernel_flags.h"
#include "resolve/types.h"
#include "type/name.h"

enum {
	ENUMS_SHOWN = 6,
	/* An enum that has all the numbers below this counts its bits, and is no set of masks. */
	COUNTED_BITS = 6,
};

/* Each member's mask is its value, unless it is a number in a field. */
struct family {
	flag_vector members;
	bool is_from_enum;
};

static void add_enumerators(struct arena *arena, const struct type *enumeration, const char *prefix,
			    struct family *family)
{
	family->is_from_enum = true;
	vector_for_each(known, &enumeration->enumerators) {
		if (starts_with(known->name, prefix))
			vector_push(arena, &family->members,
				    (struct plan_flag){known->name, known->value, known->value});
	}
}

static const struct enumerator *first_with(const struct type *enumeration, const char *prefix)
{
	const struct enumerator *first = enumeration->enumerators.items;

	while (!starts_with(first->name, prefix))
		first++;
	return first;
}

/* Whether its names with the prefix all go on with the same word, as TCP_MIB_ does for TCP_. */
static bool has_longer_prefix(const struct type *enumeration, const char *prefix)
{
	const char *first = first_with(enumeration, prefix)->name;
	const size_t length = strlen(prefix) + strcspn(first + strlen(prefix), "_") + 1;

	vector_for_each(known, &enumeration->enumerators) {
		if (starts_with(known->name, prefix) && strncmp(known->name, first, length) != 0)
			return false;
	}
	return first[length - 1] == '_';
}

static bool has_enumerator(const struct type *enumeration, const char *name)
{
	vector_for_each(known, &enumeration->enumerators) {
		if (equals(known->name, name))
			return true;
	}
	return false;
}

static bool is_same_enum(const struct type *a, const struct type *b)
{
	for (size_t i = 0; i < SMALLER(a->enumerators.count, b->enumerators.count); i++) {
		if (a->enumerators.items[i].value != b->enumerators.items[i].value ||
		    !equals(a->enumerators.items[i].name, b->enumerators.items[i].name))
			return false;
	}
	return a->enumerators.count == b->enumerators.count;
}

/* How well an enum suits a name: it has that very enumerator; that prefix; only a longer one. */
static int rank_of(const struct type *enumeration, const char *name)
{
	return has_enumerator(enumeration, name) ? 2 : !has_longer_prefix(enumeration, name);
}

static struct error *find_by_prefix(struct scope *scope, const char *name, struct family *family)
{
	type_vector enums = {0}, best = {0};
	string_vector choices = {0};
	int best_rank = 0;

	TRY(scope_enums(scope, name, &enums));
	vector_for_each(each, &enums)
		best_rank =
			LARGER(best_rank, type_has_prefix(*each, name) ? rank_of(*each, name) : 0);
	vector_for_each(each, &enums) {
		bool is_new = type_has_prefix(*each, name) && rank_of(*each, name) == best_rank;

		vector_for_each(known, &best)
			is_new &= !is_same_enum(*known, *each);
		if (!is_new)
			continue;
		vector_push(scope->arena, &best, *each);
		vector_push(scope->arena, &choices, (*each)->name ?: first_with(*each, name)->name);
	}
	if (best.count > 1)
		return error_hint(
			error_new("%zu enums have names that start with %s", best.count, name),
			"name one, or one of its enumerators: %s",
			string_vector_join(scope->arena, &choices, " ", ENUMS_SHOWN));
	if (best.count && best.items[0]->enumerators.count > 1)
		add_enumerators(scope->arena, best.items[0], "", family);
	/* The names that were meant may be macros, which only look like this enum's. */
	if (family->members.count && best_rank < 2 &&
	    strncasecmp(best.items[0]->name ?: "", name, strlen(name) - 1) != 0)
		resolver_note(scope->resolver, "%s is taken to mean the enum that has %s", name,
			      first_with(best.items[0], name)->name);
	return NULL;
}

static struct error *find_by_type(struct scope *scope, const char *name, struct family *family)
{
	const struct type *type;

	TRY(scope_type(scope, TYPE_ENUM, name, &type));
	if (!type)
		TRY(scope_type(scope, TYPE_TYPEDEF, name, &type));
	if (type && type_strip(type)->kind == TYPE_ENUM)
		add_enumerators(scope->arena, type_strip(type), "", family);
	return NULL;
}

static struct error *unknown_family(struct scope *scope, const char *name)
{
	string_vector prefixes = {0};

	abi_prefixes(scope->arena, &prefixes);

	struct error *error =
		error_new("no enum has the name %s, and no known set of names that prefix", name);
	const char *near = suggest_among(name, &prefixes);

	if (near)
		error_hint(error, "did you mean '%s'?", near);
	error_hint(error, "of system calls: %s",
		   string_vector_join(scope->arena, &prefixes, " ", SIZE_MAX));
	if (scope->site->image->kind != IMAGE_USER)
		error_hint(
			error,
			"of the kernel: GFP_ VM_ PG_, and its enums, such as TCP_ and FAULT_FLAG_");
	return resolver_wants_dwarf(scope->resolver, scope->site->image, error);
}

static struct error *find_family(struct scope *scope, const char *name, struct family *family)
{
	const char *prefix = ends_with(name, "_") ? name : arena_printf(scope->arena, "%s_", name);
	const flag_vector *table;

	if (abi_family(name, scope->arena, &family->members) ||
	    abi_family(prefix, scope->arena, &family->members))
		return NULL;
	if (abi_has_only_constants(prefix))
		return error_hint(
			error_new("the numbers of %s have several names each, so none can be shown",
				  prefix),
			"show the number with :x or :s32; a filter can use the names");
	TRY(scope_kernel_flags(scope, prefix, &table));
	if (table) {
		family->members = *table;
		return NULL;
	}
	TRY(find_by_type(scope, name, family));
	/* Dozens of enums have this prefix, but people mean the states. */
	if (!family->members.count && equals(prefix, "TCP_"))
		TRY(find_by_prefix(scope, "TCP_ESTABLISHED", family));
	if (!family->members.count)
		TRY(find_by_prefix(scope, name, family));
	return family->members.count ? NULL : unknown_family(scope, name);
}

/* The kernel's names are the same at all of its sites. A program's may differ by unit. */
static struct error *recall_family(struct scope *scope, const char *name, struct family *family)
{
	const struct site *site = scope->site;
	const char *key = arena_printf(scope->arena, "%u %s %s", site->image->id, name,
				       site->point.file ?: "");
	const struct family *known = table_get_string(&scope->resolver->families, key);

	if (known) {
		*family = *known;
		return NULL;
	}
	TRY(find_family(scope, name, family));
	*table_slot_string(scope->arena, &scope->resolver->families, key) =
		arena_copy(scope->arena, family, sizeof(*family));
	return NULL;
}

static bool counts_bits(const struct family *family)
{
	uint64_t small = 0;
	bool says_so = true;

	vector_for_each(member, &family->members) {
		small |= member->value < COUNTED_BITS ? 1U << member->value : 0;
		says_so &= ends_with(member->name, "_BIT") || ends_with(member->name, "_SHIFT");
	}
	return family->is_from_enum && (says_so || small == (1U << COUNTED_BITS) - 1);
}

/* An enum's names of several bits are mostly masks, so they come last, for bits that have no other.
 */
static void add_flags(struct arena *arena, const struct family *family, struct plan_format *format)
{
	const bool are_bit_numbers = counts_bits(family);

	for (int are_wide = false; are_wide <= true; are_wide++) {
		vector_for_each(member, &family->members) {
			struct plan_flag flag = *member;

			if (are_bit_numbers)
				flag.value = flag.mask =
					flag.value < 64 ? UINT64_C(1) << flag.value : 0;
			else if (family->is_from_enum && !flag.mask)
				flag.mask = UINT64_MAX;
			else if (family->is_from_enum && (int64_t)flag.value < 0 &&
				 (int64_t)flag.value >= INT32_MIN)
				flag.value = flag.mask = (uint32_t)flag.value;
			if (flag.mask && are_wide == (family->is_from_enum &&
						      __builtin_popcountll(flag.mask) > 1))
				vector_push(arena, &format->flags, flag);
		}
	}
}

struct error *scope_add_names(struct scope *scope, const char *name, const struct object *object,
			      struct plan_format *format)
{
	const struct type *own =
		object_type_kind(object) == TYPE_ENUM ? type_strip(object->type) : NULL;
	struct family family = {0};

	if (own && (!name || type_has_prefix(own, name)))
		add_enumerators(scope->arena, own, "", &family);
	else if (name)
		TRY(recall_family(scope, name, &family));
	else
		return error_hint(
			error_new("%s is no enum, so the names must be given",
				  object->type ? type_name(scope->arena, object->type)
					       : "a value of no known type"),
			"write enum(SIG) or flags(O_), with a prefix or the name of an enum");
	format->is_signed =
		format->kind == FORMAT_ENUM && (!object->type || object_is_signed(object));
	vector_for_each(member, &family.members) {
		/* A value of no known type is an int, unless some name needs more. */
		if (!object->type && !object->bits &&
		    member->value + (UINT64_C(1) << 31) >= UINT64_C(3) << 31)
			format->bits = 64;
		if (format->kind == FORMAT_ENUM)
			vector_push(scope->arena, &format->enumerators,
				    (struct plan_enumerator){member->name, member->value});
	}
	if (format->kind == FORMAT_FLAGS)
		add_flags(scope->arena, &family, format);
	return NULL;
}
