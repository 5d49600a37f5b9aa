#include "resolve/kernel_flags.h"

#include <ctype.h>

#include "resolve/kernel_data.h"

enum {
	MAX_ENTRIES = 256
};

/* These are what printk() has for %pGg, %pGv and %pGp. The last two leave out the prefix. */
static const struct flag_table {
	const char *prefix, *symbol;
	bool lacks_prefix, is_upper_case;
	bool names_bit_numbers; /* in the kernel's source, where a table has masks */
} tables[] = {
	{"GFP_", "gfpflag_names", false, false, false},
	{"VM_", "vmaflag_names", true, true, false},
	{"PG_", "pageflag_names", true, false, true},
};

static const char *full_name(struct arena *arena, const struct flag_table *table, const char *own)
{
	char *name = arena_strdup(arena, own);

	for (char *c = name; table->is_upper_case && *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return table->lacks_prefix ? arena_printf(arena, "%s%s", table->prefix, name) : name;
}

/* An entry is a mask and a name, and the last has no name. */
static bool read_entries(const struct kernel_data *data, const struct flag_table *table,
			 uint64_t address, struct arena *arena, flag_vector *flags)
{
	uint64_t mask, text;

	for (size_t i = 0; i < MAX_ENTRIES; i++, address += sizeof(mask) + sizeof(text)) {
		if (!kernel_data_number(data, address, sizeof(mask), &mask) ||
		    !kernel_data_number(data, address + sizeof(mask), sizeof(text), &text))
			return false;
		if (!text)
			return flags->count;

		const char *name = kernel_data_name(data, arena, address + sizeof(mask));

		if (!name)
			return false;
		vector_push(arena, flags,
			    (struct plan_flag){full_name(arena, table, name), mask, mask});
	}
	return false;
}

static struct error *read_table(struct resolver *resolver, const struct flag_table *table,
				flag_vector *flags)
{
	struct image *vmlinux;
	uint64_t address = 0;

	TRY(image_vmlinux(resolver, &vmlinux));

	const struct symbol *symbol = symbol_table_find(vmlinux->symbols, table->symbol);
	struct kernel_data data = {.file = vmlinux->binary};

	if (symbol && data.file &&
	    read_entries(&data, table, symbol->address, &resolver->arena, flags))
		return NULL;
	flags->count = 0;

	struct error *error = kernel_data_running(resolver, table->symbol, &data, &address);

	if (!error && !read_entries(&data, table, address, &resolver->arena, flags))
		error = error_new("it is not a table of masks and names");
	return error_prefix(error, "cannot read the names of %s flags from %s", table->prefix,
			    table->symbol);
}

static const struct flag_table *table_for(const struct scope *scope, const char *name)
{
	const struct image *image = scope->site->image;

	if (image->kind == IMAGE_USER ||
	    (image->kind == IMAGE_MODULE && !image_knows_its_kernel(scope->resolver, image)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (starts_with(name + strspn(name, "_"), tables[i].prefix))
			return &tables[i];
	}
	return NULL;
}

struct table_outcome {
	flag_vector flags;
	const char *problem;
};

static struct error *load_table(struct resolver *resolver, const struct flag_table *table,
				const flag_vector **out)
{
	struct table_outcome *outcome = table_get_string(&resolver->flag_tables, table->symbol);

	if (!outcome) {
		outcome = arena_alloc(&resolver->arena, 1, sizeof(*outcome));

		CLEANUP_ERROR struct error *error = read_table(resolver, table, &outcome->flags);

		outcome->problem = error ? arena_strdup(&resolver->arena, error->message) : NULL;
		*table_slot_string(&resolver->arena, &resolver->flag_tables, table->symbol) =
			outcome;
	}
	*out = &outcome->flags;
	return outcome->problem ? error_hint(error_new("%s", outcome->problem),
					     "give a whole vmlinux with -k, or use numbers")
				: NULL;
}

struct error *scope_kernel_flags(struct scope *scope, const char *prefix, const flag_vector **out)
{
	const struct flag_table *table = table_for(scope, prefix);

	*out = NULL;
	return table && equals(prefix + strspn(prefix, "_"), table->prefix)
		       ? load_table(scope->resolver, table, out)
		       : NULL;
}

/* A table has "seqread" for VM_SEQ_READ. */
static bool is_same_name(const char *a, const char *b, bool skips_underscores)
{
	for (; *a || *b; a++, b++) {
		a += skips_underscores && *a == '_';
		b += skips_underscores && *b == '_';
		if (*a != *b || !*a)
			return *a == *b;
	}
	return true;
}

struct error *scope_kernel_flag(struct scope *scope, const char *name, uint64_t *value, bool *found)
{
	const struct flag_table *table = table_for(scope, name);
	const flag_vector *flags;

	*found = false;
	if (!table)
		return NULL;
	TRY(load_table(scope->resolver, table, &flags));
	vector_for_each(flag, flags) {
		if (!is_same_name(flag->name, name, table->lacks_prefix) ||
		    (table->names_bit_numbers && !flag->mask))
			continue;
		*value = table->names_bit_numbers ? (uint64_t)__builtin_ctzll(flag->mask)
						  : flag->mask;
		*found = true;
		break;
	}
	return NULL;
}
