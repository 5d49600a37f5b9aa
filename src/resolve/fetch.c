#include "resolve/fetch.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "base/suggest.h"
#include "resolve/compat_layout.h"
#include "resolve/explain.h"
#include "resolve/globals.h"
#include "resolve/prototype.h"
#include "resolve/types.h"
#include "resolve/variables.h"
#include "type/builtin.h"
#include "type/name.h"

enum {
	MEMBERS_SHOWN = 30
};

static struct error *fetch_variable(struct scope *scope, const struct fetch *fetch,
				    struct object *out)
{
	bool found;

	TRY(scope_load_variables(scope));
	const struct named_object *local = scope_local(scope, fetch->name);

	if (local) {
		if (scope->site->compat)
			scope->caller_memory = CALLER_MEMORY_TYPED;
		*out = local->object;
		return NULL;
	}
	TRY(scope_global(scope, fetch->name, out, &found));
	return found ? NULL : scope_unknown_variable(scope, fetch->name);
}

static void doubt_if_inlined(struct scope *scope)
{
	if (site_is_inlined(scope->site) && !scope->site->is_literal &&
	    !scope->spec->point.has_line)
		scope_doubt(scope, DOUBT_INLINED_REGISTER,
			    "in an inlined copy of %s, registers and the stack are the caller's; "
			    "use variables, or --no-inlines",
			    scope->site->function);
}

static struct error *fetch_register(struct scope *scope, const char *name, struct object *out)
{
	uint32_t number, bits;
	string_vector names = {0};

	if (!register_by_name(name, &number, &bits)) {
		register_names(scope->arena, &names);
		return error_hint(error_new("there is no register %%%s", name), "there are: %s",
				  string_vector_join(scope->arena, &names, " ", SIZE_MAX));
	}
	doubt_if_inlined(scope);
	if (scope->site->compat && scope->site->compat->abi == SYSCALL_IA32 &&
	    number == argument_register(0))
		scope_doubt(scope, DOUBT_COMPAT,
			    "a 32-bit program has its arguments in other saved registers");
	*out = object_value(expr_leaf(scope->arena, EXPR_REGISTER, number), NULL);
	out->bits = bits < 64 ? bits : 0;
	return NULL;
}

static struct object fetch_stack(struct scope *scope, const struct fetch *fetch)
{
	struct arena *arena = scope->arena;
	const struct expr *stack = expr_leaf(arena, EXPR_REGISTER, REGISTER_STACK_POINTER);

	doubt_if_inlined(scope);
	if (fetch->kind == FETCH_STACK_WORD)
		stack = expr_load(arena, expr_offset(arena, stack, WORD_SIZE * fetch->number),
				  WORD_SIZE, SPACE_BY_ADDRESS);
	return object_value(stack, NULL);
}

static struct error *fetch_current(struct scope *scope, struct object *out)
{
	const struct type *task;

	TRY(scope_kernel_struct(scope, "task_struct", &task));
	*out = object_value(expr_leaf(scope->arena, EXPR_CURRENT, 0),
			    task ? type_pointer_to(scope->arena, task) : NULL);
	return NULL;
}

static struct error *fetch_latency(struct scope *scope, struct object *out)
{
	if (!scope->site->is_return)
		return error_hint(error_new("$latency exists only when a function returns"),
				  "probe %s%%return", scope->site->function);
	*out = object_value(expr_leaf(scope->arena, EXPR_LATENCY, 0),
			    type_builtin(scope->arena, "u64"));
	out->is_time = true;
	return NULL;
}

static struct error *fetch_symbol(struct scope *scope, const struct fetch *fetch,
				  struct object *out)
{
	TRY(scope_symbol(scope, fetch->name, out));
	if (fetch->number)
		*out = object_part(scope->arena, out, 8 * fetch->number, 0, NULL);
	else if (!out->type)
		scope->untyped_symbol = fetch;
	out->is_raw = true;
	return NULL;
}

static struct error *fetch_file_offset(struct scope *scope, uint64_t offset, struct object *out)
{
	const struct site *site = scope->site;

	if (site->image->kind != IMAGE_USER)
		return error_hint(error_new("@+OFFSET is an offset in a program's file"),
				  "in the kernel, use @SYMBOL");
	/* As the kernel has it: at the same distance from the probe in memory as in the file. */
	*out = object_memory(
		expr_address(scope->arena, site->image->id, NULL,
			     site->place.link_address - site->place.anchor_offset + offset),
		NULL);
	out->is_raw = true;
	return NULL;
}

