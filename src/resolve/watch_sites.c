#include "resolve/watch_sites.h"

#include <assert.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "arch/architecture.h"
#include "resolve/fetch.h"
#include "resolve/global_symbols.h"
#include "type/builtin.h"

static const struct fetch *root_of(const struct fetch *fetch)
{
	while (fetch->operand)
		fetch = fetch->operand;
	return fetch;
}

static struct error *check_fixed(const struct fetch *fetch, const struct expr *address)
{
	const struct fetch *step = fetch;

	while (step->operand && step->kind != FETCH_ARROW)
		step = step->operand;
	if (address && expr_contains(address, EXPR_CPU))
		return error_new("each CPU has its own copy, and the debug exception itself uses "
				 "per-CPU memory");
	if (!step->operand && address && watch_address_is_fixed(address))
		return NULL;
	return error_hint(error_new("only memory at a fixed address can be watched"),
			  "print a pointer at some probe, then watch @0xADDRESS/8%%write");
}

/*
 * kallsyms has only the distance to the next symbol. That may be mostly padding, if the next one is
 * aligned to more than the distance.
 */
static struct error *size_of_symbol(struct scope *scope, const struct fetch *fetch, uint64_t *size)
{
	struct global_symbol global;

	TRY(scope_find_symbol(scope, fetch->name, &global));

	const struct symbol *symbol = global.symbol;
	const uint64_t end = symbol->address + symbol->size;

	if (symbol->kind != SYMBOL_DATA && global.image->binary)
		return error_hint(error_new("it is code"), "to trace its calls, leave out the @");
	if (fetch->number || !symbol->size)
		return error_hint(error_new("its size is not known"),
				  "give the bytes to watch, as in %s/4%%write",
				  scope_text(scope, fetch->span));
	*size = symbol->size;
	if (global.image->binary || (*size > WORD_SIZE && (end & -end) < *size))
		return NULL;
	*size = SMALLER(SMALLER(*size, WORD_SIZE), symbol->address & -symbol->address);
	if (*size > sizeof(int))
		resolver_note(scope->resolver,
			      "@%s has no known type, so %" PRIu64
			      " bytes are watched; @%s/4%%write takes an int",
			      fetch->name, *size, fetch->name);
	return NULL;
}

static struct error *find_size(struct scope *scope, const struct object *object, uint64_t *size)
{
	const struct point *point = &scope->spec->point;

	*size = point->offset;
	if (*size)
		return NULL;
	if (object->bits)
		*size = (object->first_bit % 8 + object->bits + 7) / 8;
	else if (object->type)
		*size = type_size(object->type);
	else if (point->watched->kind == FETCH_SYMBOL)
		TRY(size_of_symbol(scope, point->watched, size));
	return *size ? NULL
		     : error_hint(error_new("its size is not known"),
				  "give the bytes to watch, as in %s/8%%write", point->name);
}

static struct error *find_memory(struct scope *scope, struct site *site)
{
	const struct point *point = &scope->spec->point;
	struct arena *arena = scope->arena;
	struct operand operand;
	uint64_t size;

	TRY(scope_value(scope, &(struct spec_value){.fetch = point->watched}, &operand));

	const struct object *object = &operand.object;
	const struct expr *address =
		object->location.kind == LOCATION_MEMORY
			? expr_offset(arena, object->location.expr, object->first_bit / 8)
			: NULL;

	TRY(check_fixed(point->watched, address));
	assert(address);
	if (address->kind == EXPR_CONSTANT &&
	    (address->number < KERNEL_ADDRESS_LOWEST) != (site->image->kind == IMAGE_USER))
		return error_hint(error_new("the address is not in %s", site->image->name),
				  "a program's address follows -x, and the kernel's does not");
	if (site->image->kind != IMAGE_USER &&
	    fnmatch("@(idt_table|init_stack|init_thread_union|__start_init_@(task|stack))",
		    root_of(point->watched)->name ?: "", FNM_EXTMATCH) == 0)
		return error_new("the debug exception itself uses that memory");
	TRY(find_size(scope, object, &size));
	if (size > WORD_SIZE)
		return error_hint(error_new("it has %" PRIu64
					    " bytes, and a watchpoint covers at most %d",
					    size, WORD_SIZE),
				  "watch a member, as in @NAME.MEMBER%%write, or some bytes, as in "
				  "@NAME+16/8%%write");
	site->watched = address;
	site->watched_size = (uint32_t)size;
	site->written = (struct object){
		.type = object->type, .first_bit = object->first_bit % 8, .bits = object->bits};
	if (!object->type || (point->offset && point->offset != type_size(object->type)))
		site->written =
			(struct object){.type = type_integer(size > 4   ? 64
							     : size > 2 ? 32
									: 8 * (uint32_t)size,
							     false)};
	if (object->bits)
		resolver_note(scope->resolver,
			      "%s is a bitfield, so writes to the bits beside it are events too",
			      point->name);
	return NULL;
}

/* A byte of a program's code, from whose mapping the tracer tells where the program is loaded. */
static struct error *place_in_code(struct site *site)
{
	const struct binary *binary = site->image->binary;

	vector_for_each(section, &binary->sections) {
		site->place.link_address = section->address;
		if (section->is_code &&
		    binary_file_offset(binary, section->address, &site->place.anchor_offset))
			return NULL;
	}
	return error_hint(error_new("%s holds no code", site->image->name),
			  "give -x the program itself; its debug file is found from it");
}

static const char *event_name(struct arena *arena, const struct fetch *fetch)
{
	while (fetch->operand && !fetch->name)
		fetch = fetch->operand;
	return fetch->name ? arena_printf(arena, "%.*s__write", (int)strcspn(fetch->name, "."),
					  fetch->name)
			   : arena_printf(arena, "abs_%" PRIx64 "__write", fetch->number);
}

struct error *find_watch_site(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	struct arena *arena = &finder->resolver->arena;
	struct site site = {
		.symbol = arena_new(arena, struct symbol, .name = point->name, .kind = SYMBOL_DATA),
		.function = event_name(arena, point->watched),
		.identity = point,
		.is_watch = true,
		.place = {.symbol = point->name},
	};
	struct scope scope = {
		.resolver = finder->resolver, .arena = arena, .spec = finder->spec, .site = &site};

	finder->names_something = true;
	TRY(finder_image(finder, &site.image));
	if (arch->kernel->no_watchpoints)
		return error_hint(
			error_new("cannot watch %s: %s", point->name, arch->kernel->no_watchpoints),
			"probe the lines that write it");
	TRY(error_prefix(find_memory(&scope, &site), "cannot watch %s", point->name));
	if (site.image->kind == IMAGE_USER)
		TRY(place_in_code(&site));
	else
		site.place.anchor = arch->kernel->text_anchor;
	vector_push(arena, &finder->sites, site);
	return NULL;
}
