#include "kernel/live_patches.h"

#include <dirent.h>
#include <stdio.h>

#include "arch/architecture.h"
#include "base/file.h"
#include "bpf/abi.h"
#include "kernel/memory.h"

static void list_folders(const char *path, struct arena *arena, string_vector *names)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			vector_push(arena, names, arena_strdup(arena, entry->d_name));
	closedir(folder);
	string_vector_sort_unique(names);
}

/* A switch that cannot be read counts as on. */
static bool is_on(struct arena *arena, const char *folder, const char *name)
{
	int64_t number;

	return !file_read_number(arena_printf(arena, "%s/%s", folder, name), &number) || number;
}

/* An object's folder has one named FUNCTION,POSITION for each function. */
static void read_object(const char *folder, struct replaced_function replaced, struct arena *arena,
			replaced_vector *found)
{
	string_vector functions = {0};

	list_folders(folder, arena, &functions);
	vector_for_each(function, &functions) {
		const char *comma = strrchr(*function, ',');

		if (!comma)
			continue;
		replaced.name = arena_strndup(arena, *function, (size_t)(comma - *function));
		replaced.position = (uint32_t)strtoul(comma + 1, NULL, 10);
		vector_push(arena, found, replaced);
	}
}

void live_patches_read(const char *folder, struct arena *arena, replaced_vector *found)
{
	string_vector patches = {0};

	list_folders(folder, arena, &patches);
	vector_for_each(patch, &patches) {
		const char *home = arena_printf(arena, "%s/%s", folder, *patch);
		struct replaced_function replaced = {
			.patch = *patch, .in_transition = is_on(arena, home, "transition")};
		string_vector objects = {0};

		if (replaced.in_transition || is_on(arena, home, "enabled"))
			list_folders(home, arena, &objects);
		vector_for_each(object, &objects) {
			replaced.module = equals(*object, "vmlinux") ? NULL : *object;
			read_object(arena_printf(arena, "%s/%s", home, *object), replaced, arena,
				    found);
		}
	}
}

/* The kernel counts its own symbols by address, and a module's in the order of its table. */
static uint32_t position_of(struct symbol_table *table, const struct symbol *symbol, bool in_module)
{
	CLEANUP_ARENA struct arena scratch = {0};
	symbol_vector related = {0};
	uint32_t position = 1;

	symbol_table_find_stem(table, symbol->name, &scratch, &related);
	vector_for_each(other, &related)
		if (equals((*other)->name, symbol->name) &&
		    same_text((*other)->module, symbol->module))
			position += in_module || (*other)->address == symbol->address
					    ? *other < symbol
					    : (*other)->address < symbol->address;
	return position;
}

bool replaced_function_is(const struct replaced_function *replaced, const char *module,
			  struct symbol_table *table, const struct symbol *symbol)
{
	if (!same_text(replaced->module, module) || !starts_with(symbol->name, replaced->name))
		return false;
	const char *suffix = symbol->name + strlen(replaced->name);

	/* The symbols do not tell which of several functions of one name a cold part belongs to. */
	if (*suffix)
		return starts_with(suffix, ".cold");
	return position_of(table, symbol, module) == replaced->position;
}

bool module_is_live_patch(const char *module)
{
	CLEANUP_ARENA struct arena scratch = {0};
	CLEANUP_TEXT struct text taints = {0};
	CLEANUP_ERROR struct error *error =
		file_read(arena_printf(&scratch, "/sys/module/%s/taint", module), BUFSIZ, &taints);

	return !error && strchr(text_string(&taints), 'K');
}

/*
 * The size of a module's last function runs up to its data, across a gap that is not mapped. A live
 * patch also keeps the symbols of its init code, which is gone.
 */
static size_t mapped_size(struct kernel_memory *memory, const struct symbol *function)
{
	const size_t page = (size_t)getpagesize();
	size_t size = 0;

	while (size < function->size && kernel_read(memory, function->address + size, 1))
		size += page - (function->address + size) % page;
	return SMALLER(size, function->size);
}

static enum direct_calls calls_in(struct kernel_memory *memory, const struct symbol *caller,
				  uint64_t callee)
{
	size_t length = mapped_size(memory, caller);

	/* The pieces overlap, so that each call lies whole in one of them. */
	for (size_t at = 0; at < length; at += ABI_READ_SIZE - arch->code->call_size) {
		size_t size = SMALLER(length - at, ABI_READ_SIZE);
		const uint8_t *code = kernel_read(memory, caller->address + at, size);

		if (!code)
			return DIRECT_CALLS_UNKNOWN;
		if (arch->code->may_call(code, size, caller->address + at, callee))
			return DIRECT_CALLS_FOUND;
	}
	return DIRECT_CALLS_NONE;
}

enum direct_calls live_patch_direct_calls(const struct replaced_function *replaced,
					  struct symbol_table *kallsyms)
{
	CLEANUP_KERNEL_MEMORY struct kernel_memory memory = {0};
	CLEANUP_ARENA struct arena scratch = {0};
	enum direct_calls found = DIRECT_CALLS_NONE;
	const struct symbol *callee = NULL;
	symbol_vector code = {0};

	for (size_t i = 0; i < kallsyms->count; i++) {
		const struct symbol *symbol = &kallsyms->items[i];

		if (symbol->kind == SYMBOL_DATA || !same_text(symbol->module, replaced->patch))
			continue;
		vector_push(&scratch, &code, symbol);
		if (equals(symbol->name, replaced->name))
			callee = symbol;
	}
	if (!callee)
		return DIRECT_CALLS_NONE;
	if (!callee->address || !kernel_read(&memory, callee->address, 1))
		return DIRECT_CALLS_UNKNOWN;
	vector_for_each(caller, &code) {
		enum direct_calls calls = calls_in(&memory, *caller, callee->address);

		if (calls == DIRECT_CALLS_FOUND)
			return calls;
		if (calls == DIRECT_CALLS_UNKNOWN)
			found = calls;
	}
	return found;
}
