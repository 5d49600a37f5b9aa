/* A module's name that is not that of a loaded module. */
#pragma once

#include "resolve/site.h"

/* Whether the running kernel has a module of that name: loaded, built in, or on disk. */
bool module_exists(struct resolver *resolver, const char *name);
/*
 * What is a module in one kernel is built into the next, where its functions are vmlinux's. Points
 * the finder there if its function has a name that no other has.
 */
void look_past_builtin_module(struct finder *finder);
/* Why the running kernel has not loaded `module`, and what to do. */
struct error *module_not_loaded(struct resolver *resolver, const char *module) MUST_CHECK;
