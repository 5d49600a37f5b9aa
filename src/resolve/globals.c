#include "resolve/globals.h"

#include "arch/architecture.h"
#include "base/suggest.h"
#include "resolve/anchor.h"
#include "resolve/global_symbols.h"
#include "resolve/implicit_members.h"
#include "resolve/locations.h"
#include "resolve/symbol_names.h"
#include "resolve/thread_locals.h"
#include "resolve/variables.h"

enum {
	/*
	 * The most that a variable is aligned to, and so the most room that a pointer seems to
	 * have.
	 */
	CACHE_LINE = 64
};

/* A library that never takes a variable's address from its GOT cannot tell where it has moved. */
static void doubt_if_copied(struct scope *scope, const struct location *location)
{
	struct image *image = scope->site->image;

	if (image->kind != IMAGE_USER || location->kind != LOCATION_MEMORY ||
	    location->expr->kind != EXPR_ADDRESS)
		return;
	const struct shared_variable *shared =
		binary_shared_variable(image->binary, location->expr->number);

	if (shared && shared->is_writable)
		scope_doubt(scope, DOUBT_LIBRARY_COPY,
			    "this is the library's own copy of %s; a program that links to the "
			    "variable may use another",
			    shared->name);
}

static struct error *symbol_object(struct scope *scope, struct global_symbol global,
				   const struct type *type, struct object *out)
{
	const struct expr *address = anchor_symbol(scope->resolver, global.image, global.symbol);

	if (global.symbol->is_per_cpu)
		TRY(scope_this_cpu(scope, &address));
	*out = object_memory(address, type);
	doubt_if_copied(scope, &out->location);
	return NULL;
}

/* What the symbol's own image says of its type; NULL if nothing. */
static struct error *symbol_type(struct scope *scope, struct global_symbol global,
				 const struct type **out)
{
	const char *name = symbol_display_name(scope->arena, global.symbol);
	struct variable variable = {0};
	struct btf_info *btf;

	*out = NULL;
	if (global.symbol->kind != SYMBOL_DATA)
		return NULL;
	if (global.image->debug) {
		/* Several static ones that were optimised away leave the symbol's type open. */
		error_destroy(debug_info_global(global.image->debug, NULL, name, &variable));
		*out = variable.type;
	}
	TRY(image_btf(scope->resolver, global.image, &btf));
	if (!*out && btf)
		*out = btf_info_variable(btf, name);
	return NULL;
}

/* The only one in the site's file that is not static, or NULL. */
static const struct symbol *global_symbol_named(struct scope *scope, const char *name)
{
	const struct symbol *found = NULL;
	symbol_vector symbols = {0};

	image_find_symbols(scope->site->image, name, scope->arena, &symbols);
	vector_for_each(symbol, &symbols) {
		if ((*symbol)->is_global && found)
			return NULL;
		found = (*symbol)->is_global ? *symbol : found;
	}
	return found;
}

/* clang does not describe what a file declares `extern`, but the linker has met that name. */
static bool is_linked_name(struct scope *scope, const char *name)
{
	struct object object;

	return global_symbol_named(scope, name) || scope_imported(scope, name) ||
	       scope_thread_symbol(scope, name, false, &object);
}

struct error *scope_global(struct scope *scope, const char *name, struct object *out, bool *found)
{
	const struct site *site = scope->site;
	struct variable variable = {0};
	struct global_symbol global;

	/* errno is a macro, so no variable hides it. */
	*found = equals(name, "errno") && scope_thread_symbol(scope, name, true, out);
	if (*found)
		return NULL;
	/* Where the function's own variables are unknown, one of them may hide the global. */
	if (!site->point.instance && (!scope->prototype || site->is_syscall))
		return NULL;
	if (site->point.instance)
		TRY(debug_info_global(site->image->debug, &site->point, name, &variable));
	if (variable.is_member)
		return scope_member_of_this(scope, name, out, found);
	if (variable.is_hidden || (variable.is_foreign && is_linked_name(scope, variable.name)))
		return NULL;
	*found = variable.type != NULL;
	/* If a static one was optimised away, a symbol of its name is another file's. */
	if (variable.type && (variable.location.kind != LOCATION_NONE || variable.is_private)) {
		TRY(scope_adopt(scope, &variable, out));
		doubt_if_copied(scope, &out->location);
		scope_doubt_thread_symbol(scope, &variable);
		return NULL;
	}
	name += strspn(name, ":");
	global =
		(struct global_symbol){site->image, variable.type && site->image->kind == IMAGE_USER
							    ? global_symbol_named(scope, name)
							    : NULL};
	if (!global.symbol)
		TRY(scope_find_symbol(scope, name, &global));
	*out = (struct object){.type = variable.type};
	/* What the file takes from a library is none of its own static variables. */
	const struct expr *imported = variable.type && !(global.symbol && global.symbol->is_global)
					      ? scope_imported(scope, name)
					      : NULL;

