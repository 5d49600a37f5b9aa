/* What the name of a symbol tells about its code, and how people know it. */
#pragma once

#include "elf/symbols.h"

/* Whether the symbol is the rarely run end of a function, which is jumped to and never called. */
bool symbol_is_cold(const struct symbol *symbol);
/* Whether the symbol is the rest of a function whose first lines the compiler split off. */
bool symbol_is_part(const struct symbol *symbol);
/* The length of the symbol's name with the suffixes that only keep statics apart: "f.llvm.12". */
size_t symbol_renamed_length(const struct symbol *symbol);
/* Whether the symbol has a suffix such as ".isra.0": a copy that may be called in its own way. */
bool symbol_is_clone(const struct symbol *symbol);
/* Whether the symbol can be called, unlike cold parts and the padding before a function. */
bool symbol_is_function(const struct symbol *symbol);
/* A symbol's name as people know it: demangled, and without a version. */
const char *symbol_display_name(struct arena *arena, const struct symbol *symbol);
