/* A symbol table, read from an ELF file or from kallsyms. Indexes are built on first use. */
#pragma once

#include "base/vector.h"

enum symbol_kind {
	SYMBOL_CODE,
	SYMBOL_IFUNC,
	SYMBOL_DATA,
};

struct symbol {
	uint64_t address;   /* 0 for all of kallsyms when the kernel hides addresses */
	const char *name;   /* a dynamic symbol's version follows "@", or "@@" for the default */
	const char *module; /* in kallsyms, the same pointer for all of one module; else NULL */
	uint32_t size;      /* as the file says, else up to the next symbol; 0 if unknown */
	uint8_t kind;       /* enum symbol_kind */
	bool is_global : 1, is_weak : 1;
	bool is_label : 1;   /* the file gives it neither a type nor a size */
	bool is_per_cpu : 1; /* `address` is an offset into each CPU's area */
};

/* It has an offset in the block of thread-local variables, and no address. */
struct thread_symbol {
	const char *name;
	/*
	 * The file in which it is static: "" if the linker has made it so, and "/" if several files
	 * have that name. NULL if it is global.
	 */
	const char *source;
	uint64_t offset, size;
};

typedef VECTOR(struct thread_symbol) thread_symbol_vector;

struct symbol_table {
	struct symbol *items; /* kallsyms keeps the kernel's order */
	size_t count;
	struct symbol_index *index;
};

typedef VECTOR(const struct symbol *) symbol_vector;

/* The kernel's names for the padding before each function start so. Tables leave these out. */
#define PADDING_PREFIX "__pfx_"

/* On arm64, "$x" and "$d" mark where code and data start, and may have a suffix after a dot. */
static inline bool is_mapping_symbol(const char *name)
{
	return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

/* The length of a name's stem: the part before any "." or "@". */
size_t symbol_stem_length(const char *name);
/* Appends every symbol with the stem of `name` ("f" finds f, f.isra.0, f.cold), in table order. */
void symbol_table_find_stem(struct symbol_table *table, const char *name, struct arena *arena,
			    symbol_vector *found);
/* The first symbol with exactly this name (a default version aside), in any module, or NULL. */
const struct symbol *symbol_table_find(struct symbol_table *table, const char *name);
/*
 * As symbol_table_find(), in one pass for at most 32 names, which are matched with their versions.
 */
void symbol_table_find_each(struct symbol_table *table, const char *const *names, size_t count,
			    const struct symbol **found);
/* How many symbols, in all modules, have exactly this name. */
size_t symbol_table_count(struct symbol_table *table, const char *name);
/* The symbol that holds the address, or NULL. Of several there, a function before a label. */
const struct symbol *symbol_table_at(struct symbol_table *table, uint64_t address);
/* Appends every symbol that starts at the address. */
void symbol_table_all_at(struct symbol_table *table, uint64_t address, struct arena *arena,
			 symbol_vector *found);
/* The symbol before this one in address order, aliases included, or NULL. */
const struct symbol *symbol_table_previous(struct symbol_table *table, const struct symbol *symbol);
/* The lowest address of a symbol above `address`, or UINT64_MAX. */
uint64_t symbol_table_next_address(struct symbol_table *table, uint64_t address);
void symbol_table_deinit(struct symbol_table *table);
/* Whether a symbol with this suffix is a part of its function that is only jumped to. */
bool is_cold_suffix(const char *suffix);
/* Whether the name has such a suffix. */
bool name_is_cold(const char *name);

/* Code that LLVM has taken out of several functions, whose frames it runs in. `name` may be NULL.
 */
static inline bool name_is_outlined(const char *name)
{
	return name && starts_with(name, "OUTLINED_FUNCTION_");
}
