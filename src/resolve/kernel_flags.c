#include "resolve/kernel_flags.h"

#include <ctype.h>

#include "kernel/addresses.h"

enum {
	MAX_ENTRIES = 256,
	MAX_NAME = 64,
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

/* A vmlinux with its data, or else the running kernel. */
struct table_source {
	struct binary *file;
	struct kernel_addresses running;
};

/* At most `*size` bytes; NULL if there are none. */
static const uint8_t *read_bytes(struct table_source *source, uint64_t address, size_t *size)
{
	const size_t wanted = *size;

	if (!source->file)
		return kernel_read(&source->running.memory, address, wanted);

	const uint8_t *bytes = binary_bytes_at(source->file, address, size);

	*size = SMALLER(*size, wanted);
	return bytes;
}

static const char *read_name(struct table_source *source, const struct flag_table *table,
			     uint64_t address, struct arena *arena)
{
	size_t size = MAX_NAME;
	const char *bytes = (const char *)read_bytes(source, address, &size);

	if (!bytes || !*bytes || !memchr(bytes, 0, size))
		return NULL;

	char *name = arena_strdup(arena, bytes);

	for (char *c = name; table->is_upper_case && *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return table->lacks_prefix ? arena_printf(arena, "%s%s", table->prefix, name) : name;
}

static bool read_entries(struct table_source *source, const struct flag_table *table,
			 uint64_t address, struct arena *arena, flag_vector *flags)
{
	struct {
		uint64_t mask, name;
	} entry;

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		size_t size = sizeof(entry);
		const uint8_t *bytes = read_bytes(source, address + i * sizeof(entry), &size);

		if (!bytes || size < sizeof(entry))
			return false;
		memcpy(&entry, bytes, sizeof(entry));
		if (!entry.name)
			return flags->count;

		const char *name = read_name(source, table, entry.name, arena);

		if (!name)
			return false;
		vector_push(arena, flags, (struct plan_flag){name, entry.mask, entry.mask});
	}
	return false;
}

static struct error *read_table(struct resolver *resolver, const struct flag_table *table,
				flag_vector *flags)
{
	struct table_source source = {.running.kernel = resolver->kernel};
	struct image *vmlinux;
	uint64_t address = 0;

	TRY(image_vmlinux(resolver, &vmlinux));

	const struct symbol *symbol = symbol_table_find(vmlinux->symbols, table->symbol);

	source.file = vmlinux->binary;
	if (symbol && source.file &&
	    read_entries(&source, table, symbol->address, &resolver->arena, flags))
		return NULL;
	source.file = NULL;
	flags->count = 0;

	struct error *error =
		vmlinux->is_live ? kernel_address(&source.running, NULL, table->symbol, &address)
				 : error_new("this vmlinux has no data");

	if (!error && !read_entries(&source, table, address, &resolver->arena, flags))
		error = error_new("reading the kernel's memory takes CAP_BPF and CAP_PERFMON");
	kernel_addresses_deinit(&source.running);
	return error_prefix(error, "cannot read the names of %s flags from %s", table->prefix,
			    table->symbol);
}

static const struct flag_table *table_for(const struct scope *scope, const char *name)
{
	const struct image *image = scope->site->image;

	if (image->kind == IMAGE_USER ||
	    (image->kind == IMAGE_MODULE && !image->is_live && !scope->resolver->options.vmlinux))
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
