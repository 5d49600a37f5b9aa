/* Reading bytes and text from kernel or user memory. */
#pragma once

#include "page_cache.h"
#include "paging.h"

INLINE bool is_user_memory(__u64 address, __u8 space)
{
	return space == IN_EITHER ? arch_is_user_address(address) : space == IN_USER;
}

INLINE bool reads_page_cache(void)
{
	return KNOWS(PAGE_CACHE) && !settings.is_sleepable;
}

/* Gives 0 or a negative errno. */
INLINE long read_bytes(void *out, __u64 size, __u64 address, __u8 space)
{
	if (!is_user_memory(address, space))
		return bpf_probe_read_kernel(out, size, (const void *)address);

	address = arch_untagged(address);

	long result = bpf_probe_read_user(out, size, (const void *)address);

	if (settings.is_sleepable && UNLIKELY(result) && page_in(address, size))
		return bpf_probe_read_user(out, size, (const void *)address);
	return result;
}

/* No helper that reads a string may sleep, so bring its pages in one by one and try again. */
SEPARATE int read_absent_string(__u32 slot, __u64 size, __u64 address)
{
	struct scratch *scratch = array_at(&slots, slot);
	long result = -1;

	PIN(size);
	if (!scratch || size > settings.item_room)
		return -1;

	__u8 *out = next_bytes(scratch);

#pragma nounroll
	for (__u64 page = 0; page < MAX_STRING_PAGES && result < 0; page++) {
		if (!touch_page(address + page * PAGE_SIZE))
			break;
		result = bpf_probe_read_user_str(out, size, (const void *)address);
	}
	return (int)result;
}

/* Gives the bytes written, with the terminator, or a negative errno. */
INLINE long read_string(struct scratch *scratch, void *out, __u64 size, __u64 address, __u8 space)
{
	if (!is_user_memory(address, space))
		return bpf_probe_read_kernel_str(out, size, (const void *)address);

	address = arch_untagged(address);

	long result = bpf_probe_read_user_str(out, size, (const void *)address);

	if (settings.is_sleepable && result < 0)
		return read_absent_string(scratch->slot, size, address);
	if (reads_page_cache() && result < 0)
		return read_untouched(scratch, size, address, true);
	return result;
}

/* The rest give a length with TEXT_* flags, or a negated status. */

INLINE long cut_to(__u64 length, __u64 limit)
{
	return (long)(UNLIKELY(length > limit) ? limit | TEXT_CUT : length);
}

INLINE long fetch_bytes(struct scratch *scratch, __u8 *out, __u64 limit, __u64 address,
			__u64 length, __u8 space)
{
	long result = cut_to((__s64)length < 0 ? 0 : length, limit);
	__u64 size = result & TEXT_LENGTH;

	PIN(size);
	if (size > settings.item_room)
		return -STATUS_FAULT;
	if (!size || LIKELY(!read_bytes(out, size, address, space)))
		return result;
	return reads_page_cache() && is_user_memory(address, space) &&
			       read_untouched(scratch, size, arch_untagged(address), false) > 0
		       ? result
		       : -STATUS_FAULT;
}

INLINE long fetch_string(struct scratch *scratch, __u8 *out, __u64 limit, __u64 address,
			 __u64 array_size, __u8 space)
{
	/* A cut string looks like one that just fits, so ask for a byte more than is wanted. */
	bool fits = array_size && array_size <= limit;
	__u64 size = (fits ? array_size : limit + 1) + 1;

	PIN(size);
	if (size > settings.item_room)
		return -STATUS_FAULT;

	long written = read_string(scratch, out, size, address, space);

	if (LIKELY(written > 0))
		return cut_to(written - 1, limit);
	if (!written)
		return 0;
	/* The helper looks at the byte after a full array, which may not be mapped. */
	return fits ? fetch_bytes(scratch, out, limit, address, array_size, space) : -STATUS_FAULT;
}

INLINE long fetch_comm(__u8 *out, __u64 limit)
{
	char comm[ABI_COMM_SIZE];

	bpf_get_current_comm(comm, sizeof(comm));
	return cut_to(bpf_probe_read_kernel_str(out, sizeof(comm), comm) - 1, limit);
}

INLINE long fetch_symbol(__u8 *out, __u64 limit, __u64 address)
{
	static const char format[] = "%pS";

	if (LACKS(SNPRINTF))
		return -STATUS_UNAVAILABLE;

	long written =
		bpf_snprintf((char *)out, ABI_SYMBOL_SIZE, format, &address, sizeof(address));

	return written > 0 && written <= ABI_SYMBOL_SIZE ? cut_to(written - 1, limit)
							 : -STATUS_UNAVAILABLE;
}
