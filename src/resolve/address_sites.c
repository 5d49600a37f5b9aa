#include "resolve/address_sites.h"

#include <inttypes.h>

#include "resolve/anchor.h"
#include "resolve/symbol_names.h"

bool point_is_text_offset(const struct point *point)
{
	return point->kind == POINT_FUNCTION && point->has_offset && !point->module &&
	       (equals(point->name, "_text") || equals(point->name, "_stext"));
}

static struct error *add_site(struct finder *finder, struct site site, uint64_t offset)
{
	struct arena *arena = &finder->resolver->arena;
	const char *name = symbol_display_name(arena, site.symbol);

	site.offset = offset;
	site.identity = site.symbol;
	site.is_literal = true;
	site.function = site.is_unnamed
				? arena_printf(arena, "abs_%" PRIx64, finder->spec->point.offset)
			: site.image->is_go ? name
					    : arena_strndup(arena, name, strcspn(name, "."));
	return finder_add_symbol(finder, site);
}

static struct error *out_of_text(const struct image *image, uint64_t address)
{
	return error_hint(error_new("0x%" PRIx64 " is out of .text: no function of %s is there",
				    address,
				    image->kind == IMAGE_VMLINUX ? "the kernel" : image->name),
			  "addresses move between builds and boots; a function's name does not");
}

/* `address` is as the image's own symbols have it. */
static struct error *add_address(struct finder *finder, struct image *image, uint64_t address)
{
	struct site site = {.image = image, .symbol = symbol_table_at(image->symbols, address)};
	const struct section *section =
		image->kind == IMAGE_USER ? binary_section_at(image->binary, address) : NULL;

	/* A stripped program has code that no symbol covers. */
	if (!site.symbol && section && section->is_code) {
		site.is_unnamed = true;
		site.symbol = arena_new(&finder->resolver->arena, struct symbol,
					.address = section->address, .name = section->name,
					.size = (uint32_t)section->size, .kind = SYMBOL_CODE);
	}
	if (!site.symbol || site.symbol->kind == SYMBOL_DATA || !image_owns(image, site.symbol))
		return out_of_text(image, address);
	return add_site(finder, site, address - site.symbol->address);
}

static struct error *add_text_offset(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	struct image *image;

	TRY(image_vmlinux(finder->resolver, &image));
	const struct symbol *text = symbol_table_find(image->symbols, point->name);

	if (!text)
		return error_new("the kernel has no symbol %s", point->name);
	if (point->offset > UINT32_MAX)
		return out_of_text(image, text->address + point->offset);
	if (!image->hides_addresses)
		return add_address(finder, image, text->address + point->offset);
	return add_site(finder, (struct site){.image = image, .symbol = text, .is_unnamed = true},
			point->offset);
}

/* Finds in a module's file the function that kallsyms has as `running`. */
static struct error *add_module_address(struct finder *finder, const struct symbol *running,
					uint64_t address)
{
	struct image *image;
	symbol_vector same = {0};
	uint64_t start;

	TRY(image_module(finder->resolver, running->module, &image));
	if (!image->binary)
		return add_address(finder, image, address);
	image_find_symbols(image, running->name, &finder->resolver->arena, &same);
	vector_for_each(symbol, &same) {
		const struct section *section =
			binary_section_at(image->binary, (*symbol)->address);

		if (same.count == 1 ||
		    (section &&
		     kernel_module_section(finder->resolver->kernel, image->name, section->name,
					   &start) &&
		     (*symbol)->address - section->address == running->address - start))
			return add_address(finder, image,
					   (*symbol)->address + address - running->address);
	}
	return out_of_text(image, address);
}

static struct error *add_kernel_address(struct finder *finder, uint64_t address)
{
	struct resolver *resolver = finder->resolver;
	struct symbol_table *kallsyms;
	struct image *image;

	TRY(image_vmlinux(resolver, &image));
	if (!image->is_live)
		return add_address(finder, image, address);
	TRY(kernel_symbols(resolver->kernel, &kallsyms));
	if (kernel_hides_addresses(resolver->kernel))
		return error_hint(error_new("kallsyms hides addresses, so 0x%" PRIx64
					    " cannot be checked",
					    address),
				  "name the function, or set kernel.kptr_restrict below 2 and have "
				  "CAP_SYSLOG");
	const struct symbol *running = symbol_table_at(kallsyms, address);
	const struct symbol *text = anchor_of_vmlinux(image);
	const struct symbol *running_text = text ? symbol_table_find(kallsyms, text->name) : NULL;

	if (!running || running->kind == SYMBOL_DATA || !running_text ||
	    (running->module && !kernel_module_is_loaded(resolver->kernel, running->module)))
		return out_of_text(image, address);
	if (running->module)
		return add_module_address(finder, running, address);
	return add_address(finder, image, address - running_text->address + text->address);
}

struct error *find_address_sites(struct finder *finder)
{
	const struct point *point = &finder->spec->point;
	uint64_t address = point->offset;
	struct image *image;

	if (point->kind == POINT_FILE_OFFSET) {
		TRY(image_program(finder->resolver, point->name, &image));
		finder->names_something = true;
		if (!binary_address_of(image->binary, point->offset, &address))
			return out_of_text(image, point->offset);
		return add_address(finder, image, address);
	}
	finder->names_something = true;
	if (point->kind == POINT_FUNCTION)
		return add_text_offset(finder);
	if (finder->target.kind != TARGET_USER)
		return add_kernel_address(finder, address);
	TRY(image_of_target(finder->resolver, finder->target, &image));
	return add_address(finder, image, address);
}
