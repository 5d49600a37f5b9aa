/* The modules installed for a kernel, and which of them defines a function. */
#pragma once

#include "base/vector.h"

/* The name as the kernel has it, with underscores for dashes. */
const char *module_name_normalize(struct arena *arena, const char *name);
/* Appends the names, with underscores, in a `list` such as modules.dep or modules.builtin. */
void module_files_list(struct arena *arena, const char *folder, const char *list,
		       string_vector *names);

/*
 * `folder` is such as /lib/modules/RELEASE. Gives a name with underscores, or NULL. Unpacking all
 * modules would take minutes, so one whose name has nothing of the function's may be missed.
 */
const char *module_files_find_function(struct arena *arena, const char *folder,
				       const char *function);