	if (imported) {
		*out = object_memory(imported, variable.type);
		return NULL;
	}
	if (variable.type && !(global.symbol && global.symbol->is_global) &&
	    scope_thread_symbol(scope, name, false, out)) {
		out->type = variable.type;
		return NULL;
	}
	if (!global.symbol || (site->point.instance && !variable.type && !global.symbol->is_global))
		return NULL;
	if (!variable.type)
		TRY(symbol_type(scope, global, &variable.type));
	*found = variable.type != NULL;
	return symbol_object(scope, global, variable.type, out);
}

static struct error *no_such_symbol(struct scope *scope, const char *name)
{
	struct image *image = scope->site->image;
	struct suggestion suggestion = {.wanted = name};
	struct error *error =
		error_new("%s has no symbol '%s'",
			  image->kind == IMAGE_USER ? image->name : "the kernel", name);

	if (image->kind == IMAGE_VMLINUX && !image->binary &&
	    !symbol_table_find(image->symbols, "init_task"))
		return error_hint(error, "its kallsyms has no variables, for want of "
					 "CONFIG_KALLSYMS_ALL: give -k VMLINUX");
	for (size_t i = 0; !scope->spec->point.is_glob && i < image->symbols->count; i++)
		if (image->symbols->items[i].kind == SYMBOL_DATA)
			suggestion_offer(&suggestion, image->symbols->items[i].name);
	return suggestion.best ? error_hint(error, "did you mean '@%s'?", suggestion.best) : error;
}

struct error *scope_symbol(struct scope *scope, const char *name, struct object *out)
{
	const struct type *type;
	struct global_symbol global;

	TRY(scope_find_symbol(scope, name, &global));
	if (!global.symbol)
		return scope_thread_symbol(scope, name, true, out) ? NULL
								   : no_such_symbol(scope, name);
	TRY(symbol_type(scope, global, &type));
	return symbol_object(scope, global, type, out);
}

/* A file gives a symbol's size. kallsyms gives the distance to the next, with any padding. */
static bool has_room_of_pointer(struct global_symbol global)
{
	const struct symbol *symbol = global.symbol;
	uint64_t end = symbol->address + symbol->size;

	if (symbol->kind != SYMBOL_DATA && global.image->binary)
		return false;
	if (symbol->address % WORD_SIZE)
		return false;
	if (!symbol->size || symbol->size == WORD_SIZE)
		return true;
	return !global.image->binary && symbol->size > WORD_SIZE && symbol->size <= CACHE_LINE &&
	       (end & -end) >= symbol->size;
}

/* A kernel address is never text, so the word that is there tells a pointer from an array. */
static const struct expr *text_or_target(struct arena *arena, const struct expr *address,
					 bool takes_null)
{
	const struct expr *word = expr_load(arena, address, WORD_SIZE, SPACE_KERNEL);
	/* Less one, NULL is the highest address of all. */
	const struct expr *is_pointer = expr_binary(
		arena, EXPR_LESS_EQUAL, false, expr_constant(arena, KERNEL_ADDRESS_LOWEST),
		takes_null ? expr_offset(arena, word, UINT64_MAX) : word);

	return expr_select(arena, is_pointer, word, address);
}

struct error *scope_untyped_symbol(struct scope *scope, const struct fetch *fetch, bool is_text,
				   const struct expr **address)
{
	const char *name = fetch->name;
	struct global_symbol global;

	TRY(scope_find_symbol(scope, name, &global));
	bool is_likely = has_room_of_pointer(global), is_exact = global.image->binary != NULL;

	if (is_text && global.image->kind != IMAGE_USER && !scope->resolver->options.only_defines) {
		if (is_likely || !is_exact)
			*address = text_or_target(scope->arena, *address,
						  global.symbol->size == WORD_SIZE);
		scope->guesses_text = true;
		return NULL;
	}
	/* To the kernel, @SYMBOL is always the memory at the symbol. */
	if (!is_likely || scope->spec->is_kernel_syntax)
		return NULL;
	if (global.symbol->size != WORD_SIZE && !is_text) {
		scope_doubt(scope, DOUBT_UNTYPED_SYMBOL,
			    "@%s has no known type: its own bytes are read, as by &@%s; if it is a "
			    "pointer, write +0(@%s)",
			    name, name, name);
		return NULL;
	}
	const char *type = is_text ? "string" : "TYPE";
	struct error *error =
		error_new("@%s has no known type, and may be a pointer or an array", name);

	error_hint(error, "for what a pointer points to, write +0(@%s):%s", name, type);
	error_hint(error, "for an array's own bytes, write &@%s:%s", name, type);
	return resolver_wants_dwarf(scope->resolver, global.image, error);
}
