#include "dwarf/thread_users.h"

#include <ctype.h>

#include "dwarf/names.h"
#include "dwarf/reference.h"
#include "dwarf/types.h"
#include "elf/thread_storage.h"

struct inquiry {
	const struct unplaced *variable;
	const thread_symbol_vector *candidates;
	struct die scope; /* the origin of its function, or the root of its file's unit */
	bool *is_rivals;  /* for each candidate */
	ptrdiff_t *lead;  /* for each, by how many its uses in the scope outnumber a namesake's */
	const struct thread_symbol *found;
	bool is_sure, is_ambiguous;
};

bool is_namesake(const struct unplaced *variable, const struct die *die)
{
	return die_tag(die) == DW_TAG_variable && !die_has(die, DW_AT_location) &&
	       same_text(die_own_string(die, DW_AT_name), variable->name) &&
	       (variable->is_reshaped ||
		type_size(die_type(variable->info, die)) == variable->size);
}

bool thread_symbol_is_of_file(const struct thread_symbol *symbol, const struct unplaced *variable)
{
	const struct die origin = die_origin(variable->die);
	const char *source = die_own_string(&origin.unit->root, DW_AT_name);

	return source && same_text(symbol->source, basename(source));
}

static const char *past_abi_tags(const char *at)
{
	for (char *tag = NULL; *at == 'B' && isdigit((unsigned char)at[1]);) {
		const size_t length = strtoul(at + 1, &tag, 10);

		at = tag + strnlen(tag, length);
	}
	return at;
}

/*
 * The symbol is _ZZ, its function's symbol less _Z, E, the name with its length and tags, and any
 * number.
 */
struct mangled_static mangled_static_of(const char *symbol, const char *name)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *own = arena_printf(&scratch, "E%zu%s", strlen(name), name);

	for (const char *at = symbol; starts_with(symbol, "_ZZ") && (at = strstr(at + 1, own));) {
		const char *end = past_abi_tags(at + strlen(own)),
			   *past = end + strspn(end, "_0123456789");

		if ((*end == '_' || past == end) && (!*past || *past == '.'))
			return (struct mangled_static){(int)(at - symbol) - (int)strlen("_ZZ"),
						       end};
	}
	return (struct mangled_static){0};
}

static size_t count_in(const struct unplaced *variable, const struct die *scope,
		       const char *function, bool is_inside, unsigned int depth)
{
	struct die child;
	size_t count = 0;

	if (die_tag(scope) == DW_TAG_subprogram)
		is_inside = !function || same_text(die_string(scope, DW_AT_name), function);
	for_each_child(child, scope) {
		count += is_inside && is_namesake(variable, &child);
		if (depth < MAX_DIE_DEPTH)
			count += count_in(variable, &child, function, is_inside, depth + 1);
	}
	return count;
}

size_t count_namesakes(const struct unplaced *variable, const struct die *scope,
		       const char *function)
{
	return count_in(variable, scope, function, false, 0);
}

const thread_use_vector *body_thread_uses(struct body *body)
{
	struct debug_info *info = body_info(body);

	if (body->thread_uses)
		return body->thread_uses;
	body->thread_uses = arena_alloc(&info->arena, 1, sizeof(*body->thread_uses));
	vector_for_each(range, &body_root(body)->ranges) {
		size_t size = 0;
		const uint8_t *code = binary_bytes_at(info->binary, range->start, &size);

		if (code)
			arch->code->list_thread_uses(code, SMALLER(size, range->end - range->start),
						     range->start, &info->arena, body->thread_uses);
	}
	return body->thread_uses;
}

const struct thread_symbol *thread_symbol_of_use(const struct unplaced *variable,
						 const thread_symbol_vector *candidates,
						 const struct thread_use *use)
{
	uint64_t offset;

	if (!binary_thread_offset_of_use(variable->info->binary, use, &offset))
		return NULL;
	vector_for_each(symbol, candidates) {
		if (offset - symbol->offset < symbol->size)
			return symbol;
	}
	return NULL;
}

static struct die scope_of(const struct unplaced *variable, const struct die *die)
{
	const struct die origin = die_origin(die);

	return variable->owner ? origin : origin.unit->root;
}

static bool is_in_scope(const struct inquiry *inquiry, const struct die *function)
{
	return scope_of(inquiry->variable, function).addr == inquiry->scope.addr;
}

static bool sees_namesake(const struct inquiry *inquiry, const struct copy *copy)
{
	const struct die scope = scope_of(inquiry->variable, &copy->die);
	struct die child;

	if (scope.addr == inquiry->scope.addr)
		return false;
	if (inquiry->variable->owner)
		return count_namesakes(inquiry->variable, &scope, NULL);
	for_each_child(child, &scope) {
		if (is_namesake(inquiry->variable, &child))
			return true;
	}
	return false;
}

