#include "trace/record.h"

#include "trace/sum_key.h"

_Static_assert((int)DATUM_OK == STATUS_OK && (int)DATUM_CUT == STATUS_CUT &&
		       (int)DATUM_FAULT == STATUS_FAULT && (int)DATUM_NULL == STATUS_NULL &&
		       (int)DATUM_UNAVAILABLE == STATUS_UNAVAILABLE,
	       "enum status must follow enum datum_status");
_Static_assert((int)COMM_SIZE == ABI_COMM_SIZE && (int)HISTOGRAM_ZERO == ABI_HISTOGRAM_ZERO,
	       "abi.h must follow hit.h");

struct cursor {
	const uint8_t *next;
	size_t left;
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
	    item.status > STATUS_UNAVAILABLE || (item.status > STATUS_CUT && item.length))
		return false;
	*datum =
		(struct datum){.bytes = cursor->next, .length = item.length, .status = item.status};
	*detail = item.detail;
	cursor->next += item.length;
	cursor->left -= item.length;
	return true;
}

static inline bool take_capture(struct cursor *cursor, const struct capture *capture,
				struct datum *datum)
{
	uint8_t detail;

	if (!take_item(cursor, datum, &detail))
		return false;
	datum->is_deleted = detail != 0;
	if (datum->status > DATUM_CUT)
		return true;
	if (capture->kind == CAPTURE_NUMBER)
		return datum->status == DATUM_OK && datum->length == sizeof(uint64_t);
	if (capture->kind != CAPTURE_BYTES)
		return true;
	if (capture->length || datum->status == DATUM_CUT)
		return datum->length <= capture->size;
	return datum->length == capture->size;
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

static bool take_stacks(struct decoder *decoder, struct cursor *cursor, struct hit *hit)
{
	const struct trace_options *options = decoder->options;
	const struct plan_site *site = &decoder->plan->sites.items[hit->site];

	if (!options->kernel_stack && !options->user_stack)
		return true;
	if ((options->kernel_stack &&
	     !take_stack(cursor, decoder->kernel_frames, &hit->kernel_stack)) ||
	    (options->user_stack && !take_stack(cursor, decoder->user_frames, &hit->user_stack)))
		return false;

	struct call_stack *own =
		site_is_user(decoder->plan, site) ? &hit->user_stack : &hit->kernel_stack;

	own->starts_at_return = site->is_return;
	return true;
}

static const struct plan_site *find_site(const struct plan *plan, uint32_t index)
{
	if (index >= plan->sites.count ||
	    plan->sites.items[index].captures.count > PLAN_MAX_CAPTURES)
		return NULL;
	return &plan->sites.items[index];
}

bool record_decode(struct decoder *decoder, const void *bytes, size_t size, struct hit *hit)
{
	struct cursor cursor = {bytes, size};
	struct record_header header;

	if (!take(&cursor, &header, sizeof(header)))
		return false;

	const struct plan_site *site = find_site(decoder->plan, header.site);

	if (!site)
		return false;
	memcpy(decoder->comm, header.comm, COMM_SIZE);
	decoder->comm[COMM_SIZE - 1] = '\0';
	hit->site = header.site;
	hit->cpu = header.cpu;
	hit->pid = header.pid;
	hit->tid = header.tid;
	hit->time_ns = header.time_ns;
	hit->comm = decoder->comm;
	hit->caller = header.caller;
	hit->data = decoder->data;
	hit->kernel_stack = hit->user_stack = (struct call_stack){0};
	for (size_t i = 0; i < site->captures.count; i++) {
		if (!take_capture(&cursor, &site->captures.items[i], &decoder->data[i]))
			return false;
	}
	return take_stacks(decoder, &cursor, hit) && cursor.left == 0;
}

static bool take_bucket(struct cursor *cursor, uint32_t *bucket)
{
	static const struct capture number = {.kind = CAPTURE_NUMBER};
	struct datum datum;
	uint64_t value;

	if (!take_capture(cursor, &number, &datum))
		return false;
	if (datum.status != DATUM_OK)
		return true;
	memcpy(&value, datum.bytes, sizeof(value));
	*bucket = (uint32_t)value;
	return value < HISTOGRAM_BUCKETS;
}

bool record_decode_key(struct decoder *decoder, uint32_t site_index, const void *bytes, size_t size,
		       struct hit *key, uint32_t *bucket)
{
	const struct sum_request *request = decoder->options->sums;
	const struct plan_site *site = find_site(decoder->plan, site_index);
	struct cursor cursor = {bytes, size};
	bool is_kept[PLAN_MAX_CAPTURES];

	*key = (struct hit){.site = site_index, .comm = decoder->comm, .data = decoder->data};
	*bucket = HISTOGRAM_BUCKETS;
	memset(decoder->comm, 0, COMM_SIZE);
	if (!site || (request->by_comm && !take(&cursor, decoder->comm, COMM_SIZE)) ||
	    (request->by_pid && !take(&cursor, &key->pid, sizeof(key->pid))) ||
	    (request->by_caller && !take(&cursor, &key->caller, sizeof(key->caller))))
		return false;
	decoder->comm[COMM_SIZE - 1] = '\0';
	sum_key_captures(site, request, is_kept);
	for (size_t i = 0; i < site->captures.count; i++) {
		decoder->data[i] = (struct datum){.status = DATUM_UNAVAILABLE};
		if (is_kept[i] &&
		    !take_capture(&cursor, &site->captures.items[i], &decoder->data[i]))
			return false;
	}
	return (!request->histogram_value || take_bucket(&cursor, bucket)) &&
	       take_stacks(decoder, &cursor, key);
}
