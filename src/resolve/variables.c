/*
 * Parameters and locals. DWARF says where they are if it describes the function; at an entry the
 * calling convention fills in what it leaves out. At a return they have their values from entry.
 */
#include "resolve/variables.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "arch/sdt_argument.h"
#include "resolve/go_calls.h"
#include "resolve/locations.h"
#include "resolve/prototype.h"
#include "resolve/stack_arguments.h"
#include "resolve/symbol_names.h"
#include "resolve/syscall_arguments.h"
#include "resolve/syscall_names.h"
#include "resolve/tracepoint_parameters.h"
#include "type/builtin.h"

/* Whether callers may leave the parameter, or a part of it, unset because it is never used. */
static bool may_be_unset(const struct scope *scope, const struct named_object *parameter)
{
	const struct instance *instance = scope->site->point.instance;

	if (parameter->variable)
		return parameter->variable->may_be_unset;
	return instance && instance->may_lack_arguments;
}

/* A parameter as the prototype alone describes it. */
static void add_declared(struct scope *scope, const member_vector *declared, size_t index)
{
	struct named_object named = {
		.name = declared->items[index].name,
		.kind = VARIABLE_PARAMETER,
		.object = {.type = declared->items[index].type, .at_entry = scope->site->is_return},
	};

	if (site_is_entry(scope->site) && scope->layout.parameters && !may_be_unset(scope, &named))
		named.object.location = scope->layout.parameters[index];
	vector_push(scope->arena, &scope->variables, named);
}

/*
 * Whether the convention's place for a parameter at the entry goes before DWARF's. In a program it
 * does where DWARF names memory that may be set up only later, unless clang has changed the call.
 */
static bool is_surer(const struct site *site, const struct location *passed,
		     const struct location *described)
{
	if (passed->kind == LOCATION_NONE)
		return false;
	if (described->kind == LOCATION_NONE || site->image->kind != IMAGE_USER)
		return true;
	if (described->kind != LOCATION_MEMORY || site->point.instance->may_lack_arguments)
		return false;

	uint64_t offset = 0;
	const struct expr *base = expr_split_offset(described->expr, &offset);

	return passed->kind == LOCATION_MEMORY || base->kind != EXPR_REGISTER ||
	       base->number != arch->registers->stack_pointer;
}

static bool is_read_argument(const struct site *site, const struct location *passed)
{
	return passed->kind == LOCATION_VALUE && passed->expr->kind == EXPR_ARGUMENT &&
	       passed->expr->number < arch->registers->argument_count &&
	       debug_info_reads_register(site->point.instance,
					 (uint32_t)argument_register(passed->expr->number));
}

/* The registers of a parameter that the function reads, and that its callers must therefore set. */
static struct location read_part(struct scope *scope, const struct location *passed)
{
	struct location part = {0};

	vector_for_each(piece, &passed->pieces) {
		if (is_read_argument(scope->site, &piece->location)) {
			part.kind = LOCATION_PIECES;
			vector_push(scope->arena, &part.pieces, *piece);
		}
	}
	return is_read_argument(scope->site, passed) ? *passed : part;
}

/*
 * Puts a parameter at its place in the prototype, which also has those with no name, and lacks
 * those that only another variant of a constructor takes.
 */
static struct error *add_dwarf_parameter(struct scope *scope, struct named_object named)
{
	const struct site *site = scope->site;
	struct location *location = &named.object.location;
	size_t index = scope->variables.count;
	const member_vector *declared;

	TRY(type_members(scope->prototype, &declared));
	while (index < declared->count && !declared->items[index].name)
		index++;
	bool is_declared =
		index < declared->count && equals(declared->items[index].name, named.name);

	if (!is_declared && location->kind == LOCATION_NONE && starts_with(named.name, "__"))
		return NULL;
	while (is_declared && scope->variables.count < index)
		add_declared(scope, declared, scope->variables.count);
	if (is_declared && site_is_entry(site) && scope->layout.parameters) {
		const struct location *passed = &scope->layout.parameters[index];

		if (!may_be_unset(scope, &named) && is_surer(site, passed, location))
			*location = *passed;
		else if (location->kind == LOCATION_NONE)
			*location = read_part(scope, passed);
	}
	named.object.at_entry = site->is_return;
	vector_push(scope->arena, &scope->variables, named);
	return NULL;
}

