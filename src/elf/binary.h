/*
 * An ELF file, mapped: vmlinux, a module (compressed or not), a program or a library, perhaps with
 * a separate debug file. Addresses are link-time ones; a module has none, so each of its sections
 * is given its own range, the same in the module and in its debug file.
 */
#pragma once

#include <libelf.h>

#include "arch/architecture.h"
#include "base/error.h"
#include "elf/symbols.h"

struct section {
	const char *name;
	uint64_t address, size;
	uint32_t index; /* in the file */
	bool is_code;
};

struct binary {
	struct arena arena;
	const char *path;
	const struct architecture *architecture;
	const char *build_id; /* in hex, or NULL */
	Elf *elf;             /* read-only */
	bool is_mapped;       /* rather than unpacked into memory */
	bool is_relocatable;
	bool has_dwarf;
	struct binary *debug;            /* the separate debug file, owned by this one; or NULL */
	VECTOR(struct section) sections; /* those that are loaded */
	struct binary_state *state;
};

/* A file that is cut, corrupt or for another machine gets an error that names it. */
struct error *binary_open(const char *path, struct binary **out) MUST_CHECK;
void binary_close(struct binary *binary);
/* Reads the rest of the file into memory, so that the file may then be overwritten. */
void binary_let_go_of_file(struct binary *binary);

/*
 * The defined symbols of .symtab, .dynsym and the debug file, each once. With no .symtab, those of
 * MiniDebugInfo or of Go's table of functions take its place.
 */
struct error *binary_symbols(struct binary *binary, struct symbol_table **out) MUST_CHECK;
/* NULL if none holds the address, or they cannot be read. */
const struct symbol *binary_symbol_at(struct binary *binary, uint64_t address);
const struct section *binary_section_at(const struct binary *binary, uint64_t address);
/* The contents of any section by name, or NULL. */
const uint8_t *binary_section_data(struct binary *binary, const char *name, size_t *size);
/* The bytes from `address` to the end of its section, from whichever file has them; or NULL. */
const uint8_t *binary_bytes_at(struct binary *binary, uint64_t address, size_t *size);
/* The link-time address that the word there points to; 0 if the file does not say. */
uint64_t binary_pointer_at(struct binary *binary, uint64_t address);
/* These two convert between addresses and offsets in the file, through the program headers. */
bool binary_file_offset(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
/* The name of the debug file that its .gnu_debuglink gives, or NULL. */
const char *binary_debug_link(struct binary *binary);
/* A module's own name, with underscores; NULL if the file is not a module. */
const char *binary_module_name(struct binary *binary);

/*
 * A variable that a shared library exports. A program that links to it gets a copy of its own, or
 * may define one, and the loader puts the address of the one in use into the library's GOT.
 */
struct shared_variable {
	const char *name;
	uint64_t address, size;
	uint64_t slot; /* in the GOT, under this name or an alias; 0 if there is none */
	bool is_writable;
};

/* The exported variable that holds the address, or NULL. */
const struct shared_variable *binary_shared_variable(struct binary *binary, uint64_t address);

/* The address that a relocation in a module's section refers to, and where in the section it is. */
struct reference {
	uint64_t offset, target;
};

typedef VECTOR(struct reference) reference_vector;

/* Appends the references that a module's section makes to the module's own loaded sections. */
void binary_references(struct binary *binary, const char *section, struct arena *arena,
		       reference_vector *found);
