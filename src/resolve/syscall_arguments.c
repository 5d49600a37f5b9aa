/*
 * The arguments of system calls. An entry is handed the registers of the task, and they are read
 * before it runs. At a compat entry of sys_NAME they have the order, names and units of the 64-bit
 * call, so that one spec and one filter serve every program.
 */
#include "resolve/syscall_arguments.h"

#include <inttypes.h>

#include "arch/architecture.h"
#include "resolve/compat_layout.h"
#include "resolve/prototype.h"
#include "resolve/syscall_names.h"
#include "resolve/syscall_types.h"

/*
 * The parameters of `call`, as in "sys_read"; NULL if they are not known. Those that are not wanted
 * `by_name` have types only from DWARF, so that $argN stays a plain word without it.
 */
static struct error *parameters_of(struct scope *scope, const char *call, bool by_name,
				   const member_vector **out)
{
	static const member_vector none;
	struct debug_info *debug = scope->site->image->debug;
	function_vector bodies = {0};
	const struct type *prototype;

	*out = NULL;
	if (!call)
		return NULL;
	if (!debug)
		return by_name ? scope_declared_parameters(scope, call, out) : NULL;
	TRY(debug_info_find_functions(debug, syscall_body_name(scope->arena, call), false,
				      scope->arena, &bodies));
	if (bodies.count != 1 || !bodies.items[0]->instances.count)
		return by_name ? scope_declared_parameters(scope, call, out) : NULL;
	TRY(debug_info_prototype(debug, bodies.items[0]->instances.items[0], &prototype));
	TRY(type_members(prototype, out));
	/* A call with no arguments has its body for an entry. */
	if ((*out)->count == 1 && same_text((*out)->items[0].name, "__unused"))
		*out = &none;
	return NULL;
}

static const struct expr *saved_word(struct arena *arena, enum syscall_abi abi, uint32_t word)
{
	return expr_load(arena,
			 expr_offset(arena, expr_leaf(arena, EXPR_ARGUMENT, 0),
				     arch->syscalls->word_offset(abi, word)),
			 abi == SYSCALL_32_BIT ? sizeof(uint32_t) : WORD_SIZE,
			 abi == SYSCALL_NATIVE ? SPACE_BY_ADDRESS : SPACE_KERNEL);
}

static const struct expr *passed_word(struct arena *arena, const struct syscall_entry *entry,
				      uint32_t word)
{
	if (!entry->block)
		return saved_word(arena, entry->abi, word);
	return expr_load(arena,
			 expr_offset(arena, saved_word(arena, entry->abi, entry->block - 1),
				     word * sizeof(uint32_t)),
			 sizeof(uint32_t), SPACE_USER);
}

static const struct expr *shifted(struct arena *arena, const struct expr *value, uint64_t bits)
{
	return expr_binary(arena, EXPR_SHIFT_LEFT, false, value, expr_constant(arena, bits));
}

static const struct expr *passed_value(struct arena *arena, const struct syscall_entry *entry,
				       struct passing passing)
{
	const struct expr *word = passed_word(arena, entry, passing.word);

	switch (passing.kind) {
	case PASSED_NOT:
		return expr_unavailable();
	case PASSED_ZERO:
		return expr_constant(arena, 0);
	case PASSED_SIGNED:
		return expr_bits(arena, word, 0, 32, true);
	case PASSED_HALVES:
		return expr_binary(
			arena, EXPR_OR, false, word,
			shifted(arena, passed_word(arena, entry, passing.high_word), 32));
	case PASSED_PAGES:
		return shifted(arena, word, SYSCALL_PAGE_SHIFT);
	case PASSED_ID16:
		word = expr_bits(arena, word, 0, 16, false);
		return expr_select(arena,
				   expr_binary(arena, EXPR_EQUAL, false, word,
					       expr_constant(arena, UINT16_MAX)),
				   expr_constant(arena, UINT32_MAX), word);
	case PASSED_WORD:
		break;
	}
	return word;
}

static bool is_pointer(const struct type *type)
{
	return type && type_strip(type)->kind == TYPE_POINTER;
}

/*
 * The object of one argument. `declared` is its type in the call that the spec names, and `own` its
 * type in the entry; each may be NULL.
 */
