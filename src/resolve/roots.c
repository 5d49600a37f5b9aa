#include "resolve/roots.h"

#include "arch/registers.h"
#include "expr/properties.h"
#include "resolve/globals.h"
#include "resolve/prototype.h"
#include "resolve/start_values.h"
#include "resolve/types.h"
#include "resolve/variables.h"
#include "type/builtin.h"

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
	if (scope->site->compat && scope->site->compat->abi == SYSCALL_32_BIT &&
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
	const struct expr *stack = expr_leaf(arena, EXPR_REGISTER, arch->registers->stack_pointer);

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
	if (!scope->site->is_return && !scope->after)
		return error_hint(
			error_new("$latency exists only when a function returns, or a pair ends"),
			"probe %s%%return", scope->site->function);
	*out = object_value(
		expr_leaf(scope->arena, scope->after ? EXPR_SINCE_START : EXPR_LATENCY, 0),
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

static struct object fetch_task_field(struct scope *scope, const char *name)
{
	static const char *const types[TASK_FIELDS] = {
		[TASK_PID] = "pid_t", [TASK_TID] = "pid_t", [TASK_PPID] = "pid_t",
		[TASK_UID] = "uid_t", [TASK_GID] = "gid_t", [TASK_NOW] = "u64"};

	for (size_t field = 0; field <= TASK_NOW; field++) {
		if (equals(name, task_field_names[field]))
			return object_value(expr_leaf(scope->arena, EXPR_TASK, field),
					    type_builtin(scope->arena, types[field]));
	}
	return equals(name, "cpu")
		       ? object_value(expr_leaf(scope->arena, EXPR_CPU, 0), type_integer(32, true))
		       : (struct object){.kind = OBJECT_CGROUP};
}

static struct object fetch_number(struct scope *scope, const struct fetch *fetch)
{
	const enum literal_kind kind = fetch->literal;
	struct object object = object_constant(scope->arena, fetch->number, fetch->is_negative);

	if (kind != LITERAL_RAW)
		object.type = type_integer(kind >= LITERAL_LONG ? 64 : 32,
					   kind == LITERAL_INT || kind == LITERAL_LONG);
	else if (!scope->in_filter)
		object.type = NULL;
	return object;
}

static struct error *fetch_written(struct scope *scope, const char *name, struct object *out)
{
	if (!scope->site->is_watch)
		return error_hint(error_new("$%s exists only where a variable is watched", name),
				  "the point is then @NAME%%write");
	*out = scope->site->written;
	out->location =
		object_value(expr_leaf(scope->arena, EXPR_WRITTEN, equals(name, "new")), NULL)
			.location;
	return NULL;
}

static bool needs_function(enum fetch_kind kind)
{
	return kind == FETCH_RETVAL || kind == FETCH_LATENCY || kind == FETCH_REGISTER ||
	       kind == FETCH_STACK_POINTER || kind == FETCH_STACK_WORD;
}

struct error *scope_root(struct scope *scope, const struct fetch *fetch, struct object *out)
{
	if (fetch->kind == FETCH_LATENCY && scope->after)
		return fetch_latency(scope, out);
	if (scope->site->is_tracepoint && needs_function(fetch->kind))
		return error_hint(error_new("a tracepoint has parameters, but no registers, stack, "
					    "result or latency"),
				  "-V %s shows them", scope->site->place.symbol);
	if (scope->site->is_watch && (needs_function(fetch->kind) || fetch->kind == FETCH_ARGUMENT))
		return error_new("a watchpoint has $old and $new, but no arguments, registers, "
				 "result or latency");
	switch (fetch->kind) {
	case FETCH_START:
		return scope_start_value(scope, fetch->name, out);
	case FETCH_WRITTEN:
		return fetch_written(scope, fetch->name, out);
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
		*out = fetch_number(scope, fetch);
		break;
	case FETCH_TASK:
		*out = fetch_task_field(scope, fetch->name);
		break;
	default:
		abort();
	}
	return NULL;
}
