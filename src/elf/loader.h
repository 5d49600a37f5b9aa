/* Shared libraries in varsnoop's own process. A static build has none, and finds none. */
#pragma once

/* dlopen() and dlsym(); with a `version`, dlvsym(). */
void *loader_open(const char *name, int flags);
void *loader_symbol(void *library, const char *name, const char *version);
