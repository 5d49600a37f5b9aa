#include "collect/record.h"

_Static_assert((int)DATUM_OK == STATUS_OK && (int)DATUM_CUT == STATUS_CUT &&
		       (int)DATUM_FAULT == STATUS_FAULT && (int)DATUM_NULL == STATUS_NULL &&
		       (int)DATUM_UNAVAILABLE == STATUS_UNAVAILABLE &&
		       (int)DATUM_TAIL_CALL == STATUS_TAIL_CALL,
	       "enum status must follow enum datum_status");
_Static_assert((int)COMM_SIZE == ABI_COMM_SIZE && (int)HISTOGRAM_ZERO == ABI_HISTOGRAM_ZERO &&
		       (int)FINE_BITS == ABI_FINE_BITS && (int)FINE_ZERO == ABI_FINE_ZERO &&
		       (int)UNREAD_BUCKET == ABI_UNREAD_BUCKET &&
		       (int)PLAN_MAX_MEASURES == ABI_MEASURES &&
		       (int)PLAN_MAX_KEY_WORDS == ABI_KEY_WORDS && (int)PLAN_MAX_KEPT == ABI_KEPT,
	       "abi.h must follow plan/");

struct cursor {
	const uint8_t *next;
	size_t left;
};

struct numbers {
	const uint8_t *values, *statuses;
};

static inline bool take(struct cursor *cursor, void *out, size_t size)
{
	if (cursor->left < size)
		return false;
	memcpy(out, cursor->next, size);
	cursor->next += size;
	cursor->left -= size;
	return true;
}

static inline bool take_item(struct cursor *cursor, struct datum *datum, uint8_t *detail)
{
	struct item item;

	if (!take(cursor, &item, sizeof(item)) || item.length > cursor->left ||
	    (item.status > STATUS_CUT && (item.status >= STATUSES || item.length)))
		return false;
	*datum =
		(struct datum){.bytes = cursor->next, .length = item.length, .status = item.status};
	*detail = item.detail;
	cursor->next += item.length;
	cursor->left -= item.length;
	return true;
}

static inline bool take_text(struct cursor *cursor, const struct capture *capture,
			     struct datum *datum)
{
	uint8_t detail;

	if (!take_item(cursor, datum, &detail))
		return false;
	datum->is_deleted = detail != 0;
	if (capture->kind != CAPTURE_BYTES || datum->status > DATUM_CUT)
		return true;
	if (capture->length || datum->status == DATUM_CUT)
		return datum->length <= capture->size;
	return datum->length == capture->size;
}

static inline bool take_number(struct numbers *numbers, struct datum *datum)
{
	uint8_t status = *numbers->statuses++;

	*datum = (struct datum){.bytes = numbers->values, .length = sizeof(uint64_t)};
	numbers->values += sizeof(uint64_t);
	if (__builtin_expect(status == STATUS_OK, true))
		return true;
	*datum = (struct datum){.bytes = datum->bytes, .status = status};
	return status != STATUS_CUT && status < STATUSES;
}

static size_t count_numbers(const struct plan_site *site)
{
	size_t count = 0;

	for (size_t i = 0; i < site->captures.count; i++)
		count += site->captures.items[i].kind == CAPTURE_NUMBER &&
			 site_keeps_capture(site, i);
	return count;
}

/* `kept` says which captures are there; NULL means all. */
static inline __attribute__((always_inline)) bool
take_captures(struct cursor *cursor, const struct plan_site *site, const bool *kept,
	      size_t number_count, struct datum *datum)
{
	if (cursor->left < number_count * (sizeof(uint64_t) + 1))
		return false;

	struct numbers numbers = {cursor->next, cursor->next + number_count * sizeof(uint64_t)};

	cursor->next = numbers.statuses + number_count;
	cursor->left -= number_count * (sizeof(uint64_t) + 1);

	const struct capture *capture = site->captures.items;

	for (size_t left = site->captures.count; left; left--, capture++, datum++) {
		if (kept && !*kept++)
			*datum = (struct datum){.status = DATUM_UNAVAILABLE};
		else if (capture->kind == CAPTURE_NUMBER ? !take_number(&numbers, datum)
							 : !take_text(cursor, capture, datum))
			return false;
	}
	return true;
}

