/*
 * A page of a file that a program has mapped but not yet touched, as that of a string literal often
 * is. A probe in the kernel cannot wait for a fault. But if the page cache has the page, that is
 * the very one which the fault would map, and it can be read there.
 */
#pragma once

#include "loop.h"
#include "mappings.h"

enum {
	MAX_STRING_PAGES = 10,
	MAPPING_IS_READABLE = 1,
	MAPPINGS_BUSY = 16, /* EBUSY: another thread is changing them */
	XARRAY_SLOTS = 64,
	XARRAY_DEPTH = 6,
	XARRAY_TAG_MASK = 3,
	XARRAY_INTERNAL = 2, /* the tag of a node, or in a small entry that of a sibling slot */
};

struct file_page {
	__u64 address, cache, index;
	__u64 tables; /* the task's, if the mapping has private copies of some pages */
	bool is_mapped;
};

INLINE __u64 map_start(__u64 setting)
{
	return settings.page_cache.is_fixed ? setting : kernel_word(setting);
}

/* Whether the page tables hold nothing for the address: no page, and no copy that is swapped out.
 */
SEPARATE int has_no_entry(__u64 table, __u64 address)
{
	const __u64 top = settings.page_cache.top_shift, bits = settings.page_cache.page_shift - 3;
	__u64 shift = settings.page_cache.is_fixed ? top
		      : top                        ? kernel_u16(top)
						   : settings.page_cache.page_shift + 3 * bits,
	      entry;

	if (settings.page_cache.is_fixed && !settings.page_cache.physical_zero)
		return false;
#pragma nounroll
	for (int i = 0; i < ARCH_TABLE_LEVELS; i++, shift -= bits) {
		const __u64 slot = table + 8 * (address >> shift & ((1 << bits) - 1));

		if (bpf_probe_read_kernel(&entry, sizeof(entry), (const void *)slot))
			return false;
		if (!entry || shift == settings.page_cache.page_shift || !arch_next_table(entry))
			return !entry;
		table = (settings.page_cache.physical_zero
				 ?: kernel_word(settings.page_cache.direct_map)) +
			arch_next_table(entry);
	}
	return false;
}

/* With map_pages, a file system lets cached pages be mapped as they are. */
STEP long locate_in_file(void *task __attribute__((unused)), void *found, struct file_page *page)
{
	const __u64 mapping = (__u64)found, file = kernel_word(mapping + OFFSET(CACHED_FILE));

	page->is_mapped = kernel_word(mapping + OFFSET(CACHED_FLAGS)) & MAPPING_IS_READABLE;
	if (!file || !page->is_mapped ||
	    !kernel_word(kernel_word(mapping + OFFSET(CACHED_OPERATIONS)) +
			 OFFSET(CACHED_MAP_PAGES)) ||
	    (KNOWS(USERFAULTFD) && kernel_word(mapping + OFFSET(MAPPING_USERFAULTFD))))
		return 0;
	if (kernel_word(mapping + OFFSET(CACHED_COPIES)))
		page->tables = kernel_word(kernel_word(mapping + OFFSET(CACHED_MEMORY)) +
					   OFFSET(MEMORY_TABLES));
	page->cache = kernel_word(file + OFFSET(FILE_CACHE));
	page->index = kernel_word(mapping + OFFSET(CACHED_FIRST_PAGE)) +
		      ((page->address - kernel_word(mapping + OFFSET(CACHED_START))) >>
		       settings.page_cache.page_shift);
	return 0;
}

/* False if another thread is changing the mappings. */
INLINE bool locate_page(struct file_page *page)
{
	if (!KNOWS(MAPPING_TREE))
		return bpf_find_vma(bpf_get_current_task_btf(), page->address, locate_in_file, page,
				    0) != -MAPPINGS_BUSY;

	const __u64 memory = current_memory(), stamp = mappings_stamp(memory);
	const __u64 mapping = search_mappings(memory, page->address);

	if (mapping)
		locate_in_file(NULL, (void *)mapping, page);
	if (stamp && mappings_stamp(memory) == stamp)
		return true;
	page->cache = 0;
	return false;
}

INLINE bool is_internal(__u64 entry)
{
	return (entry & XARRAY_TAG_MASK) == XARRAY_INTERNAL;
}

/* The entry of an xarray that covers the index. An index past the array's end gives another's. */
SEPARATE __u64 xarray_entry(__u64 entry, __u64 index)
{
#pragma nounroll
	for (int i = 0; i < XARRAY_DEPTH && is_internal(entry) && entry > PAGE_SIZE; i++) {
		const __u64 node = entry - XARRAY_INTERNAL,
			    slots = node + OFFSET(XARRAY_NODE_SLOTS);
		const __u8 shift = kernel_u16(node + OFFSET(XARRAY_NODE_SHIFT));

		entry = kernel_word(slots + 8 * ((index >> shift) % XARRAY_SLOTS));
		if (is_internal(entry) && entry >> 2 < XARRAY_SLOTS)
			entry = kernel_word(slots + 8 * (entry >> 2));
	}
	return entry;
}

