/* File names. */
#pragma once

#include "base/memory.h"

/* All before the last slash: "" for a file in the root, "." for a name with no slash. */
const char *path_folder(struct arena *arena, const char *path);
/* Absolute, with no links or dots; NULL if there is no such file. */
const char *path_resolve(struct arena *arena, const char *path);
/* What a symbolic link holds, or NULL. */
const char *path_read_link(struct arena *arena, const char *path);
/* The part of `path` below the folder `root`, from its slash; NULL if it is not there. */
const char *path_below(const char *root, const char *path);
/*
 * Follows the links of an absolute path as a process would whose root is `root`, and gives the path
 * as that process sees it. Parts that do not exist are kept. NULL if the links never end.
 */
const char *path_resolve_in(struct arena *arena, const char *root, const char *path);
bool path_same_file(const char *a, const char *b);
/* Follows links; false for NULL. */
bool is_regular_file(const char *path);
