/* Which of the modules installed for a kernel defines a function. */
#pragma once

#include "base/memory.h"

/*
 * `folder` is such as /lib/modules/RELEASE. Gives a name with underscores, or NULL. Unpacking all
 * modules would take minutes, so one whose name has nothing of the function's may be missed.
 */
const char *module_files_find_function(struct arena *arena, const char *folder,
				       const char *function);
