#include "kernel/kernel.h"

#include <linux/magic.h>
#include <malloc.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/log.h"
#include "base/table.h"
#include "elf/note.h"
#include "elf/search.h"
#include "kernel/kallsyms.h"
#include "kernel/settings.h"
#include "kernel/symbol_iterator.h"

#define KALLSYMS "/proc/kallsyms"

enum {
	MAX_NOTES_SIZE = 1 << 20
};

struct kernel {
	struct arena arena;
	struct utsname names;
	struct table code; /* by address and size */
	struct kallsyms kallsyms;
	struct table build_ids; /* by the path of the notes */
	struct btf_info *btf;
	bool has_sought_btf, may_use_bpf;
};

struct kernel *kernel_create(void)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));

	uname(&kernel->names);
	return kernel;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	kallsyms_deinit(&kernel->kallsyms);
	kernel_close_btf(kernel);
	arena_deinit(&kernel->arena);
	free(kernel);
}

/* A kernel with no kprobes is about to be refused, and is spared the programs. */
void kernel_allow_bpf(struct kernel *kernel)
{
	kernel->may_use_bpf = kernel_has_kprobes();
}

bool kernel_may_use_bpf(struct kernel *kernel)
{
	return kernel->may_use_bpf && kernel_btf(kernel);
}

struct btf_info *kernel_btf(struct kernel *kernel)
{
	if (!kernel->has_sought_btf)
		error_destroy(btf_info_open(KERNEL_BTF_FOLDER "vmlinux", NULL, &kernel->btf));
	kernel->has_sought_btf = true;
	return kernel->btf;
}

void kernel_close_btf(struct kernel *kernel)
{
	if (kernel->btf) {
		btf_info_close(kernel->btf);
		malloc_trim(0); /* its megabytes may be in the middle of the heap */
	}
	kernel->btf = NULL;
	kernel->has_sought_btf = false;
}

const char *kernel_release(struct kernel *kernel)
{
	return kernel->names.release;
}

/* A file in a module's folder in sysfs. A name that could lead elsewhere gives a missing file. */
static const char *module_file(struct arena *arena, const char *module, const char *file)
{
	return strpbrk(module, "/.") ? "" : arena_printf(arena, "/sys/module/%s/%s", module, file);
}

const char *kernel_build_id(struct kernel *kernel, const char *module)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *path = module ? module_file(&scratch, module, "notes/.note.gnu.build-id")
				  : "/sys/kernel/notes";
	void **id = table_slot_string(&kernel->arena, &kernel->build_ids, path);

	if (!*id) {
		CLEANUP_TEXT struct text notes = {0};
		CLEANUP_ERROR struct error *error = file_read(path, MAX_NOTES_SIZE, &notes);

		if (!error)
			*id = (void *)note_build_id(&kernel->arena, (const uint8_t *)notes.data,
						    notes.length);
	}
	return *id;
}

/* What is mounted over the file, to hide it or to stand in for it, is not gone around. */
static bool iterate_symbols(struct kernel *kernel)
{
	struct statfs status;

	if (access(KALLSYMS, R_OK) || statfs(KALLSYMS, &status) ||
	    status.f_type != PROC_SUPER_MAGIC || !kernel_may_use_bpf(kernel))
		return false;
	if (!symbol_iterator_read(&kernel->kallsyms, kernel->btf))
		return false;
	log_verbose("read the kernel's symbols through its BPF iterator");
	return true;
}

struct error *kernel_symbols(struct kernel *kernel, struct symbol_table **out)
{
	struct error *error = NULL;

	if (!kernel_has_read_symbols(kernel) && !iterate_symbols(kernel))
		error = kallsyms_read(&kernel->kallsyms, KALLSYMS);
	if (error)
		kallsyms_deinit(&kernel->kallsyms);
	*out = &kernel->kallsyms.table;
	return error;
}

bool kernel_has_read_symbols(const struct kernel *kernel)
{
	return kernel->kallsyms.table.count > 0;
}

bool kernel_hides_addresses(const struct kernel *kernel)
{
	return kernel->kallsyms.hides_addresses;
}

const uint8_t *kernel_remember_code(struct kernel *kernel, uint64_t address, size_t size,
				    const uint8_t *code)
{
	const uint64_t key[] = {address, size};
	void **slot = table_slot(&kernel->arena, &kernel->code, key, sizeof(key));

	if (code)
		*slot = arena_copy(&kernel->arena, code, size);
	return *slot;
}

void kernel_forget_modules(struct kernel *kernel)
{
	kernel->code = (struct table){0};
	kallsyms_deinit(&kernel->kallsyms);
	kernel->kallsyms = (struct kallsyms){0};
	kernel->build_ids = (struct table){0};
}

bool kernel_module_is_loaded(struct kernel *kernel, const char *module)
{
	/* Built-in code with parameters has a folder too, but not this file. */
	return access(module_file(&kernel->arena, module, "initstate"), F_OK) == 0;
}

static const char *modules_folder(struct kernel *kernel)
{
	const char *root = access(NIXOS_MODULES_ROOT, F_OK) == 0 ? NIXOS_MODULES_ROOT : "";

	return arena_printf(&kernel->arena, "%s/lib/modules/%s", root, kernel_release(kernel));
}

bool kernel_module_is_built_in(struct kernel *kernel, const char *module)
{
	CLEANUP_ARENA struct arena scratch = {0};
	string_vector names = {0};

	if (kernel_module_is_loaded(kernel, module))
		return false;
	if (access(module_file(&scratch, module, "uevent"), F_OK) == 0)
		return true;
	module_files_list(&scratch, modules_folder(kernel), "modules.builtin", &names);
	return string_vector_contains(&names, module);
}

void kernel_installed_modules(struct kernel *kernel, struct arena *arena, string_vector *names)
{
	module_files_list(arena, modules_folder(kernel), "modules.dep", names);
}

bool kernel_module_is_installed(struct kernel *kernel, const char *module)
{
	CLEANUP_ARENA struct arena scratch = {0};
	string_vector names = {0};

	kernel_installed_modules(kernel, &scratch, &names);
	return string_vector_contains(&names, module);
}

const char *kernel_module_defining(struct kernel *kernel, const char *function)
{
	const char *module =
		module_files_find_function(&kernel->arena, modules_folder(kernel), function);

	return module && !kernel_module_is_loaded(kernel, module) ? module : NULL;
}

bool kernel_module_section(struct kernel *kernel, const char *module, const char *section,
			   uint64_t *address)
{
	const char *file = arena_printf(&kernel->arena, "sections/%s", section);
	CLEANUP_TEXT struct text text = {0};
	CLEANUP_ERROR struct error *error =
		file_read(module_file(&kernel->arena, module, file), 64, &text);

	*address = error ? 0 : strtoull(text_string(&text), NULL, 16);
	return *address != 0;
}

bool kernel_has_function(struct kernel *kernel, const char *name)
{
	struct btf_info *btf = kernel_btf(kernel);
	struct symbol_table *symbols;

	if (btf && !kernel_has_read_symbols(kernel))
		return btf_info_function_id(btf, name) != 0;

	CLEANUP_ERROR struct error *error = kernel_symbols(kernel, &symbols);

	return !error && symbol_table_find(symbols, name);
}
