/* Where the statements of a body start, and which copy of which function each belongs to. */
#pragma once

#include "dwarf/body.h"
#include "dwarf/line_table.h"

struct statement {
	struct line_row row;
	struct copy *owner;
	/*
	 * The line table does not mark this statement. It is the line that defines or calls a copy,
	 * at that copy's entry; or, if `row.is_statement` is false, an instruction of a line that
	 * gcc may have left without a mark: the function's closing brace, or one before the first
	 * mark.
	 */
	bool is_implied;
	bool is_call; /* implied, and the line that calls a copy */
};

struct statements {
	VECTOR(struct statement) all; /* by address and view */
	/*
	 * The rows mark just the start of each statement, in every copy of it, as gcc's do when it
	 * optimizes.
	 */
	bool are_exact;
	bool is_optimized;
	bool shares_addresses; /* among rows, as gcc has it only when it optimizes */
	uint64_t prologue_end;
	uint32_t last_line; /* of the out-of-line function */
};

const struct statements *body_statements(struct body *body);
/* LLVM's range may start with the padding before a loop of the caller's, which runs only once. */
void copy_skip_alignment(struct copy *copy);
/* Whether its loops may be unrolled and its stores moved. */
bool body_is_rearranged(struct body *body);
/* The index of the first statement at or after the address. */
size_t statements_search(const struct statements *statements, uint64_t address);

#define for_each_statement_at(statement, statements, at)                                           \
	for (const struct statement *(statement) =                                                 \
		     (statements)->all.items + statements_search(statements, at);                  \
	     (statement) < (statements)->all.items + (statements)->all.count &&                    \
	     (statement)->row.address == (at);                                                     \
	     (statement)++)

/* The row that describes the instruction at an address in the body, or NULL. */
const struct line_row *body_row_at(struct body *body, uint64_t address);
