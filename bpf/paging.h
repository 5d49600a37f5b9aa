/*
 * Bringing in the pages of a program, for a sleepable probe. A page that a process serves, through
 * userfaultfd or FUSE, is left out: that process may be the one in the probe, or be waiting for it,
 * and the probe could then not even be detached.
 */
#pragma once

#include "maps.h"

enum {
	LOCK_ATTEMPTS = 8,
	ERROR_BUSY = -16,
	FUSE_NAME = 'f' | 'u' << 8 | 's' << 16 | 'e' << 24, /* as "fuse" and "fuseblk" start */
};

static long judge_mapping(void *task __attribute__((unused)), void *found, bool *is_safe)
{
	__u64 mapping = (__u64)found, file = kernel_word(mapping + OFFSET(MAPPING_FILE));

	if (KNOWS(USERFAULTFD) && kernel_word(mapping + OFFSET(MAPPING_USERFAULTFD)))
		return 0;

	__u64 system = kernel_word(kernel_word(file + OFFSET(MAPPED_INODE)) + OFFSET(INODE_SB));
	__u64 name = kernel_word(kernel_word(system + OFFSET(SB_TYPE)) + OFFSET(FILE_SYSTEM_NAME));

	*is_safe = !file || kernel_u32(name) != FUSE_NAME;
	return 0;
}

INLINE bool may_wait_for(__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_safe = false;
	char byte;

#pragma nounroll
	for (int i = 0; i < LOCK_ATTEMPTS; i++) {
		if (bpf_find_vma(task, address, judge_mapping, &is_safe, 0) != ERROR_BUSY)
			break;
		/* This fails, but only after it has waited for the lock on the mappings. */
		bpf_copy_from_user_task(&byte, 1, NULL, task, 0);
	}
	return is_safe;
}

/*
 * Whether the address can be read now. The verifier allows eight frames, of which generated code
 * may take four, so what reads an array of strings has this inline.
 */
INLINE bool touch_page(__u64 address)
{
	char byte;

	return !bpf_probe_read_user(&byte, 1, (const void *)address) ||
	       (KNOWS(MAPPINGS) && may_wait_for(address) &&
		!bpf_copy_from_user(&byte, 1, (const void *)address));
}

/* Gives 1, which ends the loop, for a page that stays absent. */
static long bring_in(__u32 index, const __u64 *first)
{
	return !touch_page(*first + (__u64)index * PAGE_SIZE);
}

/* Whether the bytes may be there now. */
SEPARATE int page_in(__u64 address, __u64 size)
{
	if (!settings.is_sleepable || !KNOWS(MAPPINGS) || !size)
		return false;

	__u64 last = address + size - 1;
	char byte;

	bpf_loop(last / PAGE_SIZE - address / PAGE_SIZE, bring_in, &address, 0);
	bring_in(0, &last);
	return !bpf_probe_read_user(&byte, 1, (const void *)last);
}