/* Whether the folio holds the file's data, starting at that page. */
INLINE bool is_cached(const struct cached_folio *folio)
{
	return kernel_word(folio->address + OFFSET(FOLIO_CACHE)) == folio->cache &&
	       kernel_word(folio->address + OFFSET(FOLIO_INDEX)) == folio->index &&
	       kernel_word(folio->address) >> settings.page_cache.uptodate_bit & 1;
}

/* Where the kernel has the byte of the task's address, or 0. Fills in `scratch->folio`. */
INLINE __u64 find_in_cache(struct scratch *scratch, struct file_page page)
{
	if (!page.cache || (page.tables && !has_no_entry(page.tables, page.address)) ||
	    page.index << settings.page_cache.page_shift >=
		    kernel_word(kernel_word(page.cache + OFFSET(CACHE_INODE)) + OFFSET(INODE_SIZE)))
		return 0;

	struct cached_folio *folio = &scratch->folio;
	const __u64 head = kernel_word(page.cache + OFFSET(CACHE_PAGES));

	folio->cache = page.cache;
	folio->address = xarray_entry(head, page.index);
	folio->index = kernel_word(folio->address + OFFSET(FOLIO_INDEX));
	/* A root that is a folio is the file's first page alone; a node covers 64 of its children.
	 */
	if (page.index >> (is_internal(head) ? (__u8)kernel_u16(head - XARRAY_INTERNAL +
								OFFSET(XARRAY_NODE_SHIFT)) +
						       6
					     : 0) ||
	    folio->address & XARRAY_TAG_MASK || !is_cached(folio) || folio->index > page.index ||
	    xarray_entry(head, folio->index) != folio->address)
		return 0;

	const __u64 frame = (folio->address - map_start(settings.page_cache.first_page)) /
				    OFFSET(PAGE_STRUCT_SIZE) +
			    page.index - folio->index;

	return map_start(settings.page_cache.direct_map) +
	       (frame << settings.page_cache.page_shift) +
	       (page.address & ((1ULL << settings.page_cache.page_shift) - 1));
}

/* Copies what lies in one page to `done` bytes into the next item. */
INLINE bool copy_from_page(struct scratch *scratch, __u64 done, __u64 size, __u64 address)
{
	__u8 *out = next_bytes(scratch) + bounded(done, settings.item_room);

	if (!bpf_probe_read_user(out, bounded(size, PAGE_SIZE), (const void *)address))
		return true;

	struct file_page page = {.address = address};
	const bool is_busy = !locate_page(&page);

	address = find_in_cache(scratch, page);
	/* The page may be evicted during the copy. */
	if (address &&
	    !bpf_probe_read_kernel(out, bounded(size, PAGE_SIZE), (const void *)address) &&
	    is_cached(&scratch->folio))
		return true;
	if (page.is_mapped || is_busy)
		COUNT(control.cold_texts);
	return false;
}

/*
 * Reads on, to the end of one page. Gives what read_untouched() does, or 0 if there is more to
 * read. With the loop in here, the verifier of Linux 7.3 would run out of steps.
 */
SEPARATE int read_next_page(__u32 slot, __u64 size, __u64 address, __u64 is_string)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return -1;

	const __u64 start = scratch->copied;
	const __u64 rest = PAGE_SIZE - (address + start) % PAGE_SIZE;

	scratch->copied = size - start < rest ? size : start + rest;
	if (!copy_from_page(scratch, start, scratch->copied - start, address + start))
		return -1;

	const __u64 done = READ_ONCE(scratch->copied);

	if (!is_string)
		return done == size ? (int)size : 0;

	/* In place, this finds the first zero, or else writes one after the last byte. */
	__u8 *out = next_bytes(scratch);
	const long length = bpf_probe_read_kernel_str(
		out, bounded(done + (done < size), settings.item_room), out);

	return length <= (long)done ? (int)length : 0;
}

/*
 * Reads `size` bytes into the next item, or with `is_string` up to a zero byte. Gives the bytes
 * written, with any terminator, or -1.
 */
INLINE long read_untouched(struct scratch *scratch, __u64 size, __u64 address, bool is_string)
{
	scratch->copied = 0;
#pragma nounroll
	for (int i = 0; i < MAX_STRING_PAGES; i++) {
		const int written = read_next_page(scratch->slot, size, address, is_string);

		if (written)
			return written;
	}
	return -1;
}