static struct error *fetch_root(struct scope *scope, const struct fetch *fetch, struct object *out)
{
	switch (fetch->kind) {
	case FETCH_VARIABLE:
		return fetch_variable(scope, fetch, out);
	case FETCH_RETVAL:
		return scope_result(scope, out);
	case FETCH_ARGUMENT:
		if (site_is_compat(scope->site) &&
		    (scope->site->is_syscall || !scope->spec->is_kernel_syntax))
			scope->caller_memory = CALLER_MEMORY_TYPED;
		return scope_argument(scope, fetch->number, out);
	case FETCH_CURRENT:
		return fetch_current(scope, out);
	case FETCH_LATENCY:
		return fetch_latency(scope, out);
	case FETCH_REGISTER:
		return fetch_register(scope, fetch->name, out);
	case FETCH_SYMBOL:
		return fetch_symbol(scope, fetch, out);
	case FETCH_FILE_OFFSET:
		return fetch_file_offset(scope, fetch->number, out);
	case FETCH_STACK_POINTER:
	case FETCH_STACK_WORD:
		*out = fetch_stack(scope, fetch);
		break;
	case FETCH_COMM:
		*out = (struct object){.kind = OBJECT_COMM};
		break;
	case FETCH_TEXT:
		*out = (struct object){.kind = OBJECT_TEXT, .text = fetch->name};
		break;
	case FETCH_ADDRESS:
		*out = object_memory(expr_constant(scope->arena, fetch->number), NULL);
		out->is_raw = true;
		break;
	case FETCH_NUMBER:
		*out = object_value(expr_constant(scope->arena, fetch->number), NULL);
		break;
	case FETCH_MEMORY:
	case FETCH_ARROW:
	case FETCH_DOT:
	case FETCH_INDEX:
	case FETCH_DEREFERENCE:
	case FETCH_ADDRESS_OF:
	case FETCH_CAST:
		abort(); /* these have an operand */
	}
	return NULL;
}

static struct error *wrong_operand(struct scope *scope, const struct fetch *fetch,
				   const struct object *operand, const char *wanted)
{
	const char *text = scope_text(scope, fetch->operand->span);

	if (operand->kind != OBJECT_DATA)
		return error_new("'%s' is text, not %s", text, wanted);
	if (operand->type)
		return error_new("'%s' has the type %s, which is not %s", text,
				 type_name(scope->arena, operand->type), wanted);
	struct error *error = error_new("'%s' has no known type", text);

	if (scope->doubt)
		error_hint(error, "%s", scope->doubt);
	error_hint(error,
		   "give it one, as in ((struct NAME *)%s)->MEMBER, or read memory with "
		   "+OFFSET(%s)",
		   text, text);
	return resolver_wants_dwarf(scope->resolver, scope->site->image, error);
}

/* Whether nothing in the struct comes after the member, which it has. */
static struct error *ends_with_member(const struct type *type, const char *name, size_t depth,
				      bool *out)
{
	bool is_union = type_strip(type)->kind == TYPE_UNION;
	const member_vector *members;
	struct member inner;

	*out = false;
	TRY(type_members(type, &members));
	for (size_t i = is_union ? 0 : members->count - 1; i < members->count && !*out; i++) {
		const struct member *member = &members->items[i];

		if (member->name) {
			*out = equals(member->name, name);
			continue;
		}
		TRY(type_find_member(member->type, name, &inner));
		if (inner.type && depth < TYPE_MAX_DEPTH)
			return ends_with_member(member->type, name, depth + 1, out);
	}
	return NULL;
}

struct error *scope_member(struct scope *scope, const struct object *whole, const char *name,
			   struct object *out)
{
	const struct type *type = whole->type;
	string_vector names = {0};
	struct member member;

	TRY(scope_complete(scope, &type));
	TRY(type_find_member(type, name, &member));
	if (member.type) {
		bool may_run_on = whole->may_run_on;

		*out = object_part(scope->arena, whole, member.first_bit, member.bits, member.type);
		return may_run_on ? ends_with_member(type, name, 0, &out->may_run_on) : NULL;
	}
	TRY(type_member_names(scope->arena, type, &names));
	struct error *error =
		error_new("%s has no member '%s'", type_name(scope->arena, whole->type), name);
	const char *near = suggest_among(name, &names);

	if (near)
		return error_hint(error, "did you mean '%s'?", near);
	return error_hint(error, "it has: %s",
			  string_vector_join(scope->arena, &names, " ", MEMBERS_SHOWN));
}

