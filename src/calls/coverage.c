#include "calls/coverage.h"

#include "elf/demangle.h"

/* The callees without a probe that a function names. */
struct untraced {
	string_vector names;
	size_t left_out_count;
};

static struct call_code *code_of_image(struct coverage *coverage, uint32_t image)
{
	if (coverage->plan->images.items[image].kind != IMAGE_USER)
		return coverage->knows_kernel ? &coverage->kernel : NULL;

	void **slot = table_slot(&coverage->arena, &coverage->codes, &image, sizeof(image));
	struct program_code *program = *slot ? NULL : program_set_open(&coverage->programs, image);

	if (program) {
		*slot = arena_alloc(&coverage->arena, 1, sizeof(struct call_code));
		call_code_of_program(*slot, program);
	}
	return *slot;
}

/* The code must be known. */
static uint64_t address_of_site(struct coverage *coverage, const struct plan_site *site)
{
	uint64_t anchor = 0;

	if (site_is_user(coverage->plan, site))
		return site->place.link_address;
	error_destroy(kernel_address(&coverage->addresses, plan_module(coverage->plan, site->image),
				     site->place.anchor, &anchor));
	return anchor + site->place.anchor_offset;
}

void coverage_init(struct coverage *coverage, const bool *is_attached)
{
	const struct plan *plan = coverage->plan;
	bool has_kernel_sites = false;

	vector_for_each(site, &plan->sites)
		has_kernel_sites |= !site_is_user(plan, site);
	coverage->knows_kernel =
		has_kernel_sites &&
		call_code_of_running_kernel(&coverage->kernel, &coverage->addresses,
					    kernel_btf(coverage->addresses.kernel));
	vector_for_each(site, &plan->sites) {
		const struct call_code *code = code_of_image(coverage, site->image);
		const uint64_t key[] = {(uintptr_t)code,
					code ? address_of_site(coverage, site) : 0};

		if (!is_attached[site - plan->sites.items])
			continue;
		if (code)
			*table_slot(&coverage->arena, &coverage->probed, key, sizeof(key)) =
				coverage;
		if (!code || code->program)
			*table_slot_string(&coverage->arena, &coverage->probed,
					   site->place.symbol) = coverage;
	}
}

void coverage_deinit(struct coverage *coverage)
{
	for (size_t i = 0; i < coverage->codes.capacity; i++) {
		if (coverage->codes.entries[i].value)
			call_code_deinit(coverage->codes.entries[i].value);
	}
	call_code_deinit(&coverage->kernel);
	program_set_deinit(&coverage->programs);
	kernel_addresses_deinit(&coverage->addresses);
	arena_deinit(&coverage->arena);
}

/* `inside` is an address in the function, which one that a call returns to need not be. */
static void find_function(struct code_place *place, uint64_t inside)
{
	const struct symbol *symbol = place->code ? call_code_symbol(place->code, inside) : NULL;

	place->function = symbol ? call_code_function(place->code, symbol) : NULL;
}

struct code_place coverage_function(struct coverage *coverage, const struct call_node *node)
{
	const struct plan_site *site = &coverage->plan->sites.items[node->hit.site];
	struct code_place place = {.code = code_of_image(coverage, site->image),
				   .name = site->place.symbol};

	place.address = place.code ? address_of_site(coverage, site) : 0;
	find_function(&place, place.address);
	return place;
}

static struct call_code *code_of_file(struct coverage *coverage, const char *name)
{
	const struct plan *plan = coverage->plan;

	for (uint32_t i = (uint32_t)plan->images.count; name && i-- > 0;) {
		if (plan->images.items[i].kind == IMAGE_USER &&
		    equals(basename(plan->images.items[i].name), name))
			return code_of_image(coverage, i);
	}
	return NULL;
}

struct code_place coverage_caller(struct coverage *coverage, struct arena *arena,
				  const struct call_node *node)
{
	const struct hit *hit = &node->hit;
	const struct plan_site *site = &coverage->plan->sites.items[hit->site];
	const bool is_user = site_is_user(coverage->plan, site);
	struct code_place place = {.address = hit->caller};

	if (!hit->caller)
		return place;
	if (!is_user && coverage->knows_kernel) {
		place.code = &coverage->kernel;
		find_function(&place, hit->caller - 1);
		place.name = place.function ? place.function->symbol->name : NULL;
		return place;
	}

	const struct address_name *name =
		is_user ? symbolizer_user(coverage->symbolizer, hit->pid, hit->time_ns,
					  hit->caller - 1, ADDRESS_NAME_ONLY)
			: symbolizer_kernel(coverage->symbolizer, hit->caller - 1,
					    ADDRESS_NAME_ONLY);

	place.name = arena_strdup(arena, name->function ?: name->image ?: name->text);
	if (is_user && name->file_address) {
		place.address = name->file_address + 1;
		place.code = code_of_file(coverage, name->image);
		find_function(&place, place.address - 1);
	}
	return place;
}

