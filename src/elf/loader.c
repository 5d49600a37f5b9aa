#include "elf/loader.h"

#include <dlfcn.h>
#include <stddef.h>

/*
 * dlopen() is looked up and not linked: a static build then finds nothing, and its linker has no
 * cause to warn.
 */
void *loader_open(const char *name, int flags)
{
	__typeof__(dlopen) *open_library = dlsym(RTLD_DEFAULT, "dlopen");

	return open_library ? open_library(name, flags) : NULL;
}

void *loader_symbol(void *library, const char *name, const char *version)
{
	return version ? dlvsym(library, name, version) : dlsym(library, name);
}
