#include "attach/maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"
#include "kernel/extensions.h"
#include "kernel/loading.h"

enum {
	/* For programs that are preempted, or asleep in a page fault. */
	SPARE_KERNEL_SLOTS = 8,
	SPARE_USER_SLOTS = 64,
	/* Each CPU keeps this many of an LRU map's free entries to itself. */
	LRU_CPU_RESERVE = 128,
	SHORT_CHUNK = 56,
	MAX_COUNTERS_SIZE = 64 << 20, /* beyond which CPUs share rows */
	STACK_ITEM_SIZE = sizeof(struct item) + sizeof(uint64_t) * (ABI_STACK_FRAMES + 1),
	MAX_TOTALS_SIZE = 128 << 20, /* beyond which there are fewer keys */
	FINE_BUCKETS_FACTOR = 4,
	MOST_START_PLACES = 4096,
	START_PLACES_SIZE = 2 << 20,
	/* The memory that is taken beforehand, for each of --max-starts. */
	READY_BYTES = 32,
	READY_BYTES_AT_ALLOCATOR = 512,
	HASH_ELEMENT_SIZE = 64, /* what the kernel adds to an entry */
	SMALLEST_CHUNK_SHIFT = 12,
	FEWEST_CHUNKS = 64,
	LARGEST_HOLD_POOL = 256 << 20, /* as far as the verifier lets a pointer move */
	HOLD_SHARE = 4,                /* one call can take a quarter of the pool */
	SLOT_WAIT_SECONDS = 2,
	SLOT_POLL_MICROSECONDS = 200,
};

struct shape {
	enum bpf_map_type type;
	size_t key_size, value_size, entries;
	uint32_t flags;
};

static const char *const map_names[SHARED_MAPS] = {
	[MAP_CONTROL] = ".bss",
	[MAP_RING] = "ring",
	[MAP_SLOTS] = "slots",
	[MAP_COUNTERS] = "site_counters",
	[MAP_LIMITS] = "event_limits",
	[MAP_NESTING] = "site_nesting",
	[MAP_CALLS] = "calls",
	[MAP_ENTRIES] = "entries",
	[MAP_PREFIXES] = "prefixes",
	[MAP_COUNTS] = "counts",
	[MAP_ROOTS] = "roots",
	[MAP_HOLDS] = "holds",
	[MAP_IDS] = "ids",
	[MAP_TASKS] = "tasks",
	[MAP_CGROUPS] = "cgroups",
	[MAP_TOTALS] = "totals",
	[MAP_WHOLE_WALKS] = "whole_walks",
	[MAP_START_PLACES] = "start_places",
	[MAP_STARTS] = "starts",
	[MAP_MORE_STARTS] = "more_starts",
};

void maps_init(struct maps *maps)
{
	*maps = (struct maps){0};
	for (size_t i = 0; i < SHARED_MAPS; i++)
		maps->fds[i] = -1;
}

static size_t counters_size(const struct settings *settings)
{
	return sizeof(struct counters) * settings->site_count * (settings->row_mask + 1);
}

static size_t start_places_size(const struct start_settings *settings)
{
	return start_place_size(settings) * (settings->place_mask + 1);
}

static size_t slot_stride(const struct maps *maps)
{
	return ROUND_UP(maps->slot_size, sizeof(uint64_t));
}

static size_t slots_size(const struct maps *maps)
{
	return slot_stride(maps) * maps->settings.slot_count;
}

void maps_deinit(struct maps *maps)
{
	if (maps->slots)
		munmap((void *)maps->slots, slots_size(maps));
	if (maps->whole_walks)
		munmap(maps->whole_walks, sizeof(uint64_t) << ABI_WALK_BITS);
	if (maps->holds)
		munmap(maps->holds, hold_pool_size(&maps->settings.roots));
	if (maps->start_places)
		munmap((void *)maps->start_places, start_places_size(&maps->settings.starts));
	if (maps->counters)
		munmap(maps->counters, counters_size(&maps->settings));
	if (maps->control)
		munmap(maps->control, sizeof(*maps->control));
	for (size_t i = 0; i < SHARED_MAPS; i++)
		cleanup_close(&maps->fds[i]);
}