static bool take_stack(struct cursor *cursor, uint64_t *frames, struct call_stack *stack)
{
	struct datum datum;
	uint8_t skip;

	if (!take_item(cursor, &datum, &skip) || datum.length % sizeof(*frames))
		return false;

	uint32_t count = datum.length / sizeof(*frames);

	if (count > ABI_STACK_FRAMES + 1 || skip > count)
		return false;
	memcpy(frames, datum.bytes, datum.length);
	*stack = (struct call_stack){.frames = frames + skip, .status = datum.status};
	/* In code without frame pointers the walk runs on into other data; a 0 is surely that. */
	while (stack->count < count - skip && stack->frames[stack->count])
		stack->count++;
	return true;
}

static void describe_stacks(const struct plan *plan, const struct plan_site *site, struct hit *hit)
{
	struct call_stack *own = site_is_user(plan, site) ? &hit->user_stack : &hit->kernel_stack;

	own->starts_in_tracer = site->kind == SITE_TRACEPOINT;
	own->starts_at_return =
		!site_is_in_code(site) || (site->kind == SITE_RETURN && !site->is_inlined);
	own->starts_frameless = site->kind == SITE_ENTRY || site->is_frameless;
	hit->kernel_stack.starts_at_return |= site->kind == SITE_WATCH;
}

/* Takes the rest, which may be nothing. */
static bool take_stack_copy(struct cursor *cursor, struct hit *hit)
{
	struct datum *copy = &hit->stack_copy;

	*copy = (struct datum){0};
	if (!cursor->left)
		return true;
	if (!take_item(cursor, copy, &(uint8_t){0}) || copy->length < sizeof(struct stack_copy))
		return false;
	memcpy(&hit->walk_digest, copy->bytes, sizeof(hit->walk_digest));
	copy->bytes += offsetof(struct stack_copy, registers);
	copy->length -= offsetof(struct stack_copy, registers);
	return !cursor->left;
}

/* `origin` is the site at which they were taken. */
static bool take_stacks(struct decoder *decoder, struct cursor *cursor, uint32_t origin,
			struct hit *hit)
{
	const struct plan *plan = decoder->plan;

	if ((plan->has_kernel_stack &&
	     !take_stack(cursor, decoder->kernel_frames, &hit->kernel_stack)) ||
	    (plan->has_user_stack && !take_stack(cursor, decoder->user_frames, &hit->user_stack)))
		return false;
	describe_stacks(plan, &plan->sites.items[origin], hit);
	return true;
}

void decoder_add_sites(struct decoder *decoder)
{
	const struct plan *plan = decoder->plan;

	for (; decoder->site_count < plan->sites.count; decoder->site_count++) {
		const struct plan_site *site = &plan->sites.items[decoder->site_count];

		if (site->captures.count > PLAN_MAX_CAPTURES)
			return;
		decoder->sites[decoder->site_count] =
			(struct record_layout){.site = site, .number_count = count_numbers(site)};
	}
}

void decoder_init(struct decoder *decoder, const struct plan *plan)
{
	decoder->plan = plan;
	decoder->site_count = 0;
	decoder->has_pairs = plan_key_words(plan);
	decoder->sites = xcalloc(plan_site_room(plan) + 1, sizeof(*decoder->sites));
	decoder->hit = (struct hit){.comm = decoder->comm, .data = decoder->data};
	decoder_add_sites(decoder);
}

void decoder_deinit(struct decoder *decoder)
{
	free(decoder->sites);
}

static bool has_stacks(const struct plan *plan)
{
	return plan->has_kernel_stack || plan->has_user_stack;
}

/* Takes the cursor by value, so that its caller's can stay in registers. */
static __attribute__((noinline)) bool ends_with_stacks(struct decoder *decoder,
						       struct cursor cursor)
{
	decoder->hit.kernel_stack = decoder->hit.user_stack = (struct call_stack){0};
	return take_stacks(decoder, &cursor, decoder->hit.site, &decoder->hit) &&
	       take_stack_copy(&cursor, &decoder->hit);
}

