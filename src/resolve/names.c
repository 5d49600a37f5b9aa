#include "resolve/names.h"

#include "base/errno_name.h"
#include "base/suggest.h"
#include "resolve/abi_names.h"
#include "resolve/explain.h"
#include "resolve/globals.h"
#include "resolve/implicit_members.h"
#include "resolve/kernel_flags.h"
#include "resolve/types.h"
#include "resolve/variables.h"

static struct error *find_variable(struct scope *scope, const char *name, struct object *out,
				   bool *found)
{
	const struct named_object *local = scope_local(scope, name);

	if (!local)
		return scope_global(scope, name, out, found);
	if (scope->site->compat)
		scope->caller_memory = CALLER_MEMORY_TYPED;
	*found = true;
	return scope_take_capture(scope, local, out);
}

static bool is_being_read(const struct scope *scope, const struct spec_value *value)
{
	for (const struct expansion *open = scope->expansions; open; open = open->outer) {
		if (open->value == value)
			return true;
	}
	return false;
}

static const struct spec_value *value_named(const struct scope *scope, const char *name)
{
	for (size_t i = 0; scope->value_names && i < scope->value_names->count; i++) {
		const struct spec_value *value = &scope->spec->values.items[i];

		if (same_text(scope->value_names->items[i], name) && !is_being_read(scope, value))
			return value;
	}
	return NULL;
}

static bool fetch_is_variable(const struct fetch *fetch, const char *name)
{
	while (fetch && fetch->kind == FETCH_CAST)
		fetch = fetch->operand;
	return fetch && fetch->kind == FETCH_VARIABLE && equals(fetch->name, name);
}

/* A global counts only if a value starts from it, and a local only past the function's entry. */
static bool is_in_scope(const struct scope *scope, const char *name)
{
	const struct named_object *local = scope_local(scope, name);
	const struct point *point = &scope->spec->point;
	bool is_in_body =
		!scope->site->is_return &&
		(point->kind != POINT_FUNCTION || point->line || point->offset || point->pattern);

	if (local && (local->kind != VARIABLE_LOCAL || is_in_body))
		return true;
	vector_for_each(value, &scope->spec->values) {
		const struct fetch *root = value->fetch;

		while (root && root->operand)
			root = root->operand;
		if (fetch_is_variable(root, name))
			return true;
	}
	return false;
}

static struct error *find_hidden(struct scope *scope, const struct fetch *fetch,
				 struct meaning *out)
{
	const struct spec_value *value = out->value;
	struct hidden_variable hidden = {.name = fetch};
	bool found = false;

	if (value->name || fetch_is_variable(value->fetch, fetch->name) ||
	    !is_in_scope(scope, fetch->name))
		return NULL;
	TRY(find_variable(scope, fetch->name, &hidden.object, &found));
	hidden.value = arena_strndup(scope->arena, scope->spec->text + value->span.start,
				     value->span.length);
	out->hidden = found ? arena_copy(scope->arena, &hidden, sizeof(hidden)) : NULL;
	return NULL;
}