static void size_records(struct settings *settings, const struct code_needs *needs)
{
	size_t stacks = (size_t)settings->kernel_stack + settings->user_stack;
	size_t copy = settings->stack_copy
			      ? sizeof(struct item) + sizeof(struct stack_copy) +
					settings->stack_copy + sizeof(struct stack_trailer)
			      : 0;
	size_t longest = needs->contents_size + stacks * STACK_ITEM_SIZE + copy;

	settings->text_room = needs->contents_size > RECORD_TEXT_LIMIT ? RECORD_TEXT_LIMIT : 0;
	settings->contents_room = (uint32_t)SMALLER(
		longest, RECORD_TEXT_LIMIT + needs->fixed_size + stacks * STACK_ITEM_SIZE + copy);
	if (settings->roots.is_on)
		settings->contents_room += sizeof(struct root_end);
	settings->item_room = (uint32_t)LARGER(needs->item_room,
					       stacks ? stacks * STACK_ITEM_SIZE : ABI_MAX_CHUNK);
	if (copy)
		settings->item_room = (uint32_t)LARGER(settings->item_room, copy + ABI_STACK_PAGE);
	settings->chunk_size = (uint32_t)SMALLER(longest, stacks ? ABI_MAX_CHUNK : SHORT_CHUNK);
	settings->has_prefixes = settings->aggregates && longest > settings->chunk_size;
}

static bool fits_in_value(size_t size)
{
	return size <= SMALL_VALUE_SIZE || has_extension(NULL, EXTENSION_LARGE_VALUES);
}

static uint32_t row_count(size_t cpu_count, size_t site_count)
{
	uint32_t rows = 1;

	while (rows < cpu_count &&
	       2 * site_count * rows * sizeof(struct counters) <= MAX_COUNTERS_SIZE &&
	       fits_in_value(2 * site_count * rows * sizeof(struct counters)))
		rows *= 2;
	return rows;
}

static void choose_totals(struct maps *maps, const struct plan *plan)
{
	static const __u8 needs[MEASURE_KINDS] = {[MEASURE_SUM] = ABI_HAS_SUM,
						  [MEASURE_STATS] = ABI_HAS_SUM | ABI_HAS_BUCKETS,
						  [MEASURE_HISTOGRAM] = ABI_HAS_BUCKETS};
	const struct plan_aggregation *aggregation = plan->aggregation;
	struct settings *settings = &maps->settings;
	size_t counts = aggregation->measures.count ? 0 : MAX_AGGREGATION_KEYS;

	settings->aggregates = true;
	settings->by_comm = aggregation->by_comm;
	settings->by_pid = aggregation->by_pid;
	settings->by_caller = aggregation->by_caller;
	for (size_t i = 0; i < aggregation->measures.count; i++) {
		const enum measure_kind kind = aggregation->measures.items[i].kind;

		settings->measures[i] = needs[kind];
		settings->has_sums |= kind != MEASURE_HISTOGRAM;
		if (kind != MEASURE_SUM)
			counts += (size_t)MAX_AGGREGATION_KEYS *
				  (kind == MEASURE_STATS ? FINE_BUCKETS_FACTOR : 1);
	}
	maps->room[FULL_COUNTS] =
		SMALLER(counts, (size_t)MAX_AGGREGATION_KEYS * FINE_BUCKETS_FACTOR);
	if (settings->has_sums)
		maps->room[FULL_TOTALS] =
			SMALLER(MAX_AGGREGATION_KEYS,
				MAX_TOTALS_SIZE / running_totals_size(plan) / maps->cpu_count);
}

/* A table that grew would there trace its own allocations, and each would make it grow again. */
static bool starts_in_allocator(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		if (site_is_start(site) && !site_is_user(plan, site) &&
		    fnmatch("@(kmem:*|*alloc*|*slab*|*memcg*)", site->place.symbol, FNM_EXTMATCH) ==
			    0)
			return true;
	}
	return false;
}