/* What a pointer points to or an array is of; else NULL. */
static const struct type *element_type(const struct object *object)
{
	enum type_kind kind = object_type_kind(object);

	return kind == TYPE_POINTER || kind == TYPE_ARRAY ? type_strip(object->type)->target : NULL;
}

static struct error *fetch_element(struct scope *scope, const struct fetch *fetch,
				   const struct object *operand, uint64_t index, struct object *out)
{
	const struct type *element = element_type(operand), *whole = element;

	if (!element)
		return wrong_operand(scope, fetch, operand, "a pointer or an array");
	if (type_strip(element)->kind == TYPE_VOID || type_strip(element)->kind == TYPE_FUNCTION)
		return error_hint(error_new("a %s points to nothing that can be read",
					    type_name(scope->arena, operand->type)),
				  "cast it, as in *(int *)%s",
				  scope_text(scope, fetch->operand->span));
	if (type_strip(element)->is_declaration) {
		TRY(scope_complete(scope, &whole));
		element = whole;
	}
	const struct type *array = type_strip(operand->type);
	uint64_t bits;

	if (array->kind == TYPE_POINTER)
		TRY(scope_compat_target(scope, &element));
	if (array->kind == TYPE_ARRAY && !object_is_open_ended(operand) && index >= array->count)
		return error_new("index %" PRId64 " is outside %s", (int64_t)index,
				 type_name(scope->arena, array));
	if (__builtin_mul_overflow((int64_t)index, 8 * type_size(element), (int64_t *)&bits))
		return error_new("index %" PRId64 " is too large", (int64_t)index);
	*out = array->kind == TYPE_ARRAY ? *operand : object_target(scope->arena, operand, element);
	bool may_run_on = out->may_run_on && (array->kind != TYPE_ARRAY || array->count == 1);

	*out = object_part(scope->arena, out, bits, 0, element);
	out->may_run_on = may_run_on;
	return NULL;
}

static struct error *fetch_member(struct scope *scope, const struct fetch *fetch,
				  struct object whole, struct object *out)
{
	const char *text = scope_text(scope, fetch->operand->span);
	bool is_arrow = fetch->kind == FETCH_ARROW;

	if (!has_members(is_arrow ? element_type(&whole) : whole.type)) {
		struct error *error = wrong_operand(
			scope, fetch, &whole, is_arrow ? "a pointer to a struct" : "a struct");

		if (has_members(is_arrow ? whole.type : element_type(&whole)))
			error_hint(error, "write %s%s%s", text, is_arrow ? "." : "->", fetch->name);
		else if (whole.type && object_is_number(&whole))
			error_hint(error, "cast it, as in ((struct NAME *)%s)->%s", text,
				   fetch->name);
		return error;
	}
	if (is_arrow)
		TRY(fetch_element(scope, fetch, &whole, 0, &whole));
	return scope_error_at(scope, scope_member(scope, &whole, fetch->name, out),
			      fetch->name_span);
}

static struct error *address_of(struct scope *scope, const struct fetch *fetch,
				const struct object *operand, const struct expr **out)
{
	*out = operand->kind == OBJECT_DATA ? object_address(scope->arena, operand) : NULL;
	if (*out)
		return NULL;
	return error_new("'%s' has no address: it is %s", scope_text(scope, fetch->operand->span),
			 operand->bits ? "a bitfield" : "not in memory here");
}

/* An operand as a number; an array stands for its address, as in C. */
static struct error *operand_number(struct scope *scope, const struct fetch *fetch,
				    const struct object *operand, const struct expr **out)
{
	if (object_is_number(operand)) {
		*out = object_number(scope->arena, operand);
		return NULL;
	}
	/* A raw fetch loads a word, whatever the type there. */
	if (operand->is_raw && fetch->kind == FETCH_MEMORY) {
		*out = object_bits(scope->arena, operand, 64);
		return NULL;
	}
	if (object_type_kind(operand) == TYPE_ARRAY)
		return address_of(scope, fetch, operand, out);
	return error_hint(wrong_operand(scope, fetch, operand, "a number or a pointer"),
			  "& gives the address of a struct");
}

