#include "resolve/go_interfaces.h"

#include "elf/go_functions.h"
#include "resolve/types.h"
#include "type/builtin.h"

/* The run time's own layouts, as they have been since Go 1.17. */
enum {
	TABLE_TYPE_AT = 8,
	TYPE_FLAGS_AT = 20,
	TYPE_KIND_AT = 23,
	TYPE_NAME_AT = 40,
	KIND_BITS = 5,
	EXTRA_STAR_BIT = 1, /* of the flags: the name is stored with a "*" that is not its own */
	MAX_CASES = 8,
};

static uint64_t symbol_address(const struct scope *scope, const char *name)
{
	const struct symbol *symbol = symbol_table_find(scope->site->image->symbols, name);

	return symbol ? symbol->address : 0;
}

static const struct expr *types_start(struct scope *scope)
{
	const uint64_t start = symbol_address(scope, "runtime.types");

	return start ? expr_address(scope->arena, scope->site->image->id, NULL, start)
		     : expr_unavailable();
}

static const struct expr *load(struct arena *arena, const struct expr *base, uint64_t offset,
			       uint32_t size)
{
	return expr_load(arena, expr_offset(arena, base, offset), size, SPACE_USER);
}

static const struct expr *equal_to(struct arena *arena, const struct expr *value, uint64_t number)
{
	return expr_binary(arena, EXPR_EQUAL, false, value, expr_constant(arena, number));
}

struct go_interface go_interface_of(struct scope *scope, const struct object *object,
				    const struct library_type *library)
{
	struct arena *arena = scope->arena;
	const struct object head = object_member(arena, object, &library->extent);
	const struct object data = object_member(arena, object, &library->data);
	const struct expr *head_word = object_number(arena, &head), *type = head_word;

	if (equals(library->extent.name, "tab"))
		type = expr_select(arena, type, load(arena, type, TABLE_TYPE_AT, sizeof(uint64_t)),
				   expr_constant(arena, 0));
	return (struct go_interface){
		.type = type,
		.offset = expr_binary(arena, EXPR_SUBTRACT, false, type, types_start(scope)),
		.kind = expr_select(
			arena, head_word,
			expr_bits(arena, load(arena, type, TYPE_KIND_AT, 1), 0, KIND_BITS, false),
			expr_constant(arena, 0)),
		.data = object_number(arena, &data),
	};
}

/*
 * A name is a byte of flags, a length in 7 bits if it is short, and the text. A type that a plugin
 * or the package reflect has made keeps its name elsewhere.
 */
struct capture go_interface_type_name(struct scope *scope, const struct go_interface *held)
{
	struct arena *arena = scope->arena;
	const uint64_t size =
		symbol_address(scope, "runtime.etypes") - symbol_address(scope, "runtime.types");
	const struct expr *name =
		expr_binary(arena, EXPR_ADD, false, types_start(scope),
			    load(arena, held->type, TYPE_NAME_AT, sizeof(uint32_t)));
	const struct expr *length = load(arena, name, 1, 1);
	const struct expr *star = expr_bits(arena, load(arena, held->type, TYPE_FLAGS_AT, 1),
					    EXTRA_STAR_BIT, 1, false);
	const struct expr *is_readable = expr_binary(
		arena, EXPR_AND, false,
		expr_binary(arena, EXPR_LESS, false, held->offset, expr_constant(arena, size)),
		expr_binary(arena, EXPR_LESS, false, length, expr_constant(arena, 0x80)));

	return (struct capture){
		.kind = CAPTURE_STRING,
		.space = SPACE_USER,
		.source = expr_binary(arena, EXPR_ADD, false, expr_offset(arena, name, 2), star),
		.length = expr_select(arena, is_readable,
				      expr_binary(arena, EXPR_SUBTRACT, false, length, star),
				      expr_unavailable()),
	};
}

/* The symbol of a table of methods is go.itab.TYPE,INTERFACE, and from Go 1.20 has "go:". */
static const char *table_name(const struct symbol *symbol)
{
	const char *name = symbol->name;

	return starts_with(name, "go.itab.") || starts_with(name, "go:itab.")
		       ? name + strlen("go.itab.")
		       : NULL;
}

