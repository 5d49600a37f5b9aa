#include "elf/loader.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/auxv.h>

/* So that a static link does not pull in the dynamic loader. */
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlvsym

void *loader_open(const char *name, int flags)
{
	return getauxval(AT_BASE) && dlopen ? dlopen(name, flags) : NULL;
}

void *loader_symbol(void *library, const char *name, const char *version)
{
	return version ? dlvsym(library, name, version) : dlsym(library, name);
}
