#include "resolve/inlined_returns.h"

#include "arch/architecture.h"
#include "dwarf/inlined_exits.h"
#include "resolve/anchor.h"

static bool can_probe(void *context, uint64_t address)
{
	struct image *image = context;
	const struct symbol *symbol = symbol_table_at(image->symbols, address);
	size_t size;
	const uint8_t *code = binary_bytes_at(image->binary, address, &size);

	if (!symbol || !code)
		return false;
	if (image->kind == IMAGE_USER)
		return arch->code->uprobe_fit(code, size) == UPROBE_FITS;
	return refusal_check(image->rules, symbol, address - symbol->address) == REFUSAL_NONE;
}

static enum breakpoint_role role_of(const struct image *image, const struct copy_exit *exit)
{
	const struct symbol *target = symbol_table_at(image->symbols, exit->target);

	switch (exit->kind) {
	case EXIT_PAST:
		return BREAK_PAST_COPY;
	case EXIT_RETURN:
		return BREAK_RETURN;
	case EXIT_JUMP:
		return exit->target && target && ends_with(target->name, "_return_thunk")
			       ? BREAK_RETURN
			       : BREAK_TAIL_CALL;
	case EXIT_UNWOUND:
		return BREAK_ARRIVAL;
	}
	abort();
}

static struct error *add_breakpoint(struct resolver *resolver, struct site *site, uint64_t address,
				    struct plan_breakpoint added)
{
	struct image *image = site->image;
	const struct symbol *symbol = symbol_table_at(image->symbols, address);
	uint64_t function;

	TRY(debug_info_frame(image->debug, address, &function, &added.frame));
	if (!added.frame || !symbol)
		return error_hint(error_new("cannot tell the calls of %s apart in %s, which has no "
					    "unwind information",
					    site->function, site_describe(&resolver->arena, site)),
				  "--no-inlines leaves out its inlined copies");
	TRY(anchor_place(resolver, image, symbol, address - symbol->address, &added.place));
	vector_push(&resolver->arena, &site->breakpoints, added);
	return NULL;
}

static struct error *unknown_exits(struct resolver *resolver, const struct site *site)
{
	return error_hint(error_new("cannot probe every way out of the copy of %s at %s",
				    site->function, site_describe(&resolver->arena, site)),
			  "probe one of its lines (-L %s), or the return of its caller",
			  site->function);
}

static const struct unwind_table *unwind_table_of(struct resolver *resolver, struct image *image)
{
	if (image->kind == IMAGE_USER && !image->unwind) {
		image->unwind = arena_alloc(&resolver->arena, 1, sizeof(*image->unwind));
		unwind_table_init(image->unwind, &resolver->arena, image->binary);
	}
	return image->unwind;
}

struct error *inlined_return_locate(struct resolver *resolver, struct site *site)
{
	struct image *image = site->image;
	const struct exit_query query = {.instance = site->point.instance,
					 .start = site->symbol->address + site->offset,
					 .unwind = unwind_table_of(resolver, image),
					 .can_probe = can_probe,
					 .context = image};
	copy_exit_vector exits = {0};

	site->breakpoints = (breakpoint_vector){0};
	site->exits = (u64_vector){0};
	if (!inlined_exits_find(&query, &resolver->arena, &exits) ||
	    exits.count >= PLAN_MAX_BREAKPOINTS)
		return unknown_exits(resolver, site);
	TRY(add_breakpoint(resolver, site, query.start,
			   (struct plan_breakpoint){.role = BREAK_ENTRY}));
	vector_for_each(exit, &exits) {
		struct plan_breakpoint added = {.role = role_of(image, exit),
						.is_shared = true,
						.has_result = exit->has_result};
		size_t size;
		const uint8_t *code = binary_bytes_at(image->binary, exit->address, &size);

		if (exit->is_branch)
			added.when = arch->code->jump_condition(&resolver->arena, code, size);
		if (exit->is_branch && !added.when)
			return unknown_exits(resolver, site);
		TRY(add_breakpoint(resolver, site, exit->address, added));
		if (exit->kind != EXIT_UNWOUND)
			vector_push(&resolver->arena, &site->exits, exit->address);
	}
	return NULL;
}
