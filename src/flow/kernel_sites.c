/* The code is read from memory, since the kernel rewrites its returns and jumps when it boots. */
#include "flow/kernel_sites.h"

#include "arch/architecture.h"
#include "base/log.h"
#include "flow/exits.h"
#include "kernel/kprobe_table.h"
#include "kernel/live_patches.h"
#include "kernel/refusal.h"

struct kernel_code {
	struct code_image image; /* first, so that a pointer to it is a pointer to this */
	struct arena arena;
	struct plan *plan;
	struct kernel_addresses *addresses;
	struct symbol_table *symbols;
	planted_kprobe_vector kprobes;
	replaced_vector replaced;
	struct refusal_rules **rules; /* for each image of the plan, made on first use */

	const struct plan_site *site;
	const struct symbol *function;
	uint64_t anchor;
};

static struct kernel_code *kernel_of(struct code_image *image)
{
	return (struct kernel_code *)image;
}

static const struct symbol *symbol_at(struct kernel_code *kernel, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(kernel->symbols, address);

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

static bool extent_at(struct code_image *image, uint64_t address, struct extent *out)
{
	const struct symbol *symbol = symbol_at(kernel_of(image), address);

	if (symbol)
		*out = (struct extent){symbol->address, symbol->address + symbol->size,
				       symbol->name, .has_hidden_edges = true};
	return symbol != NULL;
}

static const uint8_t *bytes(struct code_image *image, uint64_t address, size_t size)
{
	struct kernel_code *kernel = kernel_of(image);

	return kprobes_read_code(kernel->addresses, &kernel->kprobes, &kernel->arena, address,
				 size);
}

static void cold_parts(struct code_image *image, const struct extent *function, struct arena *arena,
		       extent_vector *parts)
{
	struct kernel_code *kernel = kernel_of(image);
	symbol_vector related = {0};
	struct extent part;

	symbol_table_find_stem(kernel->symbols, function->name, arena, &related);
	vector_for_each(symbol, &related) {
		if ((*symbol)->module == kernel->function->module &&
		    names_cold_part((*symbol)->name, function->name) &&
		    extent_at(image, (*symbol)->address, &part))
			vector_push(arena, parts, part);
	}
}

static enum frame_state frame_at(struct code_image *image, uint64_t address)
{
	(void)image;
	(void)address;
	return FRAME_UNKNOWN;
}

/* Its calls never come to its own exits. */
static bool is_patched(const struct kernel_code *kernel, const struct symbol *symbol)
{
	vector_for_each(replaced, &kernel->replaced) {
		if (replaced_function_is(replaced, symbol->module, kernel->symbols, symbol))
			return true;
	}
	return false;
}

static bool is_in_atomic(struct code_image *image, const struct symbol *symbol, uint64_t address)
{
	const size_t size = address - symbol->address;
	const uint8_t *code =
		arch->code->ends_in_atomic && size ? bytes(image, symbol->address, size) : NULL;

	return code && arch->code->ends_in_atomic(code, size);
}

/* A function that the user did not name is probed only if a glob could take it. */
static bool can_probe(struct code_image *image, uint64_t address)
{
	struct kernel_code *kernel = kernel_of(image);
	const struct symbol *symbol = symbol_at(kernel, address);
	struct refusal_rules **rules = &kernel->rules[kernel->site->image];

	if (!symbol || symbol->module != kernel->function->module ||
	    address - kernel->anchor > UINT32_MAX || is_in_atomic(image, symbol, address))
		return false;
	if (symbol == kernel->function || names_cold_part(symbol->name, kernel->function->name))
		return true;
	*rules = *rules
			 ?: refusal_rules_create(kernel->addresses->kernel,
						 plan_module(kernel->plan, kernel->site->image),
						 NULL);
	return !refusal_is_unsafe_in_glob(symbol->name) && !is_patched(kernel, symbol) &&
	       refusal_check(*rules, symbol, 0) == REFUSAL_NONE;
}

static void locate(struct code_image *image, uint64_t address, struct plan_breakpoint *out)
{
	struct kernel_code *kernel = kernel_of(image);
	const struct symbol *symbol = symbol_at(kernel, address);

	out->image = kernel->site->image;
	out->place = (struct plan_place){.symbol = arena_strdup(&kernel->plan->arena, symbol->name),
					 .offset = address - symbol->address,
					 .anchor = kernel->site->place.anchor,
					 .anchor_offset = address - kernel->anchor};
}

static const char *find_exits(struct kernel_code *kernel, struct plan_site *site)
{
	struct plan_site found = *site;
	CLEANUP_ERROR struct error *error =
		kernel_address(kernel->addresses, plan_module(kernel->plan, site->image),
			       site->place.anchor, &kernel->anchor);
	uint64_t address = kernel->anchor + site->place.anchor_offset;

	kernel->site = site;
	kernel->function = error ? NULL : symbol_at(kernel, address);
	if (!kernel->function)
		return "its address is not known";
	if (is_patched(kernel, kernel->function))
		return "a live patch replaces it";

	const char *problem = exits_find(&kernel->plan->arena,
					 (struct code_address){&kernel->image, address}, &found);

	if (problem || site_breaks_for(&found, BREAK_TAIL_CALL))
		return problem ?: "it ends in a tail call that cannot be followed";
	*site = found;
	return NULL;
}

void kernel_sites_prepare(struct plan *plan, const uint32_t *sites, size_t count,
			  struct kernel_addresses *addresses)
{
	struct kernel_code kernel = {
		.image = {.extent_at = extent_at,
			  .bytes = bytes,
			  .cold_parts = cold_parts,
			  .frame_at = frame_at,
			  .can_probe = can_probe,
			  .locate = locate},
		.plan = plan,
		.addresses = addresses,
	};
	CLEANUP_ERROR struct error *error = kernel_symbols(addresses->kernel, &kernel.symbols);
	bool is_readable = !error && !kernel_hides_addresses(addresses->kernel) &&
			   kprobes_list(addresses, &kernel.arena, &kernel.kprobes);

	live_patches_read(LIVE_PATCH_FOLDER, &kernel.arena, &kernel.replaced);
	kernel.rules = arena_alloc(&kernel.arena, plan->images.count, sizeof(*kernel.rules));
	for (size_t i = 0; i < count; i++) {
		struct plan_site *site = &plan->sites.items[sites[i]];

		site->no_breakpoints = is_readable ? find_exits(&kernel, site)
						   : "the kernel's code cannot be read without "
						     "its BTF and its addresses";
		if (site->no_breakpoints)
			log_verbose("%s: no probes on its exits: %s",
				    site_label(&kernel.arena, plan, site), site->no_breakpoints);
	}
	for (size_t i = 0; i < plan->images.count; i++) {
		if (kernel.rules[i])
			refusal_rules_destroy(kernel.rules[i]);
	}
	arena_deinit(&kernel.arena);
}
