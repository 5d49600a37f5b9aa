/* Shared libraries by their short names. */
#pragma once

#include "base/vector.h"

/* Whether "libssl.so.3", say, is what `name` means: libssl.so.3, libssl.so, libssl or ssl. */
bool library_has_name(const char *file, const char *name);
/*
 * Appends the libraries of this name from the first place that has any, of those where the dynamic
 * loader looks. The paths are as seen from inside `root`, which is "" for this machine's own.
 */
void library_find(struct arena *arena, const char *root, const char *name, string_vector *found);
/* The folders of a list such as PATH, made absolute. */
void folder_list_split(struct arena *arena, const char *list, string_vector *folders);
