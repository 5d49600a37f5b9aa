/*
 * Each symbol has one owner, whose function must have had a part in each body that uses it. And gcc
 * numbers a file's symbols in the order of their declarations: upwards before version 10, and
 * downwards since. Owners that would break either rule are struck out, until none is left to
 * strike.
 */
#include "dwarf/thread_owners.h"

#include "dwarf/line_table.h"
#include "dwarf/reference.h"
#include "dwarf/split.h"
#include "dwarf/types.h"
#include "elf/demangle.h"

enum {
	FIRST_TO_COUNT_DOWN = 10,
	MAX_COMPARISONS = 1 << 26,
};

/* A variable that may own a symbol. */
struct rival {
	struct die die, function;
	const char *file;
	uint64_t line, column;
	unsigned int depth;
	bool counts_down;
	bool may_leave_no_code; /* inlined, it may do no more than hand out the address */
	bool is_automatic, has_copy;
	uint32_t symbols_used; /* by its function's own code */
	uint32_t body;         /* the number of the last that has a copy of its function */
};

struct claim {
	const struct thread_symbol *symbol;
	uint64_t number;
	uint32_t uses, body; /* how many bodies use it, and the number of the last */
	bool *is_user;       /* for each rival, whether its function's own code uses it */
	uint32_t *copies;    /* for each rival, how many of those have a copy of its function */
	VECTOR(const struct rival *) owners;
};

struct contest {
	struct arena scratch;
	const struct unplaced *variable;
	const thread_symbol_vector *candidates;
	bool is_mangled;
	VECTOR(struct rival) rivals;
	VECTOR(struct claim) claims; /* for each candidate */
	uint32_t bodies;
	uint64_t comparisons;
};

static bool lists(const struct die *scope, const struct die *origin, unsigned int depth)
{
	struct die child;

	for_each_child(child, scope) {
		if (die_tag(&child) == DW_TAG_variable && die_origin(&child).addr == origin->addr)
			return true;
		if (die_tag(&child) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
		    lists(&child, origin, depth + 1))
			return true;
	}
	return false;
}

bool is_listed_as_automatic(const struct copy *copy, const struct die *variable)
{
	const struct die origin = die_origin(variable);

	return copy->parent && !copy->body->unit->is_from_clang && lists(&copy->die, &origin, 0);
}

static bool counts_down(const struct dwarf_unit *unit)
{
	const char *producer = die_own_string(&unit->root, DW_AT_producer);
	const char *version = producer && starts_with(producer, "GNU ")
				      ? strchr(producer + strlen("GNU "), ' ')
				      : NULL;

	return !version || strtoul(version, NULL, 10) >= FIRST_TO_COUNT_DOWN;
}

static void add_rivals(struct contest *contest, const struct die *function, const struct die *scope,
		       unsigned int depth)
{
	struct debug_info *info = contest->variable->info;
	struct die child;

	for_each_child(child, scope) {
		if (die_tag(&child) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH)
			add_rivals(contest, function, &child, depth + 1);
		if (!is_namesake(contest->variable, &child) || die_has(&child, DW_AT_declaration))
			continue;
		vector_push(
			&contest->scratch, &contest->rivals,
			(struct rival){child, *function, die_file(&child, DW_AT_decl_file),
				       die_number(&child, DW_AT_decl_line, 0),
				       die_number(&child, DW_AT_decl_column, 0), depth,
				       !contest->is_mangled && counts_down(function->unit),
				       .may_leave_no_code =
					       !die_has(function, DW_AT_low_pc) &&
					       !die_has(function, DW_AT_ranges) &&
					       (type_size(die_type(info, function)) >= WORD_SIZE ||
						function_takes_word(info, function))});
	}
}

static void add_rivals_of_unit(struct contest *contest, struct dwarf_unit *unit)
{
	vector_for_each(node, &unit_outline(unit)->nodes) {
		if (node->tag == DW_TAG_subprogram)
			add_rivals(contest, &node->die, &node->die, 0);
	}
}

static void list_rivals(struct contest *contest)
{
	const struct die function = die_origin(&contest->variable->owner->die);

	if (contest->is_mangled) {
		add_rivals(contest, &function, &function, 0);
	} else if (function.unit == contest->variable->owner->body->unit) {
		add_rivals_of_unit(contest, function.unit);
	} else {
		for_each_unit(unit, contest->variable->info->file) {
			if (unit_with_dies(unit))
				add_rivals_of_unit(contest, unit_with_dies(unit));
		}
	}
}

