#include "flow/program_code.h"

#include <libgen.h>

#include "arch/architecture.h"
#include "base/path.h"
#include "elf/library.h"
#include "elf/mappings.h"
#include "elf/program.h"
#include "elf/search.h"

#define ORIGIN "$ORIGIN"

static struct program_code *program_of(struct code_image *image)
{
	return (struct program_code *)image;
}

static const uint8_t *bytes(struct code_image *image, uint64_t address, size_t size)
{
	size_t there = 0;
	const uint8_t *code = binary_bytes_at(program_of(image)->binary, address, &there);

	return there >= size ? code : NULL;
}

/* A symbol with no size of its own runs up to the next, over any nameless code between. */
static bool extent_at(struct code_image *image, uint64_t address, struct extent *out)
{
	struct program_code *program = program_of(image);
	const struct section *section = binary_section_at(program->binary, address);
	const struct symbol *symbol = symbol_table_at(program->symbols, address);
	const struct unwind_range *range = unwind_range_at(&program->unwind, address);

	if (!section || !section->is_code)
		return false;
	if (symbol && (address - symbol->address >= symbol->size || symbol->kind == SYMBOL_DATA ||
		       (symbol->is_label && range)))
		symbol = range && symbol->address == range->start ? symbol : NULL;
	if (symbol && symbol->size && !(symbol->is_label && range))
		*out = (struct extent){.start = symbol->address,
				       .end = symbol->address + symbol->size};
	else if (range)
		*out = (struct extent){.start = range->start, .end = range->end};
	else
		return false;
	out->end = SMALLER(out->end, section->address + section->size);
	out->name = symbol ? symbol->name : NULL;
	/* A Go function that recovers from a panic goes on at code that nothing jumps to. */
	out->has_hidden_edges = range ? range->handlers != 0 : program->is_go;
	out->may_end_in_pool = !range && program->is_go && arch->code->alignment > 1;
	return true;
}

/* In a stripped file: gcc describes a cold part right after its function, and links it lower. */
static void cold_parts(struct code_image *image, const struct extent *function, struct arena *arena,
		       extent_vector *parts)
{
	struct program_code *program = program_of(image);
	const struct unwind_range *range = unwind_range_at(&program->unwind, function->start);
	symbol_vector related = {0};
	struct extent part;

	if (function->name && !program->is_go)
		symbol_table_find_stem(program->symbols, function->name, arena, &related);
	vector_for_each(symbol, &related) {
		if (names_cold_part((*symbol)->name, function->name) &&
		    extent_at(image, (*symbol)->address, &part))
			vector_push(arena, parts, part);
	}
	if (range && range->next_start && range->next_start < range->start &&
	    extent_at(image, range->next_start, &part) && (!part.name || extent_is_cold(&part)))
		vector_push(arena, parts, part);
}

static enum frame_state frame_at(struct code_image *image, uint64_t address)
{
	return unwind_frame_state(&program_of(image)->unwind, address);
}

static bool can_probe(struct code_image *image, uint64_t address)
{
	struct binary *binary = program_of(image)->binary;
	size_t size;
	const uint8_t *code = binary_bytes_at(binary, address, &size);

	return code && arch->code->uprobe_fit(code, size) == UPROBE_FITS &&
	       binary_file_offset(binary, address, &(uint64_t){0});
}

static void locate(struct code_image *image, uint64_t address, struct plan_breakpoint *out)
{
	struct program_code *program = program_of(image);
	struct plan *plan = program->set->plan;
	struct extent extent = {.start = address};

	if (!program->is_in_plan) {
		program->number = (uint32_t)plan->images.count;
		program->is_in_plan = true;
		vector_push(&plan->arena, &plan->images, program->file);
	}
	extent_at(image, address, &extent);
	out->image = program->number;
	out->place = (struct plan_place){.symbol = extent_name(&plan->arena, &extent) ?: "?",
					 .offset = address - extent.start,
					 .link_address = address};
	binary_file_offset(program->binary, address, &out->place.anchor_offset);
}