static uint64_t offset_in_table(struct scope *scope, const struct symbol *table)
{
	return go_pointer_at(scope->site->image->binary, table->address + TABLE_TYPE_AT) -
	       symbol_address(scope, "runtime.types");
}

static bool is_message_table(const char *name)
{
	return name &&
	       (equals(name, "*errors.errorString,error") || equals(name, "*fmt.wrapError,error") ||
		equals(name, "*fmt.wrapErrors,error"));
}

const struct expr *go_interface_is_message(struct scope *scope, const struct go_interface *held)
{
	const struct symbol_table *symbols = scope->site->image->symbols;
	const struct expr *test = expr_constant(scope->arena, 0);

	for (const struct symbol *symbol = symbols->items; symbol < symbols->items + symbols->count;
	     symbol++) {
		if (is_message_table(table_name(symbol)))
			test = expr_binary(scope->arena, EXPR_OR, false,
					   equal_to(scope->arena, held->offset,
						    offset_in_table(scope, symbol)),
					   test);
	}
	return test;
}

static const struct type *struct_named(struct scope *scope, const char *name)
{
	const struct type *type = NULL;

	error_destroy(scope_type(scope, TYPE_STRUCT, name, &type));
	return type;
}

/* Each of those errors starts with its message. */
struct object go_interface_text(struct scope *scope, const struct go_interface *held)
{
	struct arena *arena = scope->arena;
	const struct object text = object_memory(held->data, struct_named(scope, "string"));

	return object_if(arena, &text,
			 expr_binary(arena, EXPR_OR, false, go_interface_is_message(scope, held),
				     equal_to(arena, held->kind, GO_KIND_OF_STRING)));
}

/* The lower, the likelier: errors of the system, the program's own types, its modules', the rest.
 */
static int rank_of(const char *name)
{
	if (equals(name, "syscall.Errno") || equals(name, "io/fs.PathError"))
		return 0;
	if (starts_with(name, "main."))
		return 1;
	return strchr(name, '/') && strchr(name, '.') < strchr(name, '/') ? 2 : 3;
}

/* A struct that is just a pointer lies in the interface itself, and any other behind `data`. */
static bool is_behind_data(const struct type *type)
{
	const member_vector *members = NULL;

	error_destroy(type_members(type, &members));
	if (type_size(type) != sizeof(uint64_t))
		return true;
	for (size_t i = 0; members && i < members->count; i++) {
		const enum type_kind kind = type_strip(members->items[i].type)->kind;

		if (kind == TYPE_INTEGER || kind == TYPE_FLOAT || kind == TYPE_BOOL)
			return true;
	}
	return false;
}

static void add_case(struct scope *scope, const struct go_interface *held,
		     const struct symbol *table, const char *name, go_case_vector *cases)
{
	struct arena *arena = scope->arena;
	const bool is_pointer = *table_name(table) == '*',
		   is_errno = !is_pointer && equals(name, "syscall.Errno");
	const struct type *type = is_errno ? type_integer(64, false) : struct_named(scope, name);

	if (!type || !type_size(type) || !(is_pointer || is_errno || is_behind_data(type)))
		return;

	const uint64_t offset = offset_in_table(scope, table);
	const struct object value = object_memory(expr_not_null(arena, held->data), type);

	vector_push(arena, cases,
		    (struct go_case){
			    offset, object_if(arena, &value, equal_to(arena, held->offset, offset)),
			    is_errno});
}

void go_interface_cases(struct scope *scope, const struct type *type,
			const struct go_interface *held, go_case_vector *cases)
{
	const struct symbol_table *symbols = scope->site->image->symbols;
	const char *ending = arena_printf(scope->arena, ",%s", type->name ?: "");

	for (int rank = 0; rank <= 3; rank++) {
		for (const struct symbol *symbol = symbols->items;
		     symbol < symbols->items + symbols->count && cases->count < MAX_CASES;
		     symbol++) {
			const char *name = table_name(symbol);

			if (!name || !ends_with(name, ending) || is_message_table(name))
				continue;
			name += *name == '*';
			name = arena_strndup(scope->arena, name, strlen(name) - strlen(ending));
			if (rank_of(name) == rank)
				add_case(scope, held, symbol, name, cases);
		}
	}
}