static void note_copies(struct contest *contest, const struct body *body)
{
	vector_for_each(copy, &body->copies) {
		const struct die function = die_origin(&(*copy)->die);

		vector_for_each(rival, &contest->rivals) {
			if (rival->function.addr != function.addr)
				continue;
			rival->body = contest->bodies;
			rival->has_copy = true;
			rival->is_automatic |= is_listed_as_automatic(*copy, &rival->die);
		}
	}
}

static void note_user(struct contest *contest, struct claim *claim, const struct copy *user)
{
	const struct die function = die_origin(&user->die);

	vector_for_each(rival, &contest->rivals) {
		bool *is_user = &claim->is_user[rival - contest->rivals.items];

		rival->symbols_used += rival->function.addr == function.addr && !*is_user;
		*is_user |= rival->function.addr == function.addr;
	}
}

/* A clone may have been made for the address of any variable. */
static void weigh_body(struct contest *contest, struct body *body)
{
	bool has_copies_noted = false;

	contest->bodies++;
	vector_for_each(use, body_thread_uses(body)) {
		const struct thread_symbol *symbol =
			thread_symbol_of_use(contest->variable, contest->candidates, use);
		struct claim *claim =
			symbol ? &contest->claims.items[symbol - contest->candidates->items] : NULL;

		if (claim)
			note_user(contest, claim, body_copy_at(body, use->address));
		if (!claim || claim->body == contest->bodies)
			continue;
		if (!has_copies_noted)
			note_copies(contest, body);
		has_copies_noted = true;
		claim->body = contest->bodies;
		if (body_may_be_given_constant(body))
			continue;
		claim->uses++;
		for (size_t i = 0; i < contest->rivals.count; i++)
			claim->copies[i] += contest->rivals.items[i].body == contest->bodies;
	}
}

/* In C++ the first has no number, the second ends in _0 and the twelfth in __10_. */
static uint64_t number_of(const struct contest *contest, const char *symbol)
{
	const char *name = contest->variable->name;

	if (!contest->is_mangled)
		return strtoull(symbol + strlen(name) + 1, NULL, 10);

	const char *number = mangled_static_of(symbol, name).number;

	return *number == '_' ? strtoull(number + strspn(number, "_"), NULL, 10) + 1 : 0;
}

/* One that is not seen to be used may be of another unit's code, and then has no owner here. */
static void list_owners(struct contest *contest, struct claim *claim)
{
	if (!claim->body && !contest->is_mangled &&
	    !thread_symbol_is_of_file(claim->symbol, contest->variable))
		return;
	for (size_t i = 0; i < contest->rivals.count; i++) {
		const struct rival *rival = &contest->rivals.items[i];

		if (!rival->is_automatic &&
		    (contest->is_mangled || claim->copies[i] == claim->uses ||
		     (rival->may_leave_no_code && (claim->copies[i] || !rival->has_copy))))
			vector_push(&contest->scratch, &claim->owners, rival);
	}
}

/*
 * Below zero if `a` is declared first, and zero if that is not known. gcc describes functions from
 * the last to the first, which shows where a header or a #line has put the lines out of order.
 */
static int compare_declarations(const struct rival *a, const struct rival *b)
{
	const int by_line = COMPARE(a->line, b->line) ?: COMPARE(a->column, b->column);
	const int by_function = COMPARE(b->function.addr, a->function.addr);

	if (a->file != b->file)
		return 0;
	if (!by_function)
		return by_line ?: a->depth == b->depth ? COMPARE(a->die.addr, b->die.addr) : 0;
	return by_line == by_function || (!by_line && a->counts_down) ? by_function : 0;
}

static bool can_both_own(const struct rival *a, uint64_t of_a, const struct rival *b, uint64_t of_b)
{
	if (a->die.unit != b->die.unit)
		return true;

	const int order = a->counts_down ? compare_declarations(b, a) : compare_declarations(a, b);

	return a != b && of_a != of_b && (!order || order == COMPARE(of_a, of_b));
}

static bool leaves_an_owner(struct contest *contest, const struct claim *claim,
			    const struct rival *rival, const struct claim *other)
{
	vector_for_each(owner, &other->owners) {
		if (++contest->comparisons > MAX_COMPARISONS ||
		    can_both_own(rival, claim->number, *owner, other->number))
			return true;
	}
	return !other->owners.count;
}