static bool uses_candidate(const struct inquiry *inquiry, const struct copy *copy)
{
	const struct die scope = scope_of(inquiry->variable, &copy->die);

	vector_for_each(use, body_thread_uses(copy->body)) {
		if (scope_of(inquiry->variable, &body_copy_at(copy->body, use->address)->die)
				    .addr == scope.addr &&
		    thread_symbol_of_use(inquiry->variable, inquiry->candidates, use))
			return true;
	}
	return false;
}

bool function_takes_word(struct debug_info *info, const struct die *function)
{
	struct die child;

	for_each_child(child, function) {
		if (die_tag(&child) == DW_TAG_formal_parameter &&
		    type_size(die_type(info, &child)) >= WORD_SIZE)
			return true;
	}
	return false;
}

bool body_may_be_given_constant(const struct body *body)
{
	const struct die function = die_origin(&body_root(body)->die);
	const struct symbol *symbol =
		binary_symbol_at(body_info(body)->binary, body_root(body)->instance.entry);

	return (!symbol || strstr(symbol->name, ".constprop")) &&
	       function_takes_word(body_info(body), &function);
}

/*
 * A namesake's address may be passed as a constant: to a clone, to a function that is inlined, or
 * back from one.
 */
static bool may_be_given_namesake(const struct inquiry *inquiry, const struct copy *user)
{
	if (body_may_be_given_constant(user->body))
		return true;
	vector_for_each(copy, &user->body->copies) {
		if ((copy_is_within(*copy, user) || copy_is_within(user, *copy)) &&
		    sees_namesake(inquiry, *copy) && !uses_candidate(inquiry, *copy))
			return true;
	}
	return false;
}

static void weigh_body(struct inquiry *inquiry, struct body *body)
{
	vector_for_each(use, body_thread_uses(body)) {
		const struct thread_symbol *symbol =
			thread_symbol_of_use(inquiry->variable, inquiry->candidates, use);
		const struct copy *user = symbol ? body_copy_at(body, use->address) : NULL;

		if (user && is_in_scope(inquiry, &user->die)) {
			inquiry->lead[symbol - inquiry->candidates->items]++;
			inquiry->is_ambiguous |= inquiry->found && inquiry->found != symbol;
			inquiry->found = symbol;
			inquiry->is_sure =
				inquiry->is_sure || !may_be_given_namesake(inquiry, user);
		} else if (user && sees_namesake(inquiry, user)) {
			inquiry->lead[symbol - inquiry->candidates->items]--;
			inquiry->is_rivals[symbol - inquiry->candidates->items] = true;
		}
	}
}

static const struct thread_symbol *most_used(const struct inquiry *inquiry)
{
	const struct thread_symbol *found = NULL;
	ptrdiff_t best = 0;

	for (size_t i = 0; i < inquiry->candidates->count; i++) {
		if (inquiry->lead[i] >= best)
			found = inquiry->lead[i] > best ? &inquiry->candidates->items[i] : NULL;
		best = LARGER(best, inquiry->lead[i]);
	}
	return found;
}

/* Those outside functions, in all files. */
static size_t count_in_program(const struct unplaced *variable)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *name = arena_printf(&scratch, "::%s", die_qualified_name(variable->die));
	size_t count = 0;
	struct die die;

	vector_for_each(match, names_find(variable->info, NULL, SCAN_VARIABLES, name))
		count += !match->die.is_declaration && match_die(match, name, &die) &&
			 is_namesake(variable, &die);
	return count;
}

struct ownership thread_symbol_in_use(const struct unplaced *variable,
				      const thread_symbol_vector *candidates)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct dwarf_unit *unit =
		variable->owner ? variable->owner->body->unit : variable->die->unit;
	struct inquiry inquiry = {
		variable, candidates,
		scope_of(variable, variable->owner ? &variable->owner->die : variable->die),
		.is_rivals = arena_alloc(&scratch, candidates->count, sizeof(bool)),
		.lead = arena_alloc(&scratch, candidates->count, sizeof(ptrdiff_t))};

	if (variable->owner && count_namesakes(variable, &inquiry.scope, NULL) > 1)
		return (struct ownership){0};
	vector_for_each(node, &unit_outline(unit)->nodes) {
		const struct copy *copy = node->ranges.count ? node_copy(unit, node) : NULL;

		if (copy && !copy->parent)
			weigh_body(&inquiry, copy->body);
	}
	/* clang describes a variable that it has removed, and may leave no trace of an accessor. */
	if (!variable->owner && unit->is_from_clang &&
	    count_in_program(variable) > candidates->count)
		return (struct ownership){0};
	if (!inquiry.is_sure || inquiry.is_ambiguous ||
	    inquiry.is_rivals[inquiry.found - candidates->items])
		return (struct ownership){most_used(&inquiry), .is_sure = false};
	return (struct ownership){inquiry.found, .is_sure = true};
}