/* It makes each scratch slot larger. Gives the entries of the hash map whose memory is ready. */
static size_t choose_starts(struct maps *maps, const struct code_source *source, uint64_t most,
			    const struct code_needs *needs)
{
	const struct plan *plan = source->plan;
	const struct plan_aggregation *aggregation = plan->aggregation;
	struct start_settings *starts = &maps->settings.starts;
	const size_t stacks = (size_t)plan->has_kernel_stack + plan->has_user_stack;
	size_t places = MOST_START_PLACES;

	starts->key_words = (__u8)source->key_words;
	starts->kept_count = (__u8)source->kept_count;
	starts->lists_unmatched = plan->lists_unmatched;
	starts->keeps_caller = aggregation && aggregation->by_caller;
	starts->keeps_task = plan->lists_unmatched ||
			     (aggregation && (aggregation->by_comm || aggregation->by_pid ||
					      aggregation->by_caller || stacks));
	starts->room = (__u32)SMALLER(needs->kept_size +
					      (starts->keeps_task ? stacks * STACK_ITEM_SIZE : 0),
				      maps->settings.contents_room);
	starts->size = (__u32)(sizeof(struct start) + starts->kept_count * sizeof(struct cell) +
			       ROUND_UP(starts->room, sizeof(uint64_t)));
	if (maps->settings.stack_copy) {
		starts->stack_number_at = starts->size;
		starts->size += sizeof(uint64_t);
	}
	while (places > 1 &&
	       (places * start_place_size(starts) > START_PLACES_SIZE || 16 * places > most))
		places /= 2;
	starts->place_mask = (__u32)places - 1;
	starts->spare_at = (__u32)slot_stride(maps);
	maps->slot_size = starts->spare_at + 2 * (size_t)starts->size;
	/* With no allocator for BPF, the kernel warns of a table that grows, and can deadlock in
	 * it. */
	starts->can_grow = !maps->settings.lacks[EXTENSION_ALLOCATOR] && !starts_in_allocator(plan);

	const size_t bytes = LARGER(most, TRACE_DEFAULT_STARTS) *
			     (starts->can_grow ? READY_BYTES : READY_BYTES_AT_ALLOCATOR);
	const size_t ready = SMALLER(
		most - places, LARGER(bytes / (start_place_size(starts) + HASH_ELEMENT_SIZE), 1));

	starts->can_grow &= places + ready < most;
	maps->room[FULL_STARTS] = starts->can_grow ? most : places + ready;
	return ready;
}

static void choose_roots(struct root_settings *roots, const struct plan *plan)
{
	const struct plan_site *root = plan->sites.items;

	roots->is_on = true;
	roots->in_go = root->is_go;
	roots->holds = plan->holds_events;
	roots->follows_calls = view_follows_calls(plan->view);
	roots->reports =
		roots->holds || roots->follows_calls || (root->is_shown && !plan->aggregation);
	roots->marks_callees = plan->view == CALLS_TREE;
	roots->shows_unfinished = (plan->view == CALLS_TREE || plan->view == CALLS_STEP) &&
				  !plan_has_root_condition(plan);
}

/* A chunk has room for any record. */
static void size_holds(struct settings *settings, uint64_t buffer_size)
{
	struct root_settings *roots = &settings->roots;

	roots->chunk_shift = SMALLEST_CHUNK_SHIFT;
	while (1U << roots->chunk_shift < sizeof(struct hold_chunk) + sizeof(struct held) +
						  sizeof(struct record_header) +
						  settings->contents_room + sizeof(uint64_t))
		roots->chunk_shift++;

	size_t chunks = LARGER(SMALLER(2 * buffer_size, LARGEST_HOLD_POOL) >> roots->chunk_shift,
			       FEWEST_CHUNKS);

	if (!fits_in_value(2 * chunks << roots->chunk_shift))
		chunks = SMALL_VALUE_SIZE / 2 >> roots->chunk_shift;
	roots->chunk_mask = (__u32)chunks - 1;
	roots->most_chunks = (__u32)chunks / HOLD_SHARE;
}