/* Gives whether any was struck out. */
static bool strike_owners(struct contest *contest, struct claim *claim)
{
	const size_t before = claim->owners.count;

	vector_for_each(other, &contest->claims) {
		size_t kept = 0;

		vector_for_each(owner, &claim->owners) {
			if (other == claim || leaves_an_owner(contest, claim, *owner, other))
				claim->owners.items[kept++] = *owner;
		}
		claim->owners.count = kept;
	}
	return claim->owners.count < before;
}

/* False if the rules contradict each other. */
static bool settle(struct contest *contest)
{
	for (bool has_struck = true; has_struck;) {
		has_struck = false;
		vector_for_each(claim, &contest->claims) {
			if (!strike_owners(contest, claim))
				continue;
			if (!claim->owners.count)
				return false;
			has_struck = true;
		}
	}
	return true;
}

/* How well a symbol fits the variable. */
enum fit {
	FIT_NONE,
	FIT_POSSIBLE,
	FIT_SHARED_USE,
	FIT_OWN_USE, /* no other that may own it uses it, but for some that use another too */
	FIT_MOST_USED,
	FIT_SURE,
};

/*
 * What only the variable's own code uses is its own. But that code may have got the address from an
 * inlined function of which no sign is left.
 */
static enum fit fit_of(const struct contest *contest, const struct claim *claim,
		       struct ownership in_use)
{
	const void *own = die_origin(contest->variable->die).addr;
	bool is_owner = false, is_user = false, has_other_user = false, has_unseen_rival = false;

	vector_for_each(owner, &claim->owners) {
		const bool uses = claim->is_user[*owner - contest->rivals.items];
		const bool is_own = (*owner)->die.addr == own;

		is_owner |= is_own;
		is_user |= is_own && uses;
		has_other_user |= !is_own && uses && (*owner)->symbols_used == 1;
		has_unseen_rival |= (*owner)->may_leave_no_code && !(*owner)->has_copy;
	}
	if (!is_owner)
		return FIT_NONE;
	if (claim->owners.count == 1 ||
	    (claim->symbol == in_use.symbol && in_use.is_sure && !has_unseen_rival))
		return FIT_SURE;
	if (claim->symbol == in_use.symbol)
		return FIT_MOST_USED;
	if (is_user)
		return has_other_user ? FIT_SHARED_USE : FIT_OWN_USE;
	return has_other_user ? FIT_NONE : FIT_POSSIBLE;
}

static struct ownership best_fit(const struct contest *contest, struct ownership in_use)
{
	const struct thread_symbol *found = NULL;
	enum fit best = FIT_NONE;

	vector_for_each(claim, &contest->claims) {
		const enum fit fit = fit_of(contest, claim, in_use);

		if (fit && fit >= best)
			found = fit > best ? claim->symbol : NULL;
		best = LARGER(best, fit);
	}
	return (struct ownership){found, best == FIT_SURE};
}

struct ownership thread_symbol_owned(const struct unplaced *variable,
				     const thread_symbol_vector *candidates)
{
	struct contest contest = {.variable = variable,
				  .candidates = candidates,
				  .is_mangled = is_mangled(candidates->items[0].name)};
	struct dwarf_unit *unit = variable->owner->body->unit;

	list_rivals(&contest);
	vector_for_each(symbol, candidates)
		vector_push(
			&contest.scratch, &contest.claims,
			(struct claim){symbol, number_of(&contest, symbol->name),
				       .is_user = arena_alloc(&contest.scratch,
							      contest.rivals.count, sizeof(bool)),
				       .copies = arena_alloc(&contest.scratch, contest.rivals.count,
							     sizeof(uint32_t))});
	vector_for_each(node, &unit_outline(unit)->nodes) {
		const struct copy *copy = node->ranges.count ? node_copy(unit, node) : NULL;

		if (copy && !copy->parent)
			weigh_body(&contest, copy->body);
	}
	vector_for_each(claim, &contest.claims)
		list_owners(&contest, claim);

	const struct ownership in_use = thread_symbol_in_use(variable, candidates);
	const struct ownership found = settle(&contest) ? best_fit(&contest, in_use)
							: (struct ownership){in_use.symbol, false};

	arena_deinit(&contest.scratch);
	return found;
}
