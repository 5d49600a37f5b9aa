#include "kernel/symbol_builder.h"

enum {
	FIRST_CAPACITY = 1 << 18, /* room that is never touched costs nothing */
	LEAST_BYTES_LISTED = 8,   /* for a symbol */
	NAME_BLOCK_SIZE = 1 << 20,
	PAGE_BYTES = 4096,
	/* A module's next symbol is taken to be in another allocation if it is this far away. */
	MAX_MODULE_SYMBOL_SIZE = 1 << 20,
};

void symbol_builder_init(struct symbol_builder *builder, struct kallsyms *kallsyms)
{
	struct symbol *items = xreallocarray(NULL, FIRST_CAPACITY, sizeof(*items));

	kallsyms->table.items = items;
	*builder = (struct symbol_builder){.kallsyms = kallsyms,
					   .next = items,
					   .end = items + FIRST_CAPACITY,
					   .unsized = items};
	for (int letter = 0; letter < 256; letter++) {
		int type = letter | 0x20;

		builder->by_type[letter] = (struct symbol){
			.kind = type == 't' || type == 'w' ? SYMBOL_CODE : SYMBOL_DATA,
			.is_global = letter != type,
			.is_weak = type == 'w' || type == 'v',
			.is_per_cpu = type == 'a',
		};
	}
}

void symbol_builder_reserve(struct symbol_builder *builder, size_t size)
{
	struct symbol_table *table = &builder->kallsyms->table;

	if ((size_t)(builder->end - builder->next) <= size / LEAST_BYTES_LISTED) {
		size_t count = (size_t)(builder->next - table->items), capacity = 2 * count + size;
		size_t sized = (size_t)(builder->unsized - table->items);

		table->items = xreallocarray(table->items, capacity, sizeof(*table->items));
		builder->next = table->items + count;
		builder->end = table->items + capacity;
		builder->unsized = table->items + sized;
	}
	if ((size_t)(builder->names_end - builder->name) < size + sizeof(uint64_t)) {
		builder->name = arena_alloc_unset(&builder->kallsyms->arena, NAME_BLOCK_SIZE, 1);
		builder->names_end = builder->name + NAME_BLOCK_SIZE;
	}
}

static uint32_t size_in_module(const u64_vector *sorted, uint64_t address)
{
	size_t next = u64_vector_count_below(sorted, address + 1);

	if (next < sorted->count && sorted->items[next] - address < MAX_MODULE_SYMBOL_SIZE)
		return (uint32_t)(sorted->items[next] - address);
	return PAGE_BYTES - address % PAGE_BYTES;
}

void symbol_builder_end_module(struct symbol_builder *builder)
{
	u64_vector_sort(&builder->starts);
	for (struct symbol *symbol = builder->unsized;
	     builder->starts.count && symbol < builder->next; symbol++)
		symbol->size = size_in_module(&builder->starts, symbol->address);
	builder->module = NULL;
	builder->starts.count = 0;
	builder->unsized = builder->next;
}

/* The kernel lists its generated code under such names, and may come back to one. */
static const char *intern_module(struct symbol_builder *builder, const char *name, size_t length)
{
	static const char *const generated[] = {"bpf", "__builtin__ftrace", "__builtin__kprobes"};

	for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
		if (strlen(generated[i]) == length && memcmp(name, generated[i], length) == 0)
			return generated[i];
	}
	return arena_strndup(&builder->kallsyms->arena, name, length);
}

void symbol_builder_reach_in(struct symbol_builder *builder, uint64_t address, const char *module,
			     size_t length)
{
	if (!builder->module || length != builder->module_length ||
	    memcmp(module, builder->module, length) != 0) {
		symbol_builder_end_module(builder);
		builder->module = intern_module(builder, module, length);
		builder->module_length = length;
	}
	if (address)
		vector_push(&builder->scratch, &builder->starts, address);
}

/*
 * The first of the kernel's own symbols at a mark's address. The kernel lists a mark after the
 * symbols that share its address and start with fewer underscores, which tells them even where
 * addresses are hidden: whatever comes before them ends with a mark of its own.
 */
static struct symbol *first_at(struct symbol_table *table, const struct symbol *mark)
{
	struct symbol *symbol = table->items + (mark - table->items);

	while (symbol > table->items && symbol[-1].address == mark->address &&
	       (mark->address || symbol[-1].name[0] != '_'))
		symbol--;
	return symbol;
}

/*
 * Corrects what the letters say, by each symbol's place in the list, which is in address order.
 * Newer kernels no longer give per-CPU variables the letter A, and give all of .data the letter T,
 * since the linker marks that section as executable.
 */
static void judge_by_place(struct symbol_table *table)
{
	enum {
		TEXT_END,
		INIT_START,
		PER_CPU_START,
		PER_CPU_END,
		MARKS
	};
	static const char *const names[MARKS] = {"_etext", "_sinittext", "__per_cpu_start",
						 "__per_cpu_end"};
	const struct symbol *marks[MARKS];

	symbol_table_find_each(table, names, MARKS, marks);
	if (marks[TEXT_END] && marks[INIT_START]) {
		const struct symbol *end = first_at(table, marks[INIT_START]);

		for (struct symbol *symbol = table->items + (marks[TEXT_END] - table->items);
		     symbol < end; symbol++)
			symbol->kind = SYMBOL_DATA;
	}
	if (table->items[0].is_per_cpu || !marks[PER_CPU_START] || !marks[PER_CPU_END])
		return;
	for (struct symbol *symbol = first_at(table, marks[PER_CPU_START]);
	     symbol < marks[PER_CPU_END]; symbol++)
		symbol->is_per_cpu |= symbol->kind == SYMBOL_DATA;
}

static bool hides_addresses(const struct symbol_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		if (table->items[i].kind == SYMBOL_CODE)
			return table->items[i].address == 0;
	}
	return true;
}

void symbol_builder_finish(struct symbol_builder *builder)
{
	struct symbol_table *table = &builder->kallsyms->table;

	symbol_builder_end_module(builder);
	table->count = (size_t)(builder->next - table->items);
	if (table->count)
		judge_by_place(table);
	builder->kallsyms->hides_addresses = hides_addresses(table);
	arena_deinit(&builder->scratch);
}