const struct hit *record_decode(struct decoder *decoder, const void *bytes, size_t size)
{
	const struct __attribute__((packed)) {
		struct record_header is;
	} *header = bytes;
	struct hit *hit = &decoder->hit;

	if (size < sizeof(*header))
		return NULL;

	const uint32_t index = header->is.site & ~(uint32_t)RECORD_AT_JUMP;
	struct cursor cursor = {(const uint8_t *)(header + 1), size - sizeof(*header)};

	if (index >= decoder->site_count)
		return NULL;

	const struct record_layout *layout = &decoder->sites[index];

	hit->site = index;
	hit->is_at_jump = index != header->is.site;
	hit->cpu = header->is.cpu;
	hit->tid = header->is.tid;
	hit->pid = header->is.pid;
	hit->time_ns = header->is.time_ns;
	hit->caller = header->is.caller;
	hit->has_raced = layout->watched && hit->time_ns >= layout->watched->raced_from_ns &&
			 hit->time_ns <= layout->watched->raced_until_ns;
	memcpy(decoder->comm, header->is.comm, COMM_SIZE);
	decoder->comm[COMM_SIZE - 1] = '\0';
	if (layout->site->action.kind != HIT_EMIT ||
	    !take_captures(&cursor, layout->site, NULL, layout->number_count, decoder->data))
		return NULL;
	if (has_stacks(decoder->plan) &&
	    (layout->site->role == ROLE_ROOT || !view_follows_calls(decoder->plan->view)))
		return ends_with_stacks(decoder, cursor) ? hit : NULL;
	return cursor.left ? NULL : hit;
}

bool record_decode_key(struct decoder *decoder, uint32_t site_index, const void *bytes, size_t size,
		       struct hit *key)
{
	const struct plan_aggregation *aggregation = decoder->plan->aggregation;
	const struct plan_site *site =
		site_index < decoder->site_count ? decoder->sites[site_index].site : NULL;
	struct cursor cursor = {bytes, size};
	uint32_t origin = site_index;

	*key = (struct hit){.site = site_index, .comm = decoder->comm, .data = decoder->data};
	memset(decoder->comm, 0, COMM_SIZE);
	if (!site || site->action.kind != HIT_AGGREGATE ||
	    (aggregation->by_comm && !take(&cursor, decoder->comm, COMM_SIZE)) ||
	    (aggregation->by_pid && !take(&cursor, &key->pid, sizeof(key->pid))) ||
	    (aggregation->by_caller && !take(&cursor, &key->caller, sizeof(key->caller))) ||
	    (decoder->has_pairs && has_stacks(decoder->plan) &&
	     !take(&cursor, &origin, sizeof(origin))))
		return false;
	decoder->comm[COMM_SIZE - 1] = '\0';
	return origin < decoder->site_count &&
	       take_captures(&cursor, site, site->action.is_in_key,
			     decoder->sites[site_index].number_count, decoder->data) &&
	       (!has_stacks(decoder->plan) || take_stacks(decoder, &cursor, origin, key));
}

bool record_decode_stack(struct decoder *decoder, const void *bytes, size_t size, struct hit *hit)
{
	struct cursor cursor = {bytes, size};
	struct record_header header;
	struct stack_trailer trailer;

	if (!take(&cursor, &header, sizeof(header)) || cursor.left < sizeof(trailer))
		return false;
	cursor.left -= sizeof(trailer);
	memcpy(&trailer, cursor.next + cursor.left, sizeof(trailer));
	*hit = (struct hit){.site = header.site & ~(uint32_t)RECORD_IS_STACK,
			    .pid = header.pid,
			    .time_ns = header.time_ns,
			    .stack_number = trailer.number};
	if (hit->site >= decoder->site_count || trailer.frames_at > cursor.left)
		return false;
	cursor.next += trailer.frames_at;
	cursor.left -= trailer.frames_at;
	if (!take_stack(&cursor, decoder->user_frames, &hit->user_stack))
		return false;
	describe_stacks(decoder->plan, &decoder->plan->sites.items[hit->site], hit);
	return take_stack_copy(&cursor, hit);
}
