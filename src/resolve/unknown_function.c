#include "resolve/unknown_function.h"

#include <sys/stat.h>

#include "arch/architecture.h"
#include "base/suggest.h"
#include "elf/demangle.h"
#include "resolve/successors.h"
#include "resolve/symbol_names.h"
#include "resolve/syscall_names.h"
#include "resolve/tracepoint_sites.h"

static struct suggestion suggest_function(struct arena *arena, struct image *image,
					  const char *name)
{
	bool is_syscall = image->kind == IMAGE_VMLINUX && starts_with(name, SYSCALL_NAME_PREFIX);
	size_t skip = strlen(arch->syscalls->prefix) - strlen(SYSCALL_NAME_PREFIX);
	struct suggestion suggestion = {.wanted = name};

	for (size_t i = 0; i < image->symbols->count; i++) {
		const struct symbol *symbol = &image->symbols->items[i];
		const char *candidate = symbol->name;

		if (!symbol_is_function(symbol))
			continue;
		if (is_syscall && starts_with(candidate, arch->syscalls->prefix))
			candidate += skip;
		else if (is_mangled(candidate))
			candidate = demangle(arena, candidate, DEMANGLE_SHORT) ?: candidate;
		else if (candidate[symbol_stem_length(candidate)])
			candidate = arena_strndup(arena, candidate, symbol_stem_length(candidate));
		suggestion_offer(&suggestion, candidate);
	}
	return suggestion;
}

static bool is_program_here(const char *name)
{
	struct stat status;

	return stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IXUSR;
}

static bool differ_only_in_underscores(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "_");
		b += strspn(b, "_");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

struct error *no_such_function(struct finder *finder, struct image *image)
{
	const struct point *point = &finder->spec->point;
	struct resolver *resolver = finder->resolver;
	const char *name = point->name;
	const char *where = image->kind == IMAGE_VMLINUX ? "the kernel" : image->name;

	if (finder->names_something)
		return error_hint(
			error_new("%s has no function %s in %s", where, name, point->file),
			"without @%s, -n shows the file of each", point->file);
	if (point->is_glob)
		return error_hint(error_new("no function of %s matches '%s'", where, name),
				  "-F lists the functions that can be probed");
	if (resolver->options.wants_no_advice)
		return error_new("%s has no function '%s'", where, name);
	if (image->kind != IMAGE_USER &&
	    symbol_table_find(image->symbols,
			      arena_printf(&resolver->arena, TRACEPOINT_PREFIX "%s", name)))
		return error_hint(error_new("%s has no function '%s'", where, name),
				  "for the tracepoint, write tp:%s", name);

	const struct symbol *data = symbol_table_find(image->symbols, name);

	if (data && data->kind == SYMBOL_DATA)
		return error_hint(error_new("%s is data, out of .text, and cannot be probed", name),
				  "to read it at a probe, add the value @%s", name);
	const char *module = image->kind == IMAGE_VMLINUX && image->is_live
				     ? kernel_module_defining(resolver->kernel, name)
				     : NULL;

	if (module)
		return error_hint(
			error_new("%s is in the module %s, which is not loaded", name, module),
			"load it first, with modprobe %s; or write %s:%s to wait for it", module,
			module, name);
	struct error *error = error_new("%s has no function '%s'", where, name);
	struct suggestion near = suggest_function(&resolver->arena, image, name);

	/* Beside do_getname, get_name is only a likeness. */
	bool has_successors = hint_successors(resolver, image, name, error);

	if (near.best && (!has_successors ||
			  (near.distance == 1 && !differ_only_in_underscores(near.best, name))))
		error_hint(error, "did you mean '%s'?", near.best);
	if (image->kind == IMAGE_VMLINUX &&
	    symbol_table_find(image->symbols,
			      arena_printf(&resolver->arena, "%s%s", arch->syscalls->prefix, name)))
		error_hint(error, "the system call is sys_%s", name);
	if (finder->target.kind == TARGET_KERNEL && is_program_here(name))
		error_hint(error, "for a function of the program, write -x ./%s FUNC", name);
	if (image->kind == IMAGE_USER)
		error_hint(error,
			   "one that it calls in a library needs -x LIBRARY; -F lists its own");
	if (image->kind == IMAGE_VMLINUX && !image->is_live)
		error_hint(error, "with -k, a module's function needs -m or MODULE:%s", name);
	if (!image->debug)
		error_hint(error, "a function that was inlined everywhere has no symbol");
	return resolver_wants_dwarf(resolver, image, error);
}