static void choose_settings(struct maps *maps, const struct plan *plan,
			    const struct trace_options *options, const struct code_needs *needs)
{
	struct settings *settings = &maps->settings;
	size_t spare_slots = plan_has_uprobes(plan) ? SPARE_USER_SLOTS : SPARE_KERNEL_SLOTS;

	settings->kernel_stack = plan->has_kernel_stack;
	settings->user_stack = plan->has_user_stack;
	settings->stack_copy = options->stack_size;
	settings->reads_now = needs_task_field(needs, TASK_NOW);
	settings->measures_time = options->max_overhead > 0;
	if (plan_adds_up_in_kernel(plan))
		choose_totals(maps, plan);
	settings->cpu_count = (uint32_t)maps->cpu_count;
	settings->site_count = (uint32_t)plan_site_room(plan);
	settings->row_mask = row_count(maps->cpu_count, plan_site_room(plan)) - 1;
	settings->slot_count = (uint32_t)(maps->cpu_count * ABI_CPU_SLOTS + spare_slots);
	settings->entry_size = (uint32_t)(offsetof(struct entry_state, values) +
					  needs->entry_values * sizeof(struct cell));
	/* A later build of a program may need to save entries, though this one does not. */
	if (needs->has_user_sites)
		settings->entry_room =
			needs->saves_entries ? MAX_OPEN_USER_CALLS : 1 << ABI_CALL_BITS;
	else
		settings->entry_room = needs->saves_entries ? MAX_OPEN_CALLS : 0;
	settings->ring_size =
		(plan_adds_up_in_kernel(plan) || plan->lists_unmatched) && !settings->stack_copy
			? (uint64_t)getpagesize()
			: options->buffer_size;
	settings->rate = SMALLER(options->rate, INT32_MAX);
	settings->sample = options->sample;
	settings->max_events = plan->holds_events ? 0 : options->max_events;
	if (plan->view)
		choose_roots(&settings->roots, plan);
	size_records(settings, needs);
	if (plan->holds_events)
		size_holds(settings, options->buffer_size);
	maps->slot_size = sizeof(struct scratch) + settings->contents_room + sizeof(struct item) +
			  settings->item_room;
	/* The verifier must find room for a page's copy wherever in an item it starts. */
	if (settings->offsets.knows[OFFSETS_FOR_PAGE_CACHE])
		maps->slot_size += (size_t)getpagesize();
	if (settings->has_sums && !maps->room[FULL_COUNTS] &&
	    !settings->measures[ABI_QUICK_MEASURES] && !settings->has_prefixes &&
	    settings->chunk_size <= ABI_QUICK_WORDS * sizeof(uint64_t)) {
		settings->quick_at = (__u32)slot_stride(maps);
		maps->slot_size =
			settings->quick_at + (2 * sizeof(struct quick_totals) << ABI_QUICK_BITS);
	}
}

static struct error *create_map(struct maps *maps, enum shared_map map, const struct shape *shape)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = shape->flags);
	int fd = bpf_map_create(shape->type, map_names[map], (uint32_t)shape->key_size,
				(uint32_t)shape->value_size, (uint32_t)LARGER(shape->entries, 1),
				&options);

	if (fd >= 0) {
		maps->fds[map] = fd;
		return NULL;
	}

	struct error *error =
		error_system(-fd, "the kernel cannot make the BPF map '%s'", map_names[map]);

	if (fd == -EPERM && loading_is_limited())
		error_hint(error, LOCKED_MEMORY_CAUSE "; " LOCKED_MEMORY_REMEDY);
	if (fd == -ENOMEM)
		error_hint(error, "it needs less memory with a smaller %s",
			   map == MAP_RING || map == MAP_HOLDS           ? "--buffer"
			   : map == MAP_STARTS || map == MAP_MORE_STARTS ? "--max-starts"
									 : "--string-max");
	return error;
}

/* `what` names the map's contents in an error. */
static struct error *map_memory(const struct maps *maps, enum shared_map map, size_t size,
				const char *what, void *pointer)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, maps->fds[map], 0);

	if (memory == MAP_FAILED)
		return error_system(errno, "cannot map %s", what);
	memcpy(pointer, &memory, sizeof(memory));
	return NULL;
}

