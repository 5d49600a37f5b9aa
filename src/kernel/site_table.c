#include "kernel/site_table.h"

enum {
	SCANS_BEFORE_SORT = 64,
	PADDING_SAMPLES = 8,
};

/* Each entry starts with its address: whole, or as 32 bits relative to the entry itself. */
static const struct layout {
	const char *start, *stop; /* the symbols around the list in vmlinux */
	const char *section;      /* where a module has it, unless the architecture says */
	size_t entry_size;
	bool is_relative;
} layouts[SITE_KINDS] = {
	[SITES_FTRACE] = {"__start_mcount_loc", "__stop_mcount_loc", NULL, 8, false},
	[SITES_BLACKLIST] = {"__start_kprobe_blacklist", "__stop_kprobe_blacklist",
			     "_kprobe_blacklist", 8, false},
	[SITES_JUMP_LABEL] = {"__start___jump_table", "__stop___jump_table", "__jump_table", 16,
			      true},
	[SITES_STATIC_CALL] = {"__start_static_call_sites", "__stop_static_call_sites",
			       ".static_call_sites", 8, true},
	[SITES_FIXUP] = {"__start___ex_table", "__stop___ex_table", "__ex_table", 12, true},
};

static void read_linked(struct arena *arena, struct binary *binary, const struct layout *layout,
			const struct symbol *const bounds[2], struct site_table *table)
{
	size_t size = 0;
	const uint8_t *bytes =
		bounds[0] ? binary_bytes_at(binary, bounds[0]->address, &size) : NULL;

	if (!bytes || !bounds[1] || bounds[1]->address - bounds[0]->address > size)
		return;
	size_t count = (bounds[1]->address - bounds[0]->address) / layout->entry_size;
	uint64_t *addresses = arena_alloc(arena, count, sizeof(*addresses));

	for (size_t i = 0, at = 0; i < count; i++, at += layout->entry_size) {
		int32_t distance;

		memcpy(&distance, bytes + at, sizeof(distance));
		if (layout->is_relative)
			addresses[i] = bounds[0]->address + at + (uint64_t)distance;
		else
			memcpy(&addresses[i], bytes + at, sizeof(*addresses));
	}
	table->addresses = (u64_vector){addresses, count, count};
	table->is_known = true;
}

static void read_relocatable(struct arena *arena, struct binary *binary,
			     const struct layout *layout, struct site_table *table)
{
	CLEANUP_ARENA struct arena scratch = {0};
	reference_vector references = {0};
	const char *name = layout->section ?: arch->kernel->ftrace_section;
	bool has_section = false;

	binary_references(binary, name, &scratch, &references);
	vector_for_each(reference, &references) {
		if (reference->offset % layout->entry_size == 0)
			vector_push(arena, &table->addresses, reference->target);
	}
	vector_for_each(section, &binary->sections)
		has_section |= section->size && equals(section->name, name);
	/* A file with only the debug info keeps the section, but not what it refers to. */
	table->is_known = table->addresses.count || !has_section;
}

/* A kernel that keeps room before its functions lists that. It does so for all or for none. */
static void skip_padding(struct symbol_table *symbols, u64_vector *addresses)
{
	const uint64_t padding = arch->kernel->ftrace_padding;
	bool has_padding = false;

	/* The entries of functions that the linker has dropped are 0, and sorted to the front. */
	for (size_t i = 1; padding && i <= SMALLER(addresses->count, PADDING_SAMPLES); i++) {
		const uint64_t start = addresses->items[addresses->count - i] + padding;
		const struct symbol *next = symbol_table_at(symbols, start);

		has_padding |= next && next->address == start;
	}
	for (size_t i = 0; has_padding && i < addresses->count; i++)
		addresses->items[i] += padding;
}

void site_tables_read(struct arena *arena, struct binary *binary, struct symbol_table *symbols,
		      struct site_table tables[SITE_KINDS])
{
	const char *names[2 * SITE_KINDS];
	const struct symbol *bounds[2 * SITE_KINDS];

	for (size_t kind = 0; kind < SITE_KINDS; kind++) {
		names[2 * kind] = layouts[kind].start;
		names[2 * kind + 1] = layouts[kind].stop;
	}
	symbol_table_find_each(symbols, names, ARRAY_SIZE(names), bounds);
	for (size_t kind = 0; kind < SITE_KINDS; kind++) {
		if (kind == SITES_FIXUP && !arch->kernel->guards_patched_code)
			continue;
		if (binary->is_relocatable)
			read_relocatable(arena, binary, &layouts[kind], &tables[kind]);
		else
			read_linked(arena, binary, &layouts[kind], &bounds[2 * kind],
				    &tables[kind]);
	}
	skip_padding(symbols, &tables[SITES_FTRACE].addresses);
}

bool site_table_has(struct site_table *table, uint64_t start, uint64_t end)
{
	const u64_vector *addresses = &table->addresses;

	if (table->lookups < SCANS_BEFORE_SORT) {
		if (++table->lookups == SCANS_BEFORE_SORT)
			u64_vector_sort(&table->addresses);
		for (size_t i = 0; i < addresses->count; i++) {
			if (addresses->items[i] - start < end - start)
				return true;
		}
		return false;
	}
	size_t first = u64_vector_count_below(addresses, start);

	return first < addresses->count && addresses->items[first] < end;
}
