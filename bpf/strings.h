/* An array of pointers to text, such as argv. src/expr/expr.h gives the form of its item. */
#pragma once

#include "loop.h"
#include "read.h"

enum {
	STRING_FRAME = 2 /* the byte of status before a string, and the zero after it */
};

INLINE long end_strings(struct strings_walk *walk, enum status status)
{
	walk->status = status;
	return 1;
}

INLINE bool read_pointer(__u64 *out, __u64 size, __u64 address)
{
	if (!arch_is_user_address(address))
		return !bpf_probe_read_kernel(out, size, (const void *)address);
	address = arch_untagged(address);
	if (settings.is_sleepable && !touch_page(address))
		return false;
	return !bpf_probe_read_user(out, size, (const void *)address);
}

/* `used` moves along the item, so that each string is read as an item's first would be. */
STEP long add_string(__u32 index, struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	struct strings_walk *walk = &scratch->strings;
	const __u64 size = walk->how & FETCH_NARROW ? sizeof(__u32) : sizeof(__u64);
	__u64 pointer = 0;

	if (!walk->left && !(walk->how & FETCH_LOOKS_PAST))
		return end_strings(walk, STATUS_OK);
	if (!read_pointer(&pointer, size, walk->next))
		return end_strings(walk, !walk->left ? STATUS_OK
					 : index     ? STATUS_CUT
						     : STATUS_FAULT);
	if (!pointer)
		return end_strings(walk, STATUS_OK);
	if (!walk->left || scratch->used + STRING_FRAME > walk->end)
		return end_strings(walk, STATUS_CUT);
	walk->left--;
	walk->next += size;

	const __u64 room = walk->end - scratch->used - STRING_FRAME;
	const __u64 string_max = walk->how >> FETCH_STRING_MAX_SHIFT;

	scratch->used++;

	__u8 *out = next_bytes(scratch);
	const long text = fetch_string(scratch, out, room < string_max ? room : string_max, pointer,
				       0, walk->how & FETCH_SPACE);

	out[-1] = text < 0 ? -text : text >> 16;
	scratch->used += text < 0 ? 0 : text & TEXT_LENGTH;
	*next_bytes(scratch) = 0;
	scratch->used++;
	return 0;
}

DEFINE_SCRATCH_LOOP(add_string, 160)

/* Gives a length with flags, or a negated status. */
INLINE long fetch_strings(struct scratch *scratch, __u64 limit, __u64 address, __u64 how,
			  __u64 count)
{
	const __u64 start = scratch->used;

	scratch->strings = (struct strings_walk){address, count, start + limit, how, STATUS_CUT};
	SCRATCH_LOOP(ABI_STRINGS_SIZE, add_string, scratch);

	const __u64 length = READ_ONCE(scratch->used) - start;
	const __u64 status = READ_ONCE(scratch->strings.status);

	scratch->used = start;
	return status == STATUS_FAULT ? -STATUS_FAULT : (long)(length | status << 16);
}