struct error *maps_create(struct maps *maps, const struct code_source *source,
			  const struct trace_options *options, const struct code_needs *needs)
{
	const struct plan *plan = source->plan;
	const struct start_settings *starts = &maps->settings.starts;
	const struct settings *settings = &maps->settings;
	const struct trace_scope *scope = &options->scope;
	int cpu_count = libbpf_num_possible_cpus();

	if (cpu_count <= 0)
		return error_hint(error_system(-cpu_count, "cannot count this machine's CPUs"),
				  "is /sys mounted?");
	maps->cpu_count = (size_t)cpu_count;
	choose_settings(maps, plan, options, needs);

	const size_t ready_starts =
		source->key_words ? choose_starts(maps, source, options->max_starts, needs) : 0;
	const size_t start_key = (1 + source->key_words) * sizeof(uint64_t);

	maps->room[FULL_PREFIXES] = settings->has_prefixes ? 2 * MAX_AGGREGATION_KEYS : 0;

	size_t chunk_key = sizeof(struct chunk_header) + settings->chunk_size;
	const struct shape shapes[SHARED_MAPS] = {
		[MAP_CONTROL] = {BPF_MAP_TYPE_ARRAY, 4, sizeof(struct control), 1, BPF_F_MMAPABLE},
		[MAP_RING] = {BPF_MAP_TYPE_RINGBUF, 0, 0, settings->ring_size, 0},
		[MAP_SLOTS] = {BPF_MAP_TYPE_ARRAY, 4, maps->slot_size, settings->slot_count,
			       BPF_F_MMAPABLE},
		[MAP_COUNTERS] = {BPF_MAP_TYPE_ARRAY, 4, counters_size(settings), 1,
				  BPF_F_MMAPABLE},
		[MAP_LIMITS] = {BPF_MAP_TYPE_ARRAY, 4, sizeof(struct limits), plan->events.count,
				0},
		[MAP_NESTING] = {BPF_MAP_TYPE_PERCPU_ARRAY, 4, 1,
				 settings->lacks[EXTENSION_TRACEPOINT_GUARD] ? settings->site_count
									     : 0,
				 0},
		[MAP_CALLS] = {BPF_MAP_TYPE_ARRAY, 4,
			       offsetof(struct open_call, state) + settings->entry_size,
			       settings->entry_room ? 1 << ABI_CALL_BITS : 0, 0},
		[MAP_ENTRIES] = {BPF_MAP_TYPE_LRU_HASH, sizeof(struct entry_key),
				 settings->entry_size,
				 settings->entry_room
					 ? settings->entry_room + LRU_CPU_RESERVE * maps->cpu_count
					 : 0,
				 0},
		[MAP_PREFIXES] = {BPF_MAP_TYPE_HASH, chunk_key, sizeof(uint32_t),
				  maps->room[FULL_PREFIXES], 0},
		[MAP_COUNTS] = {BPF_MAP_TYPE_PERCPU_HASH, chunk_key, sizeof(uint64_t),
				maps->room[FULL_COUNTS], 0},
		[MAP_TOTALS] = {BPF_MAP_TYPE_PERCPU_HASH, chunk_key, running_totals_size(plan),
				maps->room[FULL_TOTALS], 0},
		[MAP_START_PLACES] = {BPF_MAP_TYPE_ARRAY, 4, start_place_size(starts),
				      starts->place_mask + 1, BPF_F_MMAPABLE},
		[MAP_STARTS] = {BPF_MAP_TYPE_HASH, start_key, LARGER(starts->size, 1), ready_starts,
				0},
		[MAP_MORE_STARTS] = {BPF_MAP_TYPE_HASH, start_key, LARGER(starts->size, 1),
				     starts->can_grow ? options->max_starts - starts->place_mask -
								1 - ready_starts
						      : 0,
				     starts->can_grow ? BPF_F_NO_PREALLOC : 0},
		[MAP_ROOTS] = {BPF_MAP_TYPE_HASH, sizeof(uint64_t), sizeof(struct root_call),
			       plan->view ? MAX_OPEN_ROOTS : 0, 0},
		/* The verifier must find room for a whole record wherever in the last chunk it
		   starts. */
		[MAP_HOLDS] = {BPF_MAP_TYPE_ARRAY, 4,
			       hold_pool_size(&settings->roots) +
				       (2U << settings->roots.chunk_shift) + sizeof(struct held),
			       1, BPF_F_MMAPABLE},
		[MAP_WHOLE_WALKS] = {BPF_MAP_TYPE_ARRAY, 4, sizeof(uint64_t),
				     settings->stack_copy ? 1 << ABI_WALK_BITS : 0, BPF_F_MMAPABLE},
		[MAP_IDS] = {BPF_MAP_TYPE_HASH, 8, 1, scope->pid_count + scope->tid_count, 0},
		[MAP_CGROUPS] = {settings->lacks[EXTENSION_ANCESTOR_CGROUP]
					 ? BPF_MAP_TYPE_CGROUP_ARRAY
					 : BPF_MAP_TYPE_ARRAY,
				 4, 4, 1, 0},
		[MAP_TASKS] = {BPF_MAP_TYPE_HASH, 8, 1,
			       settings->scope.follows ? MAX_FOLLOWED_TASKS : 0, 0},
	};

	for (enum shared_map map = 0; map < SHARED_MAPS; map++)
		TRY(create_map(maps, map, &shapes[map]));

	TRY(map_memory(maps, MAP_CONTROL, sizeof(*maps->control), "the programs' shared state",
		       &maps->control));
	maps->control->round = 1;
	TRY(map_memory(maps, MAP_COUNTERS, counters_size(settings), "the programs' counters",
		       &maps->counters));
	TRY(map_memory(maps, MAP_SLOTS, slots_size(maps), "the programs' slots", &maps->slots));
	if (plan->holds_events)
		TRY(map_memory(maps, MAP_HOLDS, hold_pool_size(&settings->roots),
			       "the events that are held", &maps->holds));
	if (settings->stack_copy)
		TRY(map_memory(maps, MAP_WHOLE_WALKS, sizeof(uint64_t) << ABI_WALK_BITS,
			       "the known stacks", &maps->whole_walks));
	if (source->key_words)
		TRY(map_memory(maps, MAP_START_PLACES, start_places_size(starts), "the open starts",
			       &maps->start_places));
	return NULL;
}

