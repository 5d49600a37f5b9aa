/* What each instruction of a body does to one piece of memory, with the function that it calls. */
#pragma once

#include "dwarf/accesses.h"
#include "dwarf/callees.h"

enum memory_effect {
	MEMORY_IS_SPARED = 1,
	MEMORY_IS_READ,
	MEMORY_IS_STORED_IN_PART,
	MEMORY_IS_STORED,
	MEMORY_IS_STORED_BY_CALLEE, /* or freed, before that has read it */
	MEMORY_IS_NEEDED,           /* by a callee, as the source has it */
	MEMORY_IS_ABANDONED, /* by a call that the source does not have, and that never returns */
};

/* What is learnt of one piece of memory in all functions. */
struct memory_search {
	struct arena arena;
	struct table callees; /* their effects */
	struct table left;    /* the functions whose callers have been asked for */
};

struct watched_memory {
	struct body *body;
	struct based_address at;
	uint64_t size;
	bool is_vague;                 /* any store with such a base may be to it */
	struct based_address variable; /* one that may hold it */
	uint64_t variable_size;
	const struct expr *address; /* or NULL */
	bool is_element;            /* of an array, or a part of one that is */
	bool is_only_lent;          /* no function can use it that is not given a pointer to it */

	/* watched_memory_init() sets the members from here on. */
	struct memory_search *search;
	uint32_t addressed_at; /* the first node after which other functions can know of it */
	uint32_t escapes_at;   /* the first at which one may keep its address */
	enum callee_reach least_reach; /* of a function that may use it unseen */
	uint8_t *effects;              /* for each node; 0 until it is asked for */
	unsigned int height, depth; /* how many calls it has been followed out of, and then into */
};

void watched_memory_init(struct watched_memory *memory, struct memory_search *search);
enum memory_effect memory_effect_at(struct watched_memory *memory, uint32_t node);
/* NULL unless the instruction itself gets at the memory. */
const struct memory_access *memory_access_at(const struct watched_memory *memory, uint32_t node);
/* Whether a caller can know that the function does not need the memory, which is then seen so. */
bool memory_is_up_to_callers(struct watched_memory *memory);
/* False if this search has gone to the function's callers before. */
bool memory_leaves_first_time(const struct watched_memory *memory);
/* The same memory, as a caller knows it. `node` is where its `address` holds. */
struct watched_memory memory_in_caller(const struct watched_memory *memory, uint32_t node,
				       const struct direct_call *call);