static struct error *add_dwarf_variables(struct scope *scope)
{
	const struct site *site = scope->site;
	variable_vector variables = {0};

	TRY(debug_info_variables(site->image->debug, &site->point, scope->arena, &variables));
	vector_for_each(variable, &variables) {
		struct named_object named = {variable->name, variable->kind, .variable = variable};

		if (variable->is_result && site->is_return)
			continue;
		TRY(scope_adopt(scope, variable, &named.object));
		if (variable->kind == VARIABLE_PARAMETER) {
			TRY(add_dwarf_parameter(scope, named));
			continue;
		}
		if (variable->kind == VARIABLE_LOCAL && site->is_return)
			named.object.location = (struct location){0};
		vector_push(scope->arena, &scope->variables, named);
	}
	TRY(scope_check_stack_arguments(scope));
	return site->is_return && site->image->is_go ? scope_go_results(scope, &scope->variables)
						     : NULL;
}

/*
 * Adds the variables of the code that is inlined at the site as locals, unless the function's own
 * hide them.
 */
static struct error *add_inlined_variables(struct scope *scope)
{
	struct code_point point = scope->site->point;
	variable_vector variables = {0};

	point.instance = scope->site->inlined_here;
	TRY(debug_info_variables(scope->site->image->debug, &point, scope->arena, &variables));
	vector_for_each(variable, &variables) {
		struct named_object named = {.name = variable->name, .kind = VARIABLE_LOCAL};

		if (!variable->name || scope_local(scope, variable->name))
			continue;
		TRY(scope_adopt(scope, variable, &named.object));
		vector_push(scope->arena, &scope->variables, named);
	}
	return NULL;
}

static struct error *add_btf_parameters(struct scope *scope)
{
	const member_vector *parameters;

	TRY(type_members(scope->prototype, &parameters));
	for (size_t i = 0; i < parameters->count; i++)
		add_declared(scope, parameters, i);
	return NULL;
}

struct error *scope_load_variables(struct scope *scope)
{
	if (scope->has_variables)
		return NULL;
	scope->variables.count = 0;
	TRY(scope_load_prototype(scope));
	if (scope->site->is_tracepoint)
		TRY(scope_add_tracepoint_parameters(scope));
	else if (scope->site->is_syscall)
		TRY(scope_add_syscall_parameters(scope));
	else if (scope->site->point.instance)
		TRY(add_dwarf_variables(scope));
	else if (scope->prototype)
		TRY(add_btf_parameters(scope));
	if (scope->site->inlined_here)
		TRY(add_inlined_variables(scope));
	mark_counted(scope->arena, &scope->variables);
	scope->has_variables = true;
	return NULL;
}

/* A name that is refused as ambiguous has namesakes too. */
static bool has_global_namesake(const struct scope *scope, const char *name)
{
	struct variable global;
	CLEANUP_ERROR struct error *error =
		debug_info_global(scope->site->image->debug, &scope->site->point, name, &global);

	return error || (global.type && !global.is_hidden);
}

void scope_doubt_thread_symbol(struct scope *scope, const struct variable *variable)
{
	if (variable->may_be_twin)
		scope_doubt(scope, DOUBT_THREAD_TWIN,
			    "several thread-local variables are named %s, and the compiler does "
			    "not say which symbol is whose",
			    variable->name);
}

static bool points_to_value(const struct location *location)
{
	vector_for_each(piece, &location->pieces) {
		if (points_to_value(&piece->location))
			return true;
	}
	return location->kind == LOCATION_POINTS_TO;
}

