/* A module's name that is not that of a loaded module. */
#pragma once

#include "resolve/context.h"

/* Whether the running kernel has a module of that name: loaded, built in, or on disk. */
bool module_exists(struct resolver *resolver, const char *name);
/* Why the running kernel has not loaded `module`, and what to do. */
struct error *module_not_loaded(struct resolver *resolver, const char *module) MUST_CHECK;
/* Whether it is installed for the running kernel, but not loaded. */
bool module_is_awaitable(struct resolver *resolver, const char *name);
