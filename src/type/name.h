/* The names of types. */
#pragma once

#include "type/type.h"

/* A type as C writes it: "const char *", "struct file *", "u8[16]". */
const char *type_name(struct arena *arena, const struct type *type);
