#include "calls/tree.h"

#include "base/errno_name.h"

static const struct plan_site *site_of(const struct tree_builder *builder,
				       const struct call_node *node)
{
	return &builder->plan->sites.items[node->hit.site];
}

static bool read_word(const struct hit *hit, const struct plan_value *value, uint64_t *word)
{
	if (!value || !format_reads_capture(&value->format) || !value->format.bits ||
	    value->format.bits > 64 || value->format.first_bit)
		return false;

	const struct datum *datum = &hit->data[value->format.capture];

	if (datum->status != DATUM_OK || datum->length != sizeof(*word))
		return false;
	memcpy(word, datum->bytes, sizeof(*word));
	return true;
}

/* A result of no known type may be an int. */
static void read_result(const struct plan_value *value, struct call_node *node)
{
	uint64_t word;

	node->has_result = read_word(&node->hit, value, &word);
	if (!node->has_result)
		return;

	const struct plan_format *format = &value->format;
	const bool is_int = format->bits == 32 ? format_is_signed(format)
					       : !value->type_name && word <= UINT32_MAX;

	node->result = is_int ? (int32_t)word : (int64_t)(word & UINT64_MAX >> (64 - format->bits));
	node->has_failed =
		format->kind != FORMAT_FLOAT && node->result < 0 && node->result >= -MAX_ERRNO;
}

static void keep_stack(struct arena *arena, struct call_stack *stack)
{
	if (stack->count)
		stack->frames =
			arena_copy(arena, stack->frames, stack->count * sizeof(*stack->frames));
}

static void take_return(struct tree_builder *builder, struct call_node *node, const struct hit *hit)
{
	struct arena *arena = &builder->arena;
	const struct plan_site *site = &builder->plan->sites.items[hit->site];

	node->hit = *hit;
	node->hit.comm = arena_copy(arena, hit->comm, COMM_SIZE);
	if (hit->part == PART_UNFINISHED)
		return;

	struct datum *data = arena_copy(arena, hit->data, site->captures.count * sizeof(*data));

	for (size_t i = 0; i < site->captures.count; i++) {
		if (data[i].length)
			data[i].bytes = arena_copy(arena, data[i].bytes, data[i].length);
	}
	node->hit.data = data;
	keep_stack(arena, &node->hit.kernel_stack);
	keep_stack(arena, &node->hit.user_stack);
	node->has_returned = true;
	node->has_latency = read_word(hit, site_value(site, CALL_LATENCY), &node->latency_ns);
	read_result(site_value(site, CALL_RESULT), node);
}

static void adopt(struct call_node *parent, struct call_node *child)
{
	*(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
	parent->last_child = child;
	child->parent = parent;
	child->next = NULL;
}

static struct call_node *innermost(struct tree_builder *builder)
{
	return builder->open.count ? builder->open.items[builder->open.count - 1] : &builder->top;
}

/*
 * Whether an open call is over, as one that begins in `frame` proves. In the kernel two hooks on
 * one frame differ, and a tail call has its caller's. In a program, code that it calls may be
 * either.
 */
static bool is_over(const struct tree_builder *builder, const struct call_node *open,
		    const struct hit *entry)
{
	const struct plan *plan = builder->plan;
	const uint64_t same_stack = 1 << 16;

	if (!site_is_user(plan, &plan->sites.items[entry->site]))
		return open->hit.site == entry->site && open->hit.frame == entry->frame;
	return !site_is_user(plan, site_of(builder, open)) ||
	       entry->frame - open->hit.frame - 1 < same_stack;
}

static void add_entry(struct tree_builder *builder, const struct hit *hit)
{
	struct call_node *node = arena_new(&builder->arena, struct call_node, .hit = *hit);

	while (builder->open.count && is_over(builder, innermost(builder), hit))
		builder->open.count--;
	adopt(innermost(builder), node);
	vector_push(&builder->arena, &builder->open, node);
}

/* What seemed to be the tail call of a call that never returns has come after it was unwound. */
static void lift_later_calls(struct call_node *unwound)
{
	struct call_node **link = &unwound->first_child, *last = NULL;

	for (; *link && (*link)->hit.frame != unwound->hit.frame; link = &(*link)->next)
		last = *link;
	for (struct call_node *later = *link, *next; later; later = next) {
		next = later->next;
		adopt(unwound->parent, later);
	}
	*link = NULL;
	unwound->last_child = last;
}

static void close_down_to(struct tree_builder *builder, size_t count)
{
	while (builder->open.count > count) {
		struct call_node *node = builder->open.items[--builder->open.count];

		if (!node->has_returned && site_is_user(builder->plan, site_of(builder, node)))
			lift_later_calls(node);
	}
}

static void add_return(struct tree_builder *builder, const struct hit *hit)
{
	for (size_t i = builder->open.count; i-- > 0;) {
		struct call_node *node = builder->open.items[i];

		if (node->hit.site != hit->site || node->hit.frame != hit->frame)
			continue;
		take_return(builder, node, hit);
		/* A tail call may be seen to return just after its caller. */
		if (i + 1 < builder->open.count &&
		    builder->open.items[i + 1]->hit.frame == hit->frame)
			return;
		close_down_to(builder, i);
		while (innermost(builder)->has_returned)
			builder->open.count--;
		return;
	}
}

/* With no entries, a call is the parent of those that ended after it began. */
static void add_by_time(struct tree_builder *builder, const struct hit *hit)
{
	struct call_node *node = arena_alloc(&builder->arena, 1, sizeof(*node));
	size_t first = builder->open.count;

	take_return(builder, node, hit);
	while (first &&
	       builder->open.items[first - 1]->hit.time_ns > hit->time_ns - node->latency_ns)
		first--;
	for (size_t i = first; i < builder->open.count; i++)
		adopt(node, builder->open.items[i]);
	builder->open.count = first;
	vector_push(&builder->arena, &builder->open, node);
}

struct call_node *tree_builder_add(struct tree_builder *builder, const struct hit *hit)
{
	const bool has_entries = builder->plan->view == CALLS_TREE;

	if (hit->part == PART_ENTRY && has_entries)
		add_entry(builder, hit);
	if (hit->part == PART_EVENT)
		(has_entries ? add_return : add_by_time)(builder, hit);
	if (hit->part != PART_END && hit->part != PART_UNFINISHED)
		return NULL;
	for (size_t i = 0; !has_entries && i < builder->open.count; i++)
		adopt(&builder->top, builder->open.items[i]);
	if (has_entries && hit->part == PART_END && !hit->overflow)
		close_down_to(builder, 0);
	take_return(builder, &builder->top, hit);
	return &builder->top;
}

void tree_builder_reset(struct tree_builder *builder)
{
	arena_deinit(&builder->arena);
	*builder = (struct tree_builder){.plan = builder->plan};
}