static bool stubs_at(struct code_image *image, uint64_t address, struct extent *out)
{
	const struct section *section = binary_section_at(program_of(image)->binary, address);

	if (!section || !section->is_code ||
	    (!starts_with(section->name, ".plt") && !equals(section->name, ".iplt")))
		return false;
	*out = (struct extent){.start = section->address, .end = section->address + section->size};
	return true;
}

static uint64_t pointer_at(struct code_image *image, uint64_t address)
{
	return binary_pointer_at(program_of(image)->binary, address);
}

static struct code_address import(struct code_image *image, uint64_t slot);

static const char *process_root_of(struct program_set *set)
{
	return set->pid_count ? process_root(&set->arena, (uint32_t)set->pids[0]) : NULL;
}

static struct program_code *open_file(struct program_set *set, struct plan_image file)
{
	struct program_code *program =
		arena_new(&set->arena, struct program_code, .set = set, .file = file,
			  .image = {extent_at, bytes, cold_parts, frame_at, can_probe, locate,
				    .is_program = true, import, stubs_at, pointer_at});
	CLEANUP_ERROR struct error *error = binary_open(file.path, &program->binary);

	if (error)
		return NULL;
	/* Without its symbols, a file is read by its .eh_frame. */
	if (file.build_id && !binary_section_data(program->binary, ".symtab", &(size_t){0}))
		error_destroy(search_debug_file(
			&(struct debug_search){set->symfs, process_root_of(set), false},
			program->binary));
	error = binary_symbols(program->binary, &program->symbols);
	if (error || (file.build_id && !same_text(file.build_id, program->binary->build_id))) {
		binary_close(program->binary);
		return NULL;
	}
	unwind_table_init(&program->unwind, &set->arena, program->binary);
	program->is_go = program_is_go(program->binary);
	return *vector_push(&set->arena, &set->programs, program);
}

struct program_code *program_set_open(struct program_set *set, uint32_t image)
{
	vector_for_each(open, &set->programs) {
		if ((*open)->is_in_plan && (*open)->number == image)
			return *open;
	}

	struct program_code *program = open_file(set, set->plan->images.items[image]);

	if (program) {
		program->is_in_plan = true;
		program->number = image;
	}
	return program;
}

static struct program_code *open_library(struct program_set *set, const char *path)
{
	struct plan *plan = set->plan;

	vector_for_each(open, &set->programs) {
		if (path_same_file((*open)->file.path, path))
			return *open;
	}
	for (size_t i = plan->images.count; i-- > 0;) {
		const struct plan_image *image = &plan->images.items[i];

		if (image->kind == IMAGE_USER && path_same_file(image->path, path))
			return program_set_open(set, (uint32_t)i);
	}
	path = arena_strdup(&plan->arena, path);
	return open_file(set, (struct plan_image){.kind = IMAGE_USER, .name = path, .path = path});
}

static const char *find_mapped(struct program_set *set, const char *name)
{
	code_mapping_vector mappings = {0};

	if (set->pid_count)
		error_destroy(code_mappings_read(&set->arena, (uint32_t)set->pids[0], &mappings));
	vector_for_each(mapping, &mappings) {
		if (library_has_name(strrchr(mapping->name, '/') + 1, name))
			return code_mapping_path(&set->arena, mapping);
	}
	return NULL;
}

/* A guess. The breakpoint on the jump checks it against the GOT. */
static const char *find_library(struct program_code *program, const char *name,
				const string_vector *folders)
{
	struct arena *arena = &program->set->arena;
	const char *path = find_mapped(program->set, name);
	string_vector found = {0};

	if (path || strchr(name, '/'))
		return path ?: name;
	vector_for_each(folder, folders) {
		bool is_relative = starts_with(*folder, ORIGIN);

		path = arena_printf(arena, "%s%s/%s",
				    is_relative ? dirname(arena_strdup(arena, program->file.path))
						: "",
				    *folder + (is_relative ? strlen(ORIGIN) : 0), name);
		if (is_regular_file(path))
			return path_resolve(arena, path);
	}
	library_find(arena, "", name, &found);
	return found.count ? found.items[0] : NULL;
}