static struct object argument_object(struct scope *scope, uint64_t index,
				     const struct type *declared, const struct type *own)
{
	struct arena *arena = scope->arena;
	const struct syscall_entry entry = site_syscall_entry(scope->site);
	struct passing passing = syscall_passing(&entry, index);
	struct object object = object_value(passed_value(arena, &entry, passing), declared);

	if (entry.abi != SYSCALL_NATIVE && passing.kind == PASSED_WORD && declared) {
		/*
		 * The kernel converts a word to the entry's own type, in which a long has 32 bits.
		 */
		own = own ?: is_pointer(declared) ? NULL : declared;

		struct object word = object_value(object.location.expr, own);
		bool is_long = entry.abi == SYSCALL_32_BIT && object_width(&word) == 64;

		if (own && !is_pointer(own) && !is_pointer(declared))
			object = object_value(expr_bits(arena, word.location.expr, 0,
							is_long ? 32 : object_width(&word),
							object_is_signed(&word)),
					      declared);
		/* Text, and a list of texts, is the same whatever the entry calls it. */
		if (is_pointer(declared) && !compat_type_is_text(declared))
			object.type = is_pointer(own) ? own : type_pointer_to(arena, &type_void);
	}
	object.at_entry = scope->site->is_return;
	return object;
}

/* After an exec that has worked, its pointers lead into another program's memory. */
static void void_after_exec(struct arena *arena, struct object *pointer)
{
	pointer->location.expr =
		expr_select(arena, expr_leaf(arena, EXPR_RETURN_VALUE, 0),
			    expr_at_entry(arena, pointer->location.expr), expr_unavailable());
	pointer->at_entry = false;
}

static const struct type *type_at(const member_vector *parameters, size_t index)
{
	return parameters && index < parameters->count ? parameters->items[index].type : NULL;
}

/* `*is_known` says whether the call's parameters are known; it may have none. */
static struct error *find_parameters(struct scope *scope, bool by_name, named_object_vector *found,
				     bool *is_known)
{
	const struct site *site = scope->site;
	const struct syscall_entry entry = site_syscall_entry(site);
	const member_vector *declared, *own;
	enum syscall_abi abi;

	TRY(parameters_of(scope, entry.typed_as ?: arch->syscalls->of_symbol(entry.symbol, &abi),
			  by_name, &own));
	declared = own;
	if (site->call)
		TRY(parameters_of(scope, arch->syscalls->of_symbol(site->call, &abi), by_name,
				  &declared));
	if (!declared && !entry.arguments)
		declared = own;

	const char *call = arch->syscalls->of_symbol(site->call ?: site->symbol->name, &abi);

	*is_known = declared || (call && syscall_takes_nothing(call + strlen(SYSCALL_NAME_PREFIX)));
	for (size_t i = 0; declared && i < declared->count && i < SYSCALL_ARGUMENTS; i++) {
		size_t position = entry.typed_as ? i : syscall_passing(&entry, i).word;

		const char *name = declared->items[i].name;
		struct object object =
			argument_object(scope, i, declared->items[i].type, type_at(own, position));

		if (by_name)
			object.usual = syscall_usual_show(scope->arena, call, name, object.type);
		if (object.at_entry && is_pointer(object.type) && call &&
		    starts_with(call, "sys_execve"))
			void_after_exec(scope->arena, &object);
		vector_push(scope->arena, found,
			    (struct named_object){name, VARIABLE_PARAMETER, object, NULL});
	}
	return NULL;
}

struct error *scope_add_syscall_parameters(struct scope *scope)
{
	struct named_object result = {.name = "ret", .kind = VARIABLE_RESULT};

	TRY(find_parameters(scope, true, &scope->variables, &scope->knows_syscall));
	if (!scope->spec->point.is_syscall_event || !scope->site->is_return)
		return NULL;
	TRY(scope_result(scope, &result.object));
	vector_push(scope->arena, &scope->variables, result);
	return NULL;
}

struct error *scope_syscall_argument(struct scope *scope, uint64_t number, struct object *out)
{
	const struct site *site = scope->site;
	named_object_vector parameters = {0};
	bool is_known;

	if (number > SYSCALL_ARGUMENTS)
		return error_new("a system call has at most %d arguments", SYSCALL_ARGUMENTS);
	TRY(find_parameters(scope, false, &parameters, &is_known));
	mark_counted(scope->arena, &parameters);
	if (number <= parameters.count) {
		*out = parameters.items[number - 1].object;
		return NULL;
	}
	if (is_known)
		scope_doubt(scope, DOUBT_NO_PARAMETER, "%s has no argument %" PRIu64,
			    site->function, number);
	*out = argument_object(scope, number - 1, NULL, NULL);
	return NULL;
}

const struct expr *scope_syscall_selection(struct scope *scope)
{
	const struct syscall_entry *entry = scope->site->compat;
	struct arena *arena = scope->arena;

	if (!entry || !entry->selector)
		return NULL;
	const struct expr *first =
		expr_bits(arena, saved_word(arena, entry->abi, 0), 0, SYSCALL_SELECTOR_BITS, false);

	if (scope->site->is_return)
		first = expr_at_entry(arena, first);
	return expr_holds(arena, expr_binary(arena, EXPR_EQUAL, false, first,
					     expr_constant(arena, entry->selector)));
}
