#include "resolve/anchor.h"

#include "arch/registers.h"
#include "resolve/symbol_names.h"

const struct symbol *anchor_of_vmlinux(struct image *vmlinux)
{
	return symbol_table_find(vmlinux->symbols, arch->kernel->text_anchor)
		       ?: symbol_table_find(vmlinux->symbols, "_stext");
}

/* Whether the distance between two of a module's symbols is the same at every load. */
static bool move_together(const struct image *image, const struct symbol *a, const struct symbol *b)
{
	if (!image->binary)
		return a->module == b->module && a->kind == b->kind &&
		       a->is_per_cpu == b->is_per_cpu;
	return binary_section_at(image->binary, a->address) ==
	       binary_section_at(image->binary, b->address);
}

/*
 * How well a symbol serves as an anchor. A name that is unique in the whole kernel attaches even
 * where MOD:sym does not.
 */
enum anchor_rank {
	ANCHOR_UNIQUE,
	ANCHOR_UNIQUE_IN_MODULE,
	ANCHOR_UNFIT
};

static enum anchor_rank rank_anchor(struct resolver *resolver, struct image *image,
				    const struct symbol *symbol)
{
	symbol_vector same = {0};

	/* The kernel leaves an assembler's local labels out of a module's symbols. */
	if (starts_with(symbol->name, ".L") || symbol->name[0] == '$')
		return ANCHOR_UNFIT;
	if (image_name_is_unique(resolver, image, symbol->name))
		return ANCHOR_UNIQUE;
	image_find_symbols(image, symbol->name, &resolver->arena, &same);
	return same.count == 1 ? ANCHOR_UNIQUE_IN_MODULE : ANCHOR_UNFIT;
}

/*
 * The anchor for a module's symbol: itself if its name will do, else one near it, and below it if
 * possible. NULL if there is none.
 */
static const struct symbol *module_anchor(struct resolver *resolver, struct image *image,
					  const struct symbol *symbol)
{
	const struct symbol *fallback = NULL;

	if (image->hides_addresses)
		return rank_anchor(resolver, image, symbol) != ANCHOR_UNFIT ? symbol : NULL;
	const struct symbol *below = symbol;

	do {
		enum anchor_rank rank = rank_anchor(resolver, image, below);

		if (rank == ANCHOR_UNIQUE)
			return below;
		if (rank == ANCHOR_UNIQUE_IN_MODULE && !fallback)
			fallback = below;
		below = symbol_table_previous(image->symbols, below);
	} while (below && move_together(image, below, symbol));
	for (size_t i = 0; !fallback && i < image->symbols->count; i++) {
		const struct symbol *other = &image->symbols->items[i];

		if (move_together(image, other, symbol) &&
		    rank_anchor(resolver, image, other) != ANCHOR_UNFIT)
			fallback = other;
	}
	return fallback;
}

static const struct symbol *kernel_anchor(struct resolver *resolver, struct image *image,
					  const struct symbol *symbol)
{
	if (image->kind == IMAGE_MODULE)
		return module_anchor(resolver, image, symbol);
	if (!image->hides_addresses)
		return anchor_of_vmlinux(image);
	return image_name_is_unique(resolver, image, symbol->name) ? symbol : NULL;
}

static struct error *no_anchor(struct resolver *resolver, struct image *image,
			       const struct symbol *symbol)
{
	if (!image->hides_addresses)
		return error_new("%s has no uniquely named symbol from which to reach %s",
				 image->name, symbol->name);
	struct error *error =
		error_new("several functions are named %s, and kallsyms hides the addresses that "
			  "tell them apart",
			  symbol->name);

	error_hint(error, "addresses show with CAP_SYSLOG when kernel.kptr_restrict is below 2");
	return resolver_wants_dwarf(resolver, image, error);
}

struct error *anchor_place(struct resolver *resolver, struct image *image,
			   const struct symbol *symbol, uint64_t offset, struct plan_place *out)
{
	*out = (struct plan_place){.symbol = symbol_display_name(&resolver->arena, symbol),
				   .offset = offset};
	if (image->kind == IMAGE_USER) {
		out->link_address = symbol->address + offset;
		if (binary_file_offset(image->binary, out->link_address, &out->anchor_offset))
			return NULL;
		return error_hint(
			error_new("%s does not hold the code of %s", image->name, out->symbol),
			"give -x the program itself; its debug file is found from it");
	}
	const struct symbol *anchor = kernel_anchor(resolver, image, symbol);

	if (!anchor)
		return no_anchor(resolver, image, symbol);
	out->anchor = anchor->name;
	out->anchor_offset = symbol->address - anchor->address + offset;
	return NULL;
}

const struct expr *anchor_symbol(struct resolver *resolver, struct image *image,
				 const struct symbol *symbol)
{
	struct arena *arena = &resolver->arena;

	if (image->kind == IMAGE_USER || (image->kind == IMAGE_VMLINUX && !image->hides_addresses))
		return anchor_address(resolver, image, symbol->address);
	const struct symbol *anchor = kernel_anchor(resolver, image, symbol);

	if (!anchor)
		return expr_unavailable();
	return expr_address(arena, image->id, anchor->name, symbol->address - anchor->address);
}

static const struct expr *user_address(struct arena *arena, struct image *image, uint64_t address)
{
	const struct shared_variable *shared = binary_shared_variable(image->binary, address);

	if (!shared || !shared->slot)
		return expr_address(arena, image->id, NULL, address);
	const struct expr *slot = expr_address(arena, image->id, NULL, shared->slot);

	return expr_offset(arena, expr_load(arena, slot, WORD_SIZE, SPACE_BY_ADDRESS),
			   address - shared->address);
}

const struct expr *anchor_address(struct resolver *resolver, struct image *image, uint64_t address)
{
	struct arena *arena = &resolver->arena;

	if (image->kind == IMAGE_USER)
		return user_address(arena, image, address);
	if (image->kind == IMAGE_VMLINUX) {
		const struct symbol *text = anchor_of_vmlinux(image);

		if (!text)
			return expr_unavailable();
		/* Per-CPU offsets count from 0 and do not move with the kernel. */
		if (address < text->address)
			return expr_constant(arena, address);
		return expr_address(arena, image->id, text->name, address - text->address);
	}
	const struct symbol *symbol = symbol_table_at(image->symbols, address);

	if (!symbol)
		return expr_unavailable();
	return expr_offset(arena, anchor_symbol(resolver, image, symbol),
			   address - symbol->address);
}
