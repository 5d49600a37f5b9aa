#include "resolve/stack_arguments.h"

#include "arch/architecture.h"
#include "arch/go_convention.h"
#include "resolve/go_calls.h"

/*
 * False unless the variable lies among the stack arguments. `frame` is the entry's stack pointer,
 * and `first` how far they start from it.
 */
static bool find_among_arguments(const struct named_object *variable, const struct expr *frame,
				 uint64_t first, uint64_t *offset)
{
	const struct location *location = &variable->object.location;
	uint64_t own = 0;

	if (location->kind != LOCATION_MEMORY ||
	    !expr_equal(expr_split_offset(location->expr, &own), expr_split_offset(frame, &first)))
		return false;
	*offset = own - first;
	return (int64_t)*offset >= 0;
}

/* Rust may pass more than a word by a pointer, and DWARF give the pointer's slot as the value's. */
static void check_rust(struct scope *scope, const struct expr *frame)
{
	uint64_t offset;

	vector_for_each(variable, &scope->variables) {
		if (type_size(variable->object.type) > WORD_SIZE &&
		    find_among_arguments(variable, frame, arch->return_address_size, &offset))
			variable->object.location = (struct location){0};
	}
}

static bool may_go_by_pointer(const struct type *type)
{
	return type_strip(type)->is_passed_by_reference ||
	       (arch->registers->link != NO_REGISTER && type_size(type) > 2UL * WORD_SIZE);
}

/* Where the convention passes a pointer on the stack, clang gives its slot as the value's too. */
static struct error *check_convention(struct scope *scope, const struct expr *frame)
{
	const member_vector *declared;
	uint64_t offset;

	TRY(type_members(scope->prototype, &declared));
	for (size_t i = 0; i < SMALLER(declared->count, scope->variables.count); i++) {
		const struct location *passed = &scope->layout.parameters[i];
		struct named_object *variable = &scope->variables.items[i];
		struct location *location = &variable->object.location;

		if (!same_text(variable->name, declared->items[i].name) ||
		    !find_among_arguments(variable, frame, arch->return_address_size, &offset))
			continue;
		if (passed->kind == LOCATION_MEMORY && passed->expr->kind == EXPR_ARGUMENT)
			location->expr = expr_load(scope->arena, location->expr, WORD_SIZE,
						   SPACE_BY_ADDRESS);
		else if (passed->kind == LOCATION_NONE && may_go_by_pointer(variable->object.type))
			*location = (struct location){0};
	}
	return NULL;
}

static bool is_passed(const struct named_object *variable)
{
	return variable->kind == VARIABLE_PARAMETER &&
	       !(variable->variable && variable->variable->is_result);
}

/* Where only a string's length is used, DWARF may give that word's place as the string's. */
static struct error *check_go(struct scope *scope, const struct expr *frame)
{
	member_vector parameters = {0};
	size_t index = 0;
	uint64_t offset;

	vector_for_each(variable, &scope->variables) {
		if (is_passed(variable))
			vector_push(scope->arena, &parameters,
				    (struct member){.type = variable->object.type});
	}

	uint64_t *offsets = arena_alloc(scope->arena, parameters.count, sizeof(*offsets));

	TRY(go_place_on_stack(scope->arena, &parameters, offsets));
	vector_for_each(variable, &scope->variables) {
		const uint64_t expected = is_passed(variable) ? offsets[index++] : GO_NOT_ON_STACK;

		if (expected != GO_NOT_ON_STACK &&
		    find_among_arguments(variable, frame, GO_STACK_ARGUMENTS, &offset) &&
		    offset != expected)
			variable->object.location = (struct location){0};
	}
	return NULL;
}

/* An instance of a Go generic has a first parameter that DWARF does not list. */
struct error *scope_check_stack_arguments(struct scope *scope)
{
	const struct site *site = scope->site;
	const bool is_plain_go = site->image->is_go && !site_is_inlined(site) &&
				 site_uses_go_registers(site) && !strchr(site->symbol->name, '[');
	const struct expr *frame;
	uint64_t entry;

	if (!is_plain_go && !site->point.instance->is_rust &&
	    (!scope->layout.parameters || site_is_inlined(site) || site->image->kind != IMAGE_USER))
		return NULL;
	TRY(debug_info_frame(site->image->debug, site->point.address, &entry, &frame));
	if (!frame)
		return NULL;
	if (is_plain_go)
		return check_go(scope, frame);
	if (!site->point.instance->is_rust)
		return check_convention(scope, frame);
	check_rust(scope, frame);
	return NULL;
}
