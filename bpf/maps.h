/* The maps and global data of a tracing program. src/attach/maps.c makes them. */
#pragma once

#include "abi.h"
#include "arch.h"

#include <bpf/bpf_helpers.h>

#define INLINE static inline __attribute__((always_inline))
/* Verified once, by itself, however many states reach it. It can take only numbers. */
#define SEPARATE __attribute__((noinline))
/* Generated code calls it, so the compiler must keep it as it is declared. */
#define RUNTIME static __attribute__((used, noinline))
/* The code on the other side of such a test is pruned, so it may be what the kernel refuses. */
#define LACKS(extension) settings.lacks[EXTENSION_##extension]
#define OFFSET(field) settings.offsets.of[LAYOUT_##field]
#define KNOWS(group) settings.offsets.knows[OFFSETS_FOR_##group]
/* Makes the compiler use the very register whose bounds the verifier has seen checked. */
#define PIN(variable) asm volatile("" : "+r"(variable))
#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)
#define READ_ONCE(place) (*(volatile typeof(place) *)&(place))
/* A product with it has well mixed high bits: 2^64 divided by the golden ratio. */
#define MIXER 0x9e3779b97f4a7c15ULL
#define COUNT(counter) ((void)__sync_fetch_and_add(&(counter), 1))

#define MAP(name, kind, key_bytes, value_bytes)                                                    \
	struct {                                                                                   \
		__uint(type, kind);                                                                \
		__uint(key_size, key_bytes);                                                       \
		__uint(value_size, value_bytes);                                                   \
		__uint(max_entries, 1);                                                            \
	} name SEC(".maps")

const volatile struct settings settings;
/* In a session, the copy of the program that runs at the entry is made to read these instead. */
const volatile struct settings entry_settings;
struct control control;

/* Each load has its own. */
MAP(patterns, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct pattern));

/* All loads share these. */
MAP(ring, BPF_MAP_TYPE_RINGBUF, 0, 0);
MAP(slots, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct scratch));
MAP(site_counters, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct counters));
MAP(event_limits, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct limits));
MAP(site_nesting, BPF_MAP_TYPE_PERCPU_ARRAY, 4, 1);
MAP(calls, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct open_call));
MAP(entries, BPF_MAP_TYPE_LRU_HASH, sizeof(struct entry_key), sizeof(struct entry_state));
MAP(roots, BPF_MAP_TYPE_HASH, 8, sizeof(struct root_call));
MAP(whole_walks, BPF_MAP_TYPE_ARRAY, 4, 8);
MAP(prefixes, BPF_MAP_TYPE_HASH, sizeof(struct chunk_header), 4);
MAP(counts, BPF_MAP_TYPE_PERCPU_HASH, sizeof(struct chunk_header), 8);
MAP(totals, BPF_MAP_TYPE_PERCPU_HASH, sizeof(struct chunk_header), 8);

/*
 * Gives 0 for a number above `most`, which the verifier needs to see though it never happens. In C,
 * the compiler could keep a copy from before the check, of which the verifier knows nothing.
 */
INLINE __u64 bounded(__u64 number, __u64 most)
{
	asm volatile("if %0 <= %1 goto +1; %0 = 0" : "+r"(number) : "r"(most));
	return number;
}

INLINE void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/*
 * `site_counters` has one value, which holds all rows. src/codegen/splice.c turns the map's address
 * into that value's, which saves a lookup.
 */
INLINE struct counters *counters_of(__u64 cpu, __u64 site)
{
	struct counters *rows = (void *)&site_counters;

	PIN(rows);
	PIN(site);
	if (site >= settings.site_count)
		site = 0;
	return rows + site + (cpu & settings.row_mask) * settings.site_count;
}

INLINE __u32 site_of(__u64 cookie)
{
	return (__u16)cookie;
}

INLINE __u32 event_of(__u64 cookie)
{
	return (__u16)(cookie >> COOKIE_EVENT_SHIFT);
}

/* Whether a hit reads the clock before its routine runs. Else it does so only if it passes. */
INLINE bool is_timed_first(void)
{
	return settings.saves_entries || settings.reads_now;
}

/* Where the bytes of the next item go. */
INLINE __u8 *next_bytes(struct scratch *scratch)
{
	return scratch->contents + bounded(scratch->used, settings.contents_room) +
	       sizeof(struct item);
}

/* Completes the item whose bytes are at next_bytes(). `description` is its header, as a number. */
INLINE void add_item(struct scratch *scratch, __u8 *bytes, __u32 description)
{
	*(__u32 *)(bytes - sizeof(struct item)) = description;
	scratch->used += sizeof(struct item) + (description & TEXT_LENGTH);
}

INLINE __u32 describe_item(__u32 length, __u32 status, __u32 detail)
{
	return length | status << 16 | detail << 24;
}

INLINE void wake_tracer(void)
{
	void *record = bpf_ringbuf_reserve(&ring, 8, 0);

	if (record)
		bpf_ringbuf_discard(record, BPF_RB_FORCE_WAKEUP);
}

/* 0 if it cannot be read. */
INLINE __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

INLINE __u32 kernel_u32(__u64 address)
{
	__u32 number;

	bpf_probe_read_kernel(&number, sizeof(number), (const void *)address);
	return number;
}

INLINE __u16 kernel_u16(__u64 address)
{
	__u16 number;

	bpf_probe_read_kernel(&number, sizeof(number), (const void *)address);
	return number;
}
