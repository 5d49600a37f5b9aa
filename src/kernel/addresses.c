#include "kernel/addresses.h"

#include "arch/architecture.h"
#include "kernel/hidden_symbols.h"

void kernel_addresses_deinit(struct kernel_addresses *addresses)
{
	kernel_memory_deinit(&addresses->memory);
	symbol_lookup_deinit(&addresses->lookup);
	arena_deinit(&addresses->arena);
}

void kernel_addresses_forget_modules(struct kernel_addresses *addresses)
{
	addresses->known = (struct table){0};
	kernel_forget_modules(addresses->kernel);
}

static uint64_t find_text(struct kernel_addresses *addresses)
{
	if (!addresses->text_address)
		addresses->text_address = hidden_text(&addresses->lookup, &addresses->memory);
	return addresses->text_address;
}

static struct error *look_up(struct kernel_addresses *addresses, const char *module,
			     const char *name, uint64_t *address)
{
	CLEANUP_ARENA struct arena arena = {0};
	symbol_vector symbols = {0};
	struct symbol_table *table;
	const struct symbol *found = NULL;
	size_t count = 0;

	TRY(kernel_symbols(addresses->kernel, &table));
	symbol_table_find_stem(table, name, &arena, &symbols);
	vector_for_each(symbol, &symbols) {
		if (equals((*symbol)->name, name) && same_text((*symbol)->module, module)) {
			found = *symbol;
			count++;
		}
	}
	if (count != 1)
		return error_new("kallsyms has %zu symbols named %s in %s, where one is needed",
				 count, name, module ?: "vmlinux");
	*address = kernel_hides_addresses(addresses->kernel)
			   ? hidden_symbol(&addresses->lookup, &addresses->memory, table, found,
					   find_text(addresses))
			   : found->address;
	if (!*address && kernel_hides_addresses(addresses->kernel))
		return error_hint(
			error_new("the address of %s is needed, but kallsyms hides it", name),
			"addresses are shown with CAP_SYSLOG, and kernel.kptr_restrict "
			"below 2");
	return NULL;
}

struct error *kernel_address(struct kernel_addresses *addresses, const char *module,
			     const char *name, uint64_t *address)
{
	bool is_text =
		!module && (equals(name, arch->kernel->text_anchor) || equals(name, "_stext"));

	if (is_text && (!kernel_has_read_symbols(addresses->kernel) ||
			kernel_hides_addresses(addresses->kernel)))
		find_text(addresses);
	if (is_text && addresses->text_address) {
		*address = addresses->text_address;
		return NULL;
	}

	const char *key = arena_printf(&addresses->arena, "%s:%s", module ?: "vmlinux", name);
	const uint64_t *known = table_get_string(&addresses->known, key);

	if (known) {
		*address = *known;
		return NULL;
	}
	*address = 0;
	if (module && !kernel_module_is_loaded(addresses->kernel, module))
		return NULL;
	TRY(look_up(addresses, module, name, address));
	*table_slot_string(&addresses->arena, &addresses->known, key) =
		arena_new(&addresses->arena, uint64_t, *address);
	return NULL;
}
