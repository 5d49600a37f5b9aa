#include "resolve/implicit_members.h"

#include "resolve/access.h"
#include "resolve/types.h"
#include "resolve/variables.h"

/* NULL for a variable of a caller, or of other code that is inlined at the site. */
static const struct named_object *own_local(const struct scope *scope, const char *name)
{
	const struct named_object *local = scope_local(scope, name);

	return local && local->variable && local->kind != VARIABLE_OUTER ? local : NULL;
}

/* `out->type` is NULL unless `pointer` points to a class that itself has that member. */
static struct error *own_member(struct scope *scope, const struct object *pointer, const char *name,
				struct object *out)
{
	const struct type *class = object_type_kind(pointer) == TYPE_POINTER
					   ? type_strip(pointer->type)->target
					   : NULL;
	struct member member = {0};

	if (has_members(class) && !type_strip(class)->is_declaration)
		TRY(type_find_own_member(class, name, &member));
	if (member.type) {
		const struct object whole = object_target(scope->arena, pointer, class);

		*out = object_member(scope->arena, &whole, &member);
	} else {
		*out = (struct object){0};
	}
	return NULL;
}

struct error *scope_take_capture(struct scope *scope, const struct named_object *local,
				 struct object *out)
{
	const struct named_object *closure = own_local(scope, "__closure");
	struct object capture = {0};

	/* Further in, a block may have a variable of its own by that name. */
	if (closure && local->kind == VARIABLE_LOCAL &&
	    (site_is_entry(scope->site) || scope->site->is_return))
		TRY(own_member(scope, &closure->object,
			       arena_printf(scope->arena, "__%s", local->name), &capture));
	*out = capture.type ? capture : scope_take_variable(scope, local);
	return NULL;
}

struct error *scope_member_of_this(struct scope *scope, const char *name, struct object *out,
				   bool *found)
{
	const struct named_object *this = own_local(scope, "this");
	struct object pointer, captured;

	*found = this && object_type_kind(&this->object) == TYPE_POINTER;
	if (!*found)
		return NULL;
	TRY(scope_take_capture(scope, this, &pointer));
	TRY(own_member(scope, &pointer, name, out));
	if (out->type)
		return NULL;
	/* With clang a lambda's `this` is its closure, which has the object's as a member. */
	TRY(own_member(scope, &pointer, "this", &captured));
	if (captured.type)
		pointer = captured;
	if (object_type_kind(&pointer) == TYPE_POINTER) {
		const struct type *class = type_strip(pointer.type)->target;

		TRY(scope_complete(scope, &class));
		pointer = object_target(scope->arena, &pointer, class);
	}
	return scope_member(scope, &pointer, name, out);
}
