#include "collect/user_stacks.h"

#include "collect/open_starts.h"

enum {
	SWEEP_INTERVAL = 32768, /* stacks that are sent between two sweeps, at the least */
};

struct sent_stack {
	struct call_stack stack;
	uint64_t time_ns;
	uint32_t sweeps; /* that it has met since a start last named it */
};

void user_stacks_deinit(struct user_stacks *stacks)
{
	arena_deinit(&stacks->arena);
}

static void unwind(const struct user_stacks *stacks, struct hit *hit)
{
	if (stacks->client.unwind(stacks->client.context, hit))
		__atomic_store_n(&stacks->statistics->maps
					  ->whole_walks[hit->walk_digest >> (64 - ABI_WALK_BITS)],
				 hit->walk_digest, __ATOMIC_RELAXED);
}

static struct sent_stack *find_sent(const struct user_stacks *stacks, uint64_t number)
{
	return number ? table_get(&stacks->sent, &number, sizeof(number)) : NULL;
}

static void keep(struct user_stacks *stacks, uint64_t number, struct sent_stack sent)
{
	struct arena *arena = &stacks->arena;
	const size_t size = sent.stack.count * sizeof(*sent.stack.frames);
	void **frames = table_slot(arena, &stacks->distinct, sent.stack.frames, size);

	if (!*frames)
		*frames = arena_copy(arena, sent.stack.frames, size);
	sent.stack.frames = *frames;
	*table_slot(arena, &stacks->sent, &number, sizeof(number)) =
		arena_copy(arena, &sent, sizeof(sent));
}

static void mark_open(void *context, const struct start *start)
{
	const struct user_stacks *stacks = context;
	const struct start_settings *settings = &stacks->statistics->maps->settings.starts;
	struct sent_stack *sent = find_sent(stacks, start_stack_number(settings, start));

	if (sent)
		sent->sweeps = 0;
}

/* A stack outlives its start by one sweep, since the end's key may still be in the ring. */
static void sweep(struct user_stacks *stacks)
{
	open_starts_visit(stacks->statistics->maps, mark_open, stacks);

	CLEANUP_ARENA struct arena old_arena = stacks->arena;
	const struct table old = stacks->sent;

	stacks->arena = (struct arena){0};
	stacks->sent = stacks->distinct = (struct table){0};
	for (size_t i = 0; i < old.capacity; i++) {
		struct sent_stack *sent = old.entries[i].value;

		if (sent && sent->sweeps++ < 2)
			keep(stacks, *(const uint64_t *)old.entries[i].key, *sent);
	}
	stacks->swept_count = stacks->sent.count;
}

static void complete(const struct user_stacks *stacks, struct hit *hit)
{
	const struct sent_stack *sent = find_sent(stacks, hit->stack_number);

	if (!sent) {
		unwind(stacks, hit);
		return;
	}
	hit->user_stack = sent->stack;
	hit->time_ns = hit->time_ns ?: sent->time_ns;
}

bool user_stacks_relay_hit(void *context, const struct hit *hit)
{
	const struct stack_relay *relay = context;
	struct hit whole = *hit;

	complete(relay->stacks, &whole);
	return relay->take_hit(relay->context, &whole);
}

void user_stacks_relay_row(void *context, const struct aggregation_row *row)
{
	const struct stack_relay *relay = context;
	struct aggregation_row whole = *row;

	complete(relay->stacks, &whole.key);
	relay->take_row(relay->context, &whole);
}

static bool take_stack(struct user_stacks *stacks, const void *bytes, size_t size)
{
	struct hit hit;

	if (!record_decode_stack(stacks->decoder, bytes, size, &hit))
		return false;
	if (stacks->sent.count >= SWEEP_INTERVAL + 2 * stacks->swept_count)
		sweep(stacks);
	unwind(stacks, &hit);
	keep(stacks, hit.stack_number, (struct sent_stack){hit.user_stack, hit.time_ns, 1});
	return true;
}

/* As the kernel's totals would have it: a row with the sums, and one for each bucket. */
static void add_rows(const struct user_stacks *stacks, const struct hit *key,
		     const struct cell *measured)
{
	const struct plan *plan = stacks->statistics->plan;
	const struct plan_site *site = &plan->sites.items[key->site];
	struct total totals[PLAN_MAX_MEASURES] = {0};

	for (uint32_t i = 0; i < plan_measure_count(plan); i++) {
		const enum measure_kind kind = plan->aggregation->measures.items[i].kind;
		const bool is_read = measured[i].status == STATUS_OK;
		const wide_number number = !is_read ? 0
					   : site->action.signs >> i & 1
						   ? (wide_number)(int64_t)measured[i].value
						   : measured[i].value;

		totals[i] = (struct total){is_read, !is_read, number, number, number};
		if (kind != MEASURE_SUM)
			stacks->client.add_row(
				stacks->client.context,
				&(struct aggregation_row){
					.key = *key,
					.measure = i,
					.bucket = is_read ? bucket_of(kind, number) : UNREAD_BUCKET,
					.in_bucket = 1});
	}
	stacks->client.add_row(
		stacks->client.context,
		&(struct aggregation_row){.key = *key, .count = 1, .totals = totals});
	stacks->statistics->events[site->event].recorded++;
}

static bool take_key(struct user_stacks *stacks, const struct record_header *header, size_t size)
{
	struct key_trailer trailer;
	struct hit key;

	if (size < sizeof(*header) + sizeof(trailer))
		return false;
	size -= sizeof(*header) + sizeof(trailer);
	memcpy(&trailer, (const uint8_t *)(header + 1) + size, sizeof(trailer));
	if (!record_decode_key(stacks->decoder, header->site & ~(uint32_t)RECORD_IS_KEY, header + 1,
			       size, &key))
		return false;
	key.stack_number = trailer.stack_number;
	complete(stacks, &key);
	add_rows(stacks, &key, trailer.measured);
	if (find_sent(stacks, key.stack_number))
		*table_slot(&stacks->arena, &stacks->sent, &key.stack_number,
			    sizeof(key.stack_number)) = NULL;
	return true;
}

bool user_stacks_take_aside(struct user_stacks *stacks, const void *bytes, size_t size)
{
	const struct record_header *header = bytes;

	return header->site & RECORD_IS_STACK ? take_stack(stacks, bytes, size)
					      : take_key(stacks, header, size);
}