bool is_same_function(const struct code_place *a, const struct code_place *b)
{
	if (a->function || b->function)
		return a->function == b->function;
	return a->name && b->name &&
	       (equals(a->name, b->name) || names_cold_part(a->name, b->name) ||
		names_cold_part(b->name, a->name));
}

bool is_tail_call(const struct call_node *node)
{
	return node->parent->has_returned && node->hit.caller == node->parent->hit.caller;
}

static bool has_address(const struct coverage *coverage, const struct call_code *code,
			uint64_t address)
{
	const uint64_t key[] = {(uintptr_t)code, address};

	return table_get(&coverage->probed, key, sizeof(key));
}

bool coverage_has_call(const struct coverage *coverage, const struct call_code *code,
		       const struct call_site *call)
{
	if (call->target)
		return has_address(coverage, code, call->target->address);
	if (call->name)
		return table_get_string(&coverage->probed, call->name);
	return code->program ? coverage->plan->has_pointed_functions
			     : coverage->plan->has_whole_kernel;
}

bool coverage_has_function(const struct coverage *coverage, const struct code_place *place)
{
	if (place->function)
		return has_address(coverage, place->code, place->function->symbol->address);
	return place->name && table_get_string(&coverage->probed, place->name);
}

const char *call_name(struct arena *arena, const struct call_site *call)
{
	return demangle(arena, call->name, DEMANGLE_SHORT) ?: call->name;
}

static const struct untraced *untraced_of(struct coverage *coverage, const struct code_place *place)
{
	struct arena *arena = &coverage->arena;
	void **slot = table_slot(arena, &coverage->untraced, &place->function, sizeof(void *));
	string_vector refused = {0};

	if (*slot)
		return *slot;

	struct untraced *untraced = *slot = arena_alloc(arena, 1, sizeof(*untraced));

	vector_for_each(call, &place->function->calls) {
		if (call->name && !coverage_has_call(coverage, place->code, call))
			vector_push(arena,
				    !call->target || call_code_can_probe(place->code, call->target)
					    ? &untraced->names
					    : &refused,
				    call_name(arena, call));
	}
	string_vector_sort_unique(&untraced->names);
	string_vector_sort_unique(&refused);
	untraced->left_out_count = untraced->names.count;
	vector_for_each(name, &refused)
		vector_push(arena, &untraced->names, *name);
	return untraced;
}

static void mark_untraced(struct coverage *coverage, struct call_node *node,
			  const struct code_place *own, const u64_vector *seen)
{
	if (!own->function) {
		node->has_untraced_pointer = own->code || !coverage->plan->has_whole_kernel;
		return;
	}

	const struct untraced *untraced = untraced_of(coverage, own);

	node->untraced = untraced->names;
	node->left_out_count = untraced->left_out_count;
	node->has_untraced_pointer |= !own->function->is_whole;
	vector_for_each(call, &own->function->calls) {
		bool is_seen = call->name || coverage_has_call(coverage, own->code, call);

		for (size_t i = 0; !is_seen && i < seen->count; i++)
			is_seen = seen->items[i] == call->next;
		node->has_untraced_pointer |= !is_seen;
	}
}

/* On the way out of an interrupt the kernel is back on the task's stack, and no longer counts it.
 */
static bool is_from_interrupt(const struct plan_site *site, const struct code_place *caller)
{
	static const char *const prefixes[] = {
		"irqentry_", "raw_irqentry_",    "dynamic_irqentry_", "preempt_schedule_irq",
		"sysvec_",   "common_interrupt", "irq_enter",         "irq_exit",
		"__irq_exit"};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(site->place.symbol, prefixes[i]) ||
		    (caller->name && starts_with(caller->name, prefixes[i])))
			return true;
	}
	return false;
}

static void mark_call(struct coverage *coverage, struct arena *arena, struct call_node *node,
		      uint32_t levels_left)
{
	const struct code_place own = coverage_function(coverage, node);
	u64_vector seen = {0};

	if (!levels_left) {
		node->is_cut = node->first_child != NULL;
		node->first_child = NULL;
		return;
	}
	for (struct call_node **link = &node->first_child, *child; (child = *link);) {
		const struct plan_site *site = &coverage->plan->sites.items[child->hit.site];
		const struct code_place caller = coverage_caller(coverage, arena, child);

		if (!site_is_user(coverage->plan, site) && is_from_interrupt(site, &caller)) {
			*link = child->next;
			continue;
		}
		if (is_same_function(&caller, &own))
			vector_push(arena, &seen, caller.address);
		else if (is_tail_call(child) ||
			 (!node->has_returned && child->hit.frame == node->hit.frame))
			vector_push(arena, &seen, 0);
		else
			child->via = caller.name;
		mark_call(coverage, arena, child, levels_left - 1);
		link = &child->next;
	}
	mark_untraced(coverage, node, &own, &seen);
}

void coverage_mark_tree(struct coverage *coverage, struct arena *arena, struct call_node *root,
			uint32_t depth)
{
	mark_call(coverage, arena, root, depth ?: CALL_TREE_MAX_DEPTH);
}