struct object scope_take_variable(struct scope *scope, const struct named_object *named)
{
	if (named->object.at_entry && site_is_inlined(scope->site) &&
	    points_to_value(&named->object.location))
		scope_doubt(
			scope, DOUBT_ENTRY_TARGET,
			"what %s points to is not in memory, and is shown as it was at the entry",
			named->name);
	if (named->variable && named->variable->may_be_overwritten && !named->object.at_entry &&
	    !site_is_entry(scope->site))
		scope_doubt(scope, DOUBT_OVERWRITTEN,
			    "the code has computed in a register of %s, and gcc does not say "
			    "whether that was an assignment",
			    named->name);
	if (named->variable && named->variable->may_be_set_later)
		scope_doubt(scope, DOUBT_LATER_VALUE,
			    "the compiler may give %s the value that it has at another line",
			    named->name);
	if (named->variable && named->variable->may_be_uncopied)
		scope_doubt(scope, DOUBT_UNCOPIED,
			    "the function may never read %s, and then clang's callers leave it "
			    "unset",
			    named->name);
	if (named->variable &&
	    (named->variable->has_namesake ||
	     (named->variable->has_unknown_block && has_global_namesake(scope, named->name))))
		scope_doubt(scope, DOUBT_NAMESAKE,
			    "two variables are named %s, and the compiler does not say which "
			    "block has the static one",
			    named->name);
	if (named->variable)
		scope_doubt_thread_symbol(scope, named->variable);
	if (named->object.location.kind == LOCATION_MEMORY && named->object.type)
		scope->last_in_memory = named->object;
	if (named->variable && named->variable->is_exclusive &&
	    named->object.location.kind == LOCATION_VALUE)
		scope->last_exclusive = named->object.location.expr;
	else if (named->variable && named->variable->is_exclusive &&
		 named->object.location.kind == LOCATION_MEMORY)
		scope->last_exclusive = expr_load(scope->arena, named->object.location.expr,
						  WORD_SIZE, SPACE_BY_ADDRESS);
	return named->object;
}

static const struct expr *sdt_symbol_address(void *context, const char *name)
{
	struct scope *scope = context;
	symbol_vector symbols = {0};

	image_find_symbols(scope->site->image, name, scope->arena, &symbols);
	/* An operand that names a symbol goes straight to it, not through the GOT. */
	return symbols.count == 1 ? expr_address(scope->arena, scope->site->image->id, NULL,
						 symbols.items[0]->address)
				  : NULL;
}

static struct error *sdt_argument(struct scope *scope, uint64_t number, struct object *out)
{
	const struct sdt_note *note = scope->site->sdt;
	const struct sdt_symbols symbols = {sdt_symbol_address, scope};
	struct sdt_argument argument;

	if (number > note->arguments.count)
		return error_new("sdt_%s:%s has %zu argument%s", note->provider, note->name,
				 note->arguments.count, plural(note->arguments.count));
	TRY(sdt_argument_parse(scope->arena, note->arguments.items[number - 1], &symbols,
			       &argument));
	const char *name =
		argument.is_float ? (argument.size == 4 ? "float" : "double")
				  : arena_printf(scope->arena, "%c%" PRIu32,
						 argument.is_signed ? 's' : 'u', 8 * argument.size);

	*out = object_value(argument.size <= 8 ? argument.value : expr_unavailable(),
			    type_builtin(scope->arena, name));
	return NULL;
}

/* Argument word `word` as it was at the entry, wherever the site is. */
static struct error *scope_argument_word(struct scope *scope, uint64_t word,
					 const struct expr **out)
{
	const struct site *site = scope->site;

	if (!site_is_entry(site) && !site->is_unnamed) {
		TRY(scope_load_frame(scope));
		if (!scope->frame)
			return resolver_wants_dwarf(
				scope->resolver, site->image,
				error_hint(
					error_new(
						"past a function's entry its arguments have moved"),
					"probe the entry, or name a register such as %%%s",
					register_name(argument_register(0))));
	}
	if (site->is_unnamed && !site->is_return)
		return error_hint(error_new("cannot tell whether this place is a function's entry"),
				  "name the function, or a register such as %%%s",
				  register_name(argument_register(0)));
	if (site->image->is_go)
		return scope_go_argument_word(scope, word, out);
	*out = expr_at_entry(scope->arena, expr_leaf(scope->arena, EXPR_ARGUMENT, word));
	return NULL;
}

static const struct named_object *parameter_at(const struct scope *scope, uint64_t index)
{
	const struct named_object *variable =
		index < scope->variables.count ? &scope->variables.items[index] : NULL;

	return variable && variable->kind == VARIABLE_PARAMETER ? variable : NULL;
}

/* Whether the convention puts that parameter, whole, into the argument word of its own number. */
static bool fills_own_word(const struct scope *scope, uint64_t index)
{
	const struct location *location = &scope->layout.parameters[index];

	return location->kind == LOCATION_VALUE && location->expr->kind == EXPR_ARGUMENT &&
	       location->expr->number == index;
}