static bool has_capital(const char *name)
{
	return strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

/*
 * NULL, true, false, an enumerator (first of `beside`'s own type) or an errno's name. A value that
 * some site lacks must not turn into an enumerator there, so one in small letters counts only in a
 * test.
 */
static struct error *find_enumerator(struct scope *scope, const struct name_query *query,
				     struct object *out, bool *found)
{
	const char *name = query->fetch->name;
	const struct enumerator *enumerator = NULL;
	bool is_signed = false;

	*found = true;
	if (query->beside && object_type_kind(&query->beside->object) == TYPE_ENUM) {
		const struct type *type = type_strip(query->beside->object.type);

		is_signed = type->is_signed;
		vector_for_each(candidate, &type->enumerators)
			if (equals(candidate->name, name))
				enumerator = candidate;
	}
	if (!enumerator &&
	    (equals(name, "NULL") || (equals(name, "nil") && scope->site->image->is_go) ||
	     equals(name, "false") || equals(name, "true"))) {
		*out = object_constant(scope->arena, equals(name, "true"), false);
		return NULL;
	}
	if (!enumerator && errno_number(name)) {
		*out = object_constant(scope->arena, (uint64_t)errno_number(name), false);
		out->is_errno_name = true;
		return NULL;
	}
	if (!enumerator && (query->is_tested || has_capital(name)))
		TRY(scope_enumerator(scope, name, &enumerator, &is_signed));
	*found = enumerator != NULL;
	if (enumerator)
		*out = object_constant(scope->arena, enumerator->value,
				       is_signed && (int64_t)enumerator->value < 0);
	return NULL;
}

/* The constants that are macros in the source, and so in no debug info. */
static struct error *find_macro(struct scope *scope, const char *name, struct object *out,
				bool *found)
{
	uint64_t bits = 0;
	int64_t number;

	*found = abi_constant(name, &number);
	if (*found) {
		*out = object_constant(scope->arena, (uint64_t)number, number < 0);
		return NULL;
	}
	TRY(scope_kernel_flag(scope, name, &bits, found));
	*out = object_constant(scope->arena, bits, false);
	return NULL;
}

static struct error *unknown_name(struct scope *scope, const char *name)
{
	string_vector constants = {0};

	if (equals(name, "errno") && scope->site->image->kind == IMAGE_USER)
		return error_hint(error_new("errno is the C library's, and no glibc that %s links "
					    "to can be found",
					    scope->site->image->name),
				  "probe a function of that, as in -x libc 'open%%return $retval "
				  "errno:errno'");
	if (!has_capital(name) || strpbrk(name, "abcdefghijklmnopqrstuvwxyz") ||
	    scope->resolver->options.wants_no_advice)
		return scope_unknown_variable(scope, name);
	abi_constant_names(scope->arena, &constants);
	for (int number = 1; number <= MAX_ERRNO; number++) {
		if (errno_name(number))
			vector_push(scope->arena, &constants, errno_name(number));
	}

	const char *near = suggest_among(name, &constants);

	if (!near)
		return error_hint(scope_unknown_variable(scope, name),
				  "nor is it a known constant; a macro is in no debug info, so "
				  "write its number");
	return error_hint(error_new("there is no variable or known constant '%s'", name),
			  "did you mean '%s'? else write its number", near);
}

/* Whether a value's name means it outside a test too. Else it might stand in for a lost variable.
 */
static bool has_own_name(const struct spec_value *value)
{
	const enum fetch_kind kind = value->fetch->kind;

	return value->name || kind == FETCH_RETVAL || kind == FETCH_ARGUMENT ||
	       kind == FETCH_LATENCY;
}

struct error *scope_look_up(struct scope *scope, const struct name_query *query,
			    struct meaning *out)
{
	const char *name = query->fetch->name;
	const struct spec_value *value = value_named(scope, name);
	bool found = false;

	*out = (struct meaning){.value = query->is_tested ? value : NULL};
	TRY(scope_load_variables(scope));
	if (out->value)
		return find_hidden(scope, query->fetch, out);
	if (query->is_tested && !scope_local(scope, name))
		TRY(find_enumerator(scope, query, &out->object, &found));
	if (!found)
		TRY(find_variable(scope, name, &out->object, &found));
	if (found && value && value->name && query->fetch->is_bracketed)
		resolver_note(scope->resolver,
			      "in (%s), %s is the variable and not the value of that name", name,
			      name);
	if (!found && value && has_own_name(value)) {
		out->value = value;
		return NULL;
	}
	if (!found && !query->is_tested)
		TRY(find_enumerator(scope, query, &out->object, &found));
	if (!found)
		TRY(find_macro(scope, name, &out->object, &found));
	return found ? NULL : unknown_name(scope, name);
}