void program_read_links(struct program_code *program)
{
	struct arena *arena = &program->set->arena;
	string_vector names = {0}, folders = {0};

	if (program->has_links)
		return;
	program->has_links = true;
	linking_slots(program->binary, arena, &program->slots);
	vector_for_each(slot, &program->slots)
		*table_slot(arena, &program->slot_at, &slot->address, sizeof(slot->address)) = slot;
	linking_needs(program->binary, arena, &names, &folders);
	vector_for_each(name, &names) {
		const char *path = find_library(program, *name, &folders);
		struct program_code *library = path ? open_library(program->set, path) : NULL;

		if (library)
			vector_push(arena, &program->libraries, library);
		program->lacks_library |= !library;
	}
}

static struct code_address implementation_of(struct program_code *program,
					     const struct symbol *symbol)
{
	const struct program_set *set = program->set;
	struct code_address found = {&program->image, symbol->address};

	if (symbol->kind != SYMBOL_IFUNC)
		return found;
	/* These are memcpy() and its kin, which every process calls all the time. */
	if (set->is_machine_wide)
		return (struct code_address){0};

	CLEANUP_ERROR struct error *error =
		program_ifunc_target(program->binary, symbol, (const uint32_t *)set->pids,
				     set->pid_count, &found.address);

	return error ? (struct code_address){0} : found;
}

static const struct symbol *find_export(struct program_code *program, const char *name)
{
	symbol_vector symbols = {0};

	symbol_table_find_stem(program->symbols, name, &program->set->arena, &symbols);
	vector_for_each(found, &symbols) {
		const struct symbol *symbol = *found;

		if ((symbol->is_global || symbol->is_weak) && symbol->kind != SYMBOL_DATA &&
		    starts_with(symbol->name, name) &&
		    (!symbol->name[strlen(name)] || starts_with(symbol->name + strlen(name), "@@")))
			return symbol;
	}
	return NULL;
}

/* As the loader does, it searches breadth first. */
static struct code_address find_definition(struct program_code *program, const char *name)
{
	CLEANUP_ARENA struct arena scratch = {0};
	VECTOR(struct program_code *) order = {0};

	vector_push(&scratch, &order, program);
	for (size_t i = 0; i < order.count; i++) {
		const struct symbol *symbol = find_export(order.items[i], name);

		if (symbol)
			return implementation_of(order.items[i], symbol);
		program_read_links(order.items[i]);
		vector_for_each(library, &order.items[i]->libraries) {
			size_t known = 0;

			while (known < order.count && order.items[known] != *library)
				known++;
			if (known == order.count)
				vector_push(&scratch, &order, *library);
		}
	}
	return (struct code_address){0};
}

static struct code_address import(struct code_image *image, uint64_t slot)
{
	struct program_code *program = program_of(image);

	program_read_links(program);

	const struct got_slot *found = table_get(&program->slot_at, &slot, sizeof(slot));

	if (found && found->name)
		return find_definition(program, found->name);
	if (found && !found->is_ifunc)
		return (struct code_address){image, found->target};
	for (size_t i = 0; found && i < program->symbols->count; i++) {
		const struct symbol *symbol = &program->symbols->items[i];

		if (symbol->kind == SYMBOL_IFUNC && symbol->address == found->target)
			return implementation_of(program, symbol);
	}
	return (struct code_address){0};
}

void program_set_deinit(struct program_set *set)
{
	vector_for_each(program, &set->programs) {
		unwind_table_deinit(&(*program)->unwind);
		binary_close((*program)->binary);
	}
	arena_deinit(&set->arena);
}
