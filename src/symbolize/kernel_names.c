/*
 * An address is first given a symbol and an offset, by kallsyms or by the kernel's own %pS. Those
 * two find the place in the debug file, so no load address is needed, and lines are right also
 * where the kernel hides its addresses.
 */
#include "symbolize/kernel_names.h"

#include "kernel/kallsyms.h"

enum {
	/* KASLR moves the kernel by a multiple of at least this. */
	KERNEL_ALIGNMENT = 64 * 1024,
};

void kernel_names_deinit(struct kernel_names *names)
{
	for (size_t i = 0; i < names->images.capacity; i++) {
		if (names->images.entries[i].value)
			named_image_deinit(names->images.entries[i].value);
	}
	arena_deinit(&names->arena);
}

static struct symbol_table *kallsyms_of(struct kernel_names *names)
{
	struct symbol_table *table = NULL;

	if (!names->kallsyms_failed)
		names->kallsyms_failed =
			warn_of_missing_names(kernel_symbols(names->kernel, &table));
	return names->kallsyms_failed ? NULL : table;
}

static const struct symbol *ask_kallsyms(struct kernel_names *names, uint64_t address)
{
	struct symbol_table *table = kallsyms_of(names);

	return table && !kernel_hides_addresses(names->kernel) ? symbol_table_at(table, address)
							       : NULL;
}

bool kernel_names_find(struct kernel_names *names, uint64_t address, struct symbol *found)
{
	const struct symbol *listed =
		kernel_has_read_symbols(names->kernel) ? ask_kallsyms(names, address) : NULL;

	/* Modules and BPF programs come and go, so about those the kernel knows better. */
	if (!listed || listed->module) {
		bool was_asked = names->format_address &&
				 names->format_address(names->format_context, address,
						       names->answer, sizeof(names->answer));

		if (was_asked && kallsyms_parse_name(names->answer, address, found))
			return true;
		if (!was_asked)
			listed = ask_kallsyms(names, address);
	}
	if (listed)
		*found = *listed;
	return listed != NULL;
}

static struct error *open_given_vmlinux(const char *path, const char *build_id, struct binary **out)
{
	TRY(binary_open(path, out));
	if (!build_id || !(*out)->build_id || equals(build_id, (*out)->build_id))
		return NULL;
	struct error *error = error_new("%s has the build ID %s, but the running kernel has %s",
					path, (*out)->build_id, build_id);

	binary_close(*out);
	*out = NULL;
	return error;
}

static struct error *open_binary(struct kernel_names *names, const struct debug_search *search,
				 const char *module, struct binary **out)
{
	const char *release = kernel_release(names->kernel);
	const char *build_id = kernel_build_id(names->kernel, module);
	const char *vmlinux = names->options.vmlinux;

	if (!module && vmlinux)
		return open_given_vmlinux(vmlinux, build_id, out);
	if (names->options.no_dwarf)
		return NULL;
	if (!module)
		return search_vmlinux(search, release, build_id, out);
	if (!kernel_module_is_loaded(names->kernel, module))
		return NULL;
	return search_module(search, release, vmlinux, module, build_id, out);
}

static struct named_image *image_of(struct kernel_names *names, const char *module)
{
	void **image = table_slot_string(&names->arena, &names->images, module ? module : "");

	if (!*image) {
		const struct debug_search search = {.symfs = names->options.symfs};
		struct binary *binary = NULL;

		if (warn_of_missing_names(open_binary(names, &search, module, &binary)))
			binary = NULL;
		*image = arena_alloc(&names->arena, 1, sizeof(struct named_image));
		named_image_init(*image, binary, &search, !names->options.no_dwarf);
	}
	return *image;
}

/* Whether a symbol of the file can be the one that the running kernel has at `address`. */
static bool may_be_loaded_at(struct kernel_names *names, const struct named_image *image,
			     const struct symbol *symbol, const struct symbol *loaded)
{
	const struct section *section = binary_section_at(image->binary, symbol->address);
	uint64_t start;

	if (!loaded->module)
		return (loaded->address - symbol->address) % KERNEL_ALIGNMENT == 0;
	if (section && kernel_module_section(names->kernel, loaded->module, section->name, &start))
		return loaded->address - start == symbol->address - section->address;
	return symbol->size <= loaded->size;
}