struct error *maps_share(const struct maps *maps, struct bpf_object *object)
{
	for (enum shared_map shared = 0; shared < SHARED_MAPS; shared++) {
		struct bpf_map *map = bpf_object__find_map_by_name(object, map_names[shared]);
		int result = map ? bpf_map__reuse_fd(map, maps->fds[shared]) : 0;

		if (result)
			return error_system(-result, "cannot share the BPF map '%s'",
					    map_names[shared]);
	}
	return NULL;
}

int maps_take(const struct maps *maps, enum shared_map map, const void *key, void *value)
{
	if (has_extension(NULL, EXTENSION_LOOKUP_AND_DELETE))
		return bpf_map_lookup_and_delete_elem(maps->fds[map], key, value);
	return bpf_map_lookup_elem(maps->fds[map], key, value)
		       ?: bpf_map_delete_elem(maps->fds[map], key);
}

const void *maps_slot(const struct maps *maps, uint32_t slot)
{
	return maps->slots + slot * slot_stride(maps);
}

/*
 * A hit reads what the tracer may change only while it holds a slot, which it takes with a full
 * barrier. So once a slot has been seen free, its later users all see what was written before.
 */
void maps_wait_for_hits(const struct maps *maps)
{
	uint64_t deadline = clock_now_ns() + SLOT_WAIT_SECONDS * NS_PER_SECOND;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (uint32_t slot = 0; slot < maps->settings.slot_count; slot++) {
		const struct scratch *scratch = maps_slot(maps, slot);

		while (__atomic_load_n(&scratch->is_busy, __ATOMIC_ACQUIRE)) {
			if (clock_now_ns() > deadline) {
				log_verbose("a hit is still in a page fault; not waiting for it");
				return;
			}
			usleep(SLOT_POLL_MICROSECONDS);
		}
	}
}
