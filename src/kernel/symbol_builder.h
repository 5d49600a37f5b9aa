/*
 * Makes a table of the symbols as the kernel lists them: its own first, in address order; then each
 * module's, in no order. They have no sizes: like the kernel, we take the distance to the next
 * symbol. Every run pays for some 150,000, so the work on each is kept small.
 */
#pragma once

#include "elf/symbols.h"

struct kallsyms {
	struct arena arena; /* the names */
	struct symbol_table table;
	bool hides_addresses;
};

struct symbol_builder {
	struct kallsyms *kallsyms;
	struct symbol *next, *end;  /* free space in the table */
	char *name, *names_end;     /* and for names; the caller writes the next one at `name` */
	struct symbol *unsized;     /* those from here on wait for their sizes */
	uint64_t address;           /* the last of the kernel's own */
	struct symbol by_type[256]; /* what a type's letter says of a symbol */
	const char *module;
	size_t module_length;
	u64_vector starts; /* in that module, padding included */
	struct arena scratch;
};

void symbol_builder_init(struct symbol_builder *builder, struct kallsyms *kallsyms);
/* Makes room for as many symbols, and as many bytes of names, as `size` bytes of a list can hold.
 */
void symbol_builder_reserve(struct symbol_builder *builder, size_t size);
void symbol_builder_end_module(struct symbol_builder *builder);
void symbol_builder_finish(struct symbol_builder *builder);

/* Tell the builder of each address in one of these two ways, even if it is only padding's. */
void symbol_builder_reach_in(struct symbol_builder *builder, uint64_t address, const char *module,
			     size_t length);

static inline void symbol_builder_reach(struct symbol_builder *builder, uint64_t address)
{
	const uint64_t size = address - builder->address;

	if (builder->module)
		symbol_builder_end_module(builder);
	if (!size)
		return;
	for (struct symbol *symbol = builder->unsized; symbol < builder->next; symbol++)
		symbol->size = size <= UINT32_MAX ? (uint32_t)size : 0;
	builder->unsized = builder->next;
	builder->address = address;
}

/* Keeps the symbol at the address just reached. Its name takes `name_size` bytes. */
static inline void symbol_builder_add(struct symbol_builder *builder, uint64_t address, char type,
				      size_t name_size)
{
	struct symbol *symbol = builder->next++;

	*symbol = builder->by_type[(uint8_t)type];
	symbol->address = address;
	symbol->name = builder->name;
	symbol->module = builder->module;
	builder->name += name_size;
}