/* The file's own symbol for one of the running kernel; NULL if there is no telling which. */
static const struct symbol *counterpart(struct kernel_names *names, struct named_image *image,
					const struct symbol *loaded)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const struct symbol *match = NULL;
	symbol_vector candidates = {0};

	symbol_table_find_stem(image->symbols, loaded->name, &scratch, &candidates);
	vector_for_each(candidate, &candidates) {
		if (!equals((*candidate)->name, loaded->name) ||
		    (candidates.count > 1 && loaded->address &&
		     !may_be_loaded_at(names, image, *candidate, loaded)))
			continue;
		if (match)
			return NULL;
		match = *candidate;
	}
	return match;
}

void kernel_names_frames(struct kernel_names *names, const struct symbol *function, uint64_t offset,
			 struct arena *arena, source_frame_vector *frames)
{
	if (names->options.no_dwarf)
		return;
	struct named_image *image = image_of(names, function->module);
	const struct symbol *linked = image->symbols ? counterpart(names, image, function) : NULL;

	if (linked)
		named_image_frames(image, linked->address + offset, arena, frames);
}

/* [MODULE:]SYMBOL[+OFFSET], or with no `symbol` an address. */
struct anchored_place {
	const char *module, *symbol;
	uint64_t offset;
};

static bool parse_place(const char *text, struct arena *arena, struct anchored_place *place)
{
	const char *colon = strchr(text, ':'), *number = text;
	char *end;

	*place = (struct anchored_place){0};
	if (!starts_with(text, "0x")) {
		if (colon) {
			place->module = module_name_normalize(
				arena, arena_strndup(arena, text, (size_t)(colon - text)));
			text = colon + 1;
		}
		place->symbol = arena_strndup(arena, text, strcspn(text, "+"));
		number = strchr(text, '+');
		if (!number)
			return true;
	}
	place->offset = strtoull(number, &end, 0);
	return end != number && !*end;
}

static bool locate_in_file(struct kernel_names *names, const struct anchored_place *place,
			   struct arena *arena, struct probe_location *out,
			   source_frame_vector *frames)
{
	struct named_image *image = image_of(names, place->module);

	if (!image->symbols || symbol_table_count(image->symbols, place->symbol) != 1)
		return false;
	const struct symbol *anchor = symbol_table_find(image->symbols, place->symbol);
	uint64_t address = anchor->address + place->offset;
	/* The name that the place was given is a better one than an alias. */
	const struct symbol *holder = !anchor->is_label && place->offset < anchor->size
					      ? anchor
					      : symbol_table_at(image->symbols, address);

	if (!holder)
		return false;
	*out = (struct probe_location){.symbol = holder->name,
				       .offset = address - holder->address,
				       .module = place->module};
	named_image_frames(image, address, arena, frames);
	return true;
}

static const struct symbol *find_loaded(struct symbol_table *kallsyms,
					const struct anchored_place *place, struct arena *arena)
{
	symbol_vector candidates = {0};

	symbol_table_find_stem(kallsyms, place->symbol, arena, &candidates);
	vector_for_each(candidate, &candidates) {
		const char *module = (*candidate)->module;

		if (equals((*candidate)->name, place->symbol) &&
		    (!place->module || (module && equals(module, place->module))))
			return *candidate;
	}
	return NULL;
}

static bool locate_in_kernel(struct kernel_names *names, const struct anchored_place *place,
			     struct arena *arena, struct probe_location *out,
			     source_frame_vector *frames)
{
	struct symbol_table *kallsyms = place->symbol ? kallsyms_of(names) : NULL;
	const struct symbol *anchor = kallsyms ? find_loaded(kallsyms, place, arena) : NULL;
	uint64_t address = (anchor ? anchor->address : 0) + place->offset;
	struct symbol holder;

	if (place->symbol && !anchor)
		return false;
	/* With no addresses and so no sizes, only a function's own entry is sure. */
	if (anchor && !equals(anchor->name, "_text") && !equals(anchor->name, "_stext") &&
	    (!place->offset || place->offset < anchor->size))
		holder = *anchor;
	else if ((anchor && !anchor->address) || !kernel_names_find(names, address, &holder))
		return false;
	*out = (struct probe_location){
		.symbol = holder.name, .offset = address - holder.address, .module = holder.module};
	kernel_names_frames(names, &holder, out->offset, arena, frames);
	return true;
}

bool kernel_names_locate(struct kernel_names *names, const char *place, struct arena *arena,
			 struct probe_location *out)
{
	struct anchored_place parts;
	source_frame_vector frames = {0};

	if (!parse_place(place, arena, &parts))
		return false;
	if (!(parts.symbol && locate_in_file(names, &parts, arena, out, &frames)) &&
	    !locate_in_kernel(names, &parts, arena, out, &frames))
		return false;
	if (frames.count)
		out->source = frames.items[0];
	return true;
}
