/* Gives hits, open starts and rows their unwound user stacks. bpf/user_stacks.h is the other side.
 */
#pragma once

#include "base/table.h"
#include "collect/record.h"
#include "collect/statistics.h"

/* What the tracer's owner does with user stacks. */
struct stack_client {
	stack_unwinder *unwind;
	row_handler *add_row; /* for a hit that the kernel has left out of its totals */
	void *context;
};

/* Set the first three members, and zero the rest. */
struct user_stacks {
	struct statistics *statistics;
	struct decoder *decoder;
	struct stack_client client;

	struct arena arena;
	struct table sent;     /* from the number of a copy to what was unwound from it */
	struct table distinct; /* one copy of equal frames */
	size_t swept_count;    /* of `sent`, after the last sweep */
};

/* The context of the two handlers below, which complete the stack and call one of its own. */
struct stack_relay {
	struct user_stacks *stacks;
	hit_handler *take_hit;
	row_handler *take_row;
	void *context;
};

void user_stacks_deinit(struct user_stacks *stacks);
hit_handler user_stacks_relay_hit;
row_handler user_stacks_relay_row;

static inline bool record_is_aside(const void *bytes, size_t size)
{
	const struct record_header *header = bytes;

	return size >= sizeof(*header) && header->site & (RECORD_IS_STACK | RECORD_IS_KEY);
}

/* Takes a stack that was sent ahead, or a key that counts under one. False if it makes no sense. */
bool user_stacks_take_aside(struct user_stacks *stacks, const void *bytes, size_t size);