static struct error *doubt_if_not_parameter(struct scope *scope, uint64_t number)
{
	const char *function = scope->site->function;
	const member_vector *declared;

	if (!scope->layout.parameters)
		return NULL;
	TRY(type_members(scope->prototype, &declared));
	bool is_variadic = type_strip(scope->prototype)->is_variadic;

	if (number > declared->count && !is_variadic)
		scope_doubt(scope, DOUBT_NO_PARAMETER,
			    "%s has no parameter %" PRIu64 "; $arg%" PRIu64
			    " reads that integer argument word all the same",
			    function, number, number);
	else if (number > declared->count ? scope->layout.words != declared->count
					  : !fills_own_word(scope, number - 1))
		scope_doubt(scope, DOUBT_OTHER_PARAMETER,
			    "$arg%" PRIu64
			    " counts integer argument words, and in %s is not parameter %" PRIu64
			    "; a name or a register is exact",
			    number, function, number);
	return NULL;
}

struct error *scope_function_argument(struct scope *scope, uint64_t number, struct object *out)
{
	const struct site *site = scope->site;
	const struct expr *word = NULL;

	TRY(scope_load_variables(scope));
	const struct named_object *parameter = parameter_at(scope, number - 1);

	/* A copy with its own way of being called has only the parameters of the source. */
	if (site->point.instance && !scope->layout.parameters && !site->is_literal &&
	    (parameter || site_is_inlined(site))) {
		if (!parameter)
			return error_new("%s has no parameter %" PRIu64, site->function, number);
		*out = parameter->object;
		return NULL;
	}
	TRY(scope_argument_word(scope, number - 1, &word));
	TRY(doubt_if_not_parameter(scope, number));
	*out = object_value(word, NULL);
	if (parameter && scope->layout.parameters && fills_own_word(scope, number - 1) &&
	    object_is_number(&parameter->object)) {
		out->type = parameter->object.type;
		out->counted_by = parameter->object.counted_by;
	}
	if (out->type && may_be_unset(scope, parameter))
		scope_doubt(scope, DOUBT_UNUSED_ARGUMENT,
			    "%s does not use $arg%" PRIu64 ", so its callers may leave it unset",
			    site->function, number);
	if (symbol_is_clone(site->symbol) && !site->is_literal && !site->image->is_go)
		scope_doubt(scope, DOUBT_CLONE_ARGUMENT,
			    "%s is a clone: $argN is its Nth argument register, which need not "
			    "hold the Nth parameter of the source",
			    site->symbol->name);
	return NULL;
}

struct error *scope_argument(struct scope *scope, uint64_t number, struct object *out)
{
	const struct site *site = scope->site;

	if (site->sdt)
		return sdt_argument(scope, number, out);
	if (site->is_tracepoint) {
		TRY(scope_load_variables(scope));
		return scope_tracepoint_argument(scope, number, out);
	}
	if (site->is_in_syscall)
		return error_hint(error_new("a system call has $argN only at its entry and return"),
				  "drop the offset; in %s, $arg1 is the task's registers",
				  site->symbol->name);
	if (site->is_syscall)
		return scope_syscall_argument(scope, number, out);
	if (!site_is_syscall_entry(site))
		return scope_function_argument(scope, number, out);
	if (scope->spec->is_kernel_syntax) {
		scope_doubt(scope, DOUBT_SAVED_REGISTERS,
			    "in a kprobe_events line, %s has one argument, the pt_regs pointer; "
			    "sys_NAME has those of the system call",
			    site->symbol->name);
		return scope_function_argument(scope, number, out);
	}
	resolver_note(scope->resolver,
		      "at %s, $argN are the system call's arguments, as at sys_%s; %%%s is the "
		      "pt_regs pointer",
		      scope->spec->point.is_glob ? "an entry of a system call" : site->symbol->name,
		      scope->spec->point.is_glob ? "NAME"
						 : strstr(site->symbol->name, SYSCALL_NAME_PREFIX) +
							   strlen(SYSCALL_NAME_PREFIX),
		      register_name(argument_register(0)));
	return scope_syscall_argument(scope, number, out);
}
