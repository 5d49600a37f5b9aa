#include "resolve/unknown_module.h"

#include "base/suggest.h"
#include "elf/program.h"

bool module_exists(struct resolver *resolver, const char *name)
{
	name = module_name_normalize(&resolver->arena, name);
	if (equals(name, "vmlinux") || kernel_module_is_loaded(resolver->kernel, name) ||
	    kernel_module_is_built_in(resolver->kernel, name))
		return true;
	return kernel_module_is_installed(resolver->kernel, name);
}

bool module_is_awaitable(struct resolver *resolver, const char *name)
{
	name = module_name_normalize(&resolver->arena, name);
	return !kernel_module_is_loaded(resolver->kernel, name) &&
	       kernel_module_is_installed(resolver->kernel, name);
}

static bool is_program(struct resolver *resolver, const char *name)
{
	struct program_file file;
	CLEANUP_ERROR struct error *error =
		program_find(&resolver->arena, &(struct program_query){.name = name}, &file);

	return !error;
}

struct error *module_not_loaded(struct resolver *resolver, const char *module)
{
	string_vector installed = {0};

	if (kernel_module_is_built_in(resolver->kernel, module))
		return error_hint(
			error_new("%s is built into this kernel, and is no module here", module),
			"its functions are the kernel's own: leave out '%s:' or -m %s, "
			"and see -F '*%s*'",
			module, module, module);
	struct error *error = error_new("the module %s is not loaded", module);

	kernel_installed_modules(resolver->kernel, &resolver->arena, &installed);
	const char *near = suggest_among(module, &installed);

	if (is_program(resolver, module))
		return error_hint(error,
				  "for a function of the program or library, write -x %s FUNC",
				  module);
	if (!installed.count)
		return error_hint(error, "load it first: modprobe %s", module);
	error_hint(error,
		   "this kernel has none of that name installed; -m PATH waits for one in a file");
	return near ? error_hint(error, "did you mean '%s'?", near) : error;
}
