/* Where control leaves an inlined copy. */
#pragma once

#include "dwarf/debug_info.h"

struct unwind_table;

enum copy_exit_kind {
	EXIT_PAST,    /* the first instruction after the copy; other paths may come there too */
	EXIT_RETURN,  /* the copy ends with this instruction, which is most often a return */
	EXIT_JUMP,    /* this jump leaves the function that holds the copy, for `target` */
	EXIT_UNWOUND, /* a call of the copy that is still open here was left by an exception */
};

struct copy_exit {
	enum copy_exit_kind kind;
	uint64_t address;
	uint64_t target; /* 0 if it is not known */
	bool is_branch;  /* an EXIT_JUMP that may not be taken */
	bool has_result; /* at EXIT_PAST: the copy's result is where a function's would be */
};

typedef VECTOR(struct copy_exit) copy_exit_vector;

struct exit_query {
	const struct instance *instance; /* inlined */
	uint64_t start;                  /* the instruction that is probed for its entry */
	const struct unwind_table
		*unwind; /* of a program; NULL in the kernel, where nothing unwinds */
	bool (*can_probe)(void *context, uint64_t address);
	void *context;
};

/*
 * Appends exits such that a call that passes `start` comes to one of them when it ends, and to none
 * before. False if the code cannot be followed that far.
 */
bool inlined_exits_find(const struct exit_query *query, struct arena *arena,
			copy_exit_vector *exits);
/*
 * For a copy whose entries the compiler has not marked: appends the instructions at which other
 * calls of it seem to begin, as in a loop that was peeled. Such code repeats the first work of the
 * copy, or else it calls or stores.
 */
void inlined_side_entries(const struct instance *instance, struct arena *arena,
			  u64_vector *entries);
/*
 * For such a copy: where a call begins. That is its lowest address, unless every way there has
 * passed other code of the copy, as to a case of a switch or to the end of a loop that is laid out
 * first.
 */
uint64_t inlined_first_entry(const struct instance *instance);
