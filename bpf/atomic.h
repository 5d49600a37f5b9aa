/*
 * Atomic operations that give a result. A kernel without them has only an atomic addition, and
 * locks are made of that: of all who add 1 to a word at once, at most one then reads 1. This leans
 * on x86-64, where the addition is a full barrier and a plain store is a release.
 *
 * A `name` picks the lock, and must be the same for all who change that word.
 */
#pragma once

#include "maps.h"

enum {
	/* The holder of a lock may be the very hit that was interrupted, so no wait is endless. */
	LOCK_TRIES = 64
};

INLINE void unlock_word(__u64 *word)
{
	__sync_fetch_and_add(word, -1);
}

INLINE bool try_lock_word(__u64 *word)
{
	COUNT(*word);
	if (LIKELY(READ_ONCE(*word) == 1))
		return true;
	unlock_word(word);
	return false;
}

INLINE __u64 *lock_named(__u64 name)
{
	return &control.locks[name * MIXER >> (64 - ABI_LOCK_BITS)].word;
}

SEPARATE int take_lock(__u64 name)
{
	__u64 *lock = lock_named(name);

#pragma nounroll
	for (int i = 0; i < LOCK_TRIES; i++) {
		if (!READ_ONCE(*lock) && try_lock_word(lock))
			return true;
	}
	return false;
}

/* Whether `old` was there and has been replaced. It can fail merely because others try too. */
INLINE bool replace(__u64 *word, __u64 old, __u64 new, __u64 name)
{
	if (!LACKS(ATOMICS))
		return __sync_val_compare_and_swap(word, old, new) == old;
	if (!take_lock(name))
		return false;

	const bool is_there = READ_ONCE(*word) == old;

	if (is_there)
		READ_ONCE(*word) = new;
	unlock_word(lock_named(name));
	return is_there;
}

/* Writes a word that the caller has taken by replace(), after all that it wrote before. */
INLINE void release(__u64 *word, __u64 new)
{
	if (LACKS(ATOMICS)) {
		asm volatile("" : : : "memory");
		READ_ONCE(*word) = new;
	} else {
		(void)__sync_lock_test_and_set(word, new);
	}
}

/* Adds 1, and gives what was there. If the lock is not to be had, that can be too much. */
INLINE __u64 count_up(__u64 *word, __u64 name)
{
	if (!LACKS(ATOMICS))
		return __sync_fetch_and_add(word, 1);

	const bool is_locked = take_lock(name);

	COUNT(*word);

	const __u64 old = READ_ONCE(*word) - 1;

	if (is_locked)
		unlock_word(lock_named(name));
	return old;
}
