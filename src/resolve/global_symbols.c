#include "resolve/global_symbols.h"

#include "arch/registers.h"
#include "elf/linking.h"
#include "resolve/anchor.h"
#include "resolve/symbol_names.h"

/* Whether a symbol with the stem of `name` is its default version, or a static renamed from it. */
static bool stands_for(const struct symbol *symbol, const char *name)
{
	return strstr(symbol->name, "@@") ||
	       (!strchr(name, '.') && !symbol->name[symbol_renamed_length(symbol)]);
}

static struct error *find_in_image(struct scope *scope, struct image *image, const char *name,
				   struct global_symbol *out)
{
	symbol_vector symbols = {0};

	image_find_symbols(image, name, scope->arena, &symbols);
	if (!symbols.count) {
		symbol_vector related = {0};

		symbol_table_find_stem(image->symbols, name, scope->arena, &related);
		vector_for_each(symbol, &related)
			if (image_owns(image, *symbol) && stands_for(*symbol, name))
				vector_push(scope->arena, &symbols, *symbol);
	}
	if (symbols.count > 1 || (symbols.count && out->symbol))
		return resolver_wants_dwarf(
			scope->resolver, image,
			error_hint(error_new("several symbols are named %s", name),
				   "with DWARF, the plain name %s means the one that the probed "
				   "function sees",
				   name));
	if (symbols.count)
		*out = (struct global_symbol){image, symbols.items[0]};
	return NULL;
}

struct error *scope_find_symbol(struct scope *scope, const char *name, struct global_symbol *out)
{
	struct resolver *resolver = scope->resolver;
	struct image *image = scope->site->image;
	struct symbol_table *kallsyms;
	symbol_vector symbols = {0};
	image_vector modules = {0};

	*out = (struct global_symbol){0};
	TRY(find_in_image(scope, image, name, out));
	if (out->symbol || image->kind == IMAGE_USER)
		return NULL;
	if (image->kind == IMAGE_MODULE && image_knows_its_kernel(resolver, image)) {
		TRY(image_vmlinux(resolver, &image));
		TRY(find_in_image(scope, image, name, out));
	}
	if (out->symbol || !image->is_live)
		return NULL;
	TRY(kernel_symbols(resolver->kernel, &kallsyms));
	symbol_table_find_stem(kallsyms, name, scope->arena, &symbols);
	TRY(image_add_modules(resolver, &symbols, &modules));
	vector_for_each(module, &modules)
		TRY(find_in_image(scope, *module, name, out));
	return NULL;
}

struct error *scope_this_cpu(struct scope *scope, const struct expr **address)
{
	struct arena *arena = scope->arena;
	struct global_symbol offsets;

	TRY(scope_find_symbol(scope, "__per_cpu_offset", &offsets));
	if (!offsets.symbol) {
		*address = expr_unavailable();
		return NULL;
	}
	const struct expr *entry =
		expr_binary(arena, EXPR_ADD, false,
			    anchor_symbol(scope->resolver, offsets.image, offsets.symbol),
			    expr_binary(arena, EXPR_MULTIPLY, false, expr_leaf(arena, EXPR_CPU, 0),
					expr_constant(arena, WORD_SIZE)));

	*address = expr_binary(arena, EXPR_ADD, false,
			       expr_load(arena, entry, WORD_SIZE, SPACE_KERNEL), *address);
	return NULL;
}

const struct expr *scope_imported(struct scope *scope, const char *name)
{
	const struct image *image = scope->site->image;
	got_slot_vector slots = {0};

	if (image->kind == IMAGE_USER)
		linking_slots(image->binary, scope->arena, &slots);
	vector_for_each(slot, &slots) {
		if (same_text(slot->name, name))
			return expr_load(scope->arena,
					 expr_address(scope->arena, image->id, NULL, slot->address),
					 WORD_SIZE, SPACE_USER);
	}
	return NULL;
}