static struct error *fetch_cast(struct scope *scope, const struct fetch *fetch,
				const struct object *operand, struct object *out)
{
	const struct type *type;
	const struct expr *number = NULL;

	TRY(scope_cast_type(scope, &fetch->cast, &type));
	*out = (struct object){
		.type = type, .location = operand->location, .space = operand->space};
	if (scope->caller_memory)
		scope->caller_memory = CALLER_MEMORY_CAST;
	/* Raw memory has no type to convert from. */
	out->may_run_on = operand->is_raw && !operand->type;
	if (out->may_run_on)
		return NULL;
	if (!object_is_number(out))
		return error_hint(error_new("a cast gives a number or a pointer, not %s",
					    type_name(scope->arena, type)),
				  "cast to a pointer, and put * before it");
	TRY(operand_number(scope, fetch, operand, &number));
	if (object_type_kind(out) == TYPE_BOOL)
		number = expr_binary(scope->arena, EXPR_NOT_EQUAL, false, number,
				     expr_constant(scope->arena, 0));
	*out = object_value(number, type);
	out->is_result = operand->is_result;
	return NULL;
}

static struct error *fetch_operation(struct scope *scope, const struct fetch *fetch,
				     const struct object *operand, struct object *out)
{
	const struct expr *address = NULL;

	switch (fetch->kind) {
	case FETCH_MEMORY:
		if (scope->caller_memory && fetch->number &&
		    !(element_type(operand) && type_strip(element_type(operand))->is_char))
			scope_doubt_layout(scope);
		scope->reads_raw_caller_memory |= scope->caller_memory != CALLER_MEMORY_NONE;
		TRY(operand_number(scope, fetch, operand, &address));
		*out = object_memory(expr_offset(scope->arena, address, fetch->number), NULL);
		out->is_raw = true;
		out->space = fetch->is_user ? SPACE_USER : SPACE_BY_ADDRESS;
		return NULL;
	case FETCH_ADDRESS_OF:
		TRY(address_of(scope, fetch, operand, &address));
		*out = object_value(address,
				    type_pointer_to(scope->arena, operand->type ?: &type_void));
		return NULL;
	case FETCH_INDEX:
		return fetch_element(scope, fetch, operand, fetch->number, out);
	case FETCH_DEREFERENCE:
		return fetch_element(scope, fetch, operand, 0, out);
	case FETCH_CAST:
		return fetch_cast(scope, fetch, operand, out);
	case FETCH_ARROW:
	case FETCH_DOT:
		return fetch_member(scope, fetch, *operand, out);
	case FETCH_VARIABLE:
	case FETCH_RETVAL:
	case FETCH_ARGUMENT:
	case FETCH_STACK_POINTER:
	case FETCH_STACK_WORD:
	case FETCH_COMM:
	case FETCH_CURRENT:
	case FETCH_LATENCY:
	case FETCH_REGISTER:
	case FETCH_SYMBOL:
	case FETCH_ADDRESS:
	case FETCH_FILE_OFFSET:
	case FETCH_NUMBER:
	case FETCH_TEXT:
		break; /* these have no operand */
	}
	abort();
}

/* Whether a system call's entry, named by its symbol, has its $arg1 used as the pt_regs pointer. */
static bool reads_saved_registers(const struct scope *scope, const struct fetch *fetch)
{
	const struct fetch *operand = fetch->operand;

	if (operand->kind != FETCH_ARGUMENT || operand->number != 1 || scope->site->is_syscall ||
	    !site_is_syscall_entry(scope->site))
		return false;
	if (fetch->kind == FETCH_MEMORY)
		return scope->spec->is_kernel_syntax ? fetch->number != 0
						     : syscall_is_saved_offset(fetch->number);
	if (fetch->kind == FETCH_CAST)
		return equals(fetch->cast.name, "pt_regs");
	return fetch->kind == FETCH_ARROW || fetch->kind == FETCH_DEREFERENCE;
}

struct error *scope_fetch(struct scope *scope, const struct fetch *fetch, struct object *out)
{
	struct object operand;

	scope->caller_memory = CALLER_MEMORY_NONE;
	scope->untyped_symbol = NULL;
	if (fetch->operand) {
		TRY(reads_saved_registers(scope, fetch)
			    ? scope_function_argument(scope, 1, &operand)
			    : scope_fetch(scope, fetch->operand, &operand));
		scope->untyped_symbol = NULL;
		TRY(scope_error_at(scope, fetch_operation(scope, fetch, &operand, out),
				   fetch->span));
	} else {
		TRY(scope_error_at(scope, fetch_root(scope, fetch, out), fetch->span));
	}
	/* A float in a vector register has a location, though no probe can read it. */
	if (out->kind == OBJECT_DATA && out->location.kind == LOCATION_NONE && !scope->missing &&
	    object_type_kind(out) != TYPE_FLOAT)
		scope->missing = fetch;
	return NULL;
}
