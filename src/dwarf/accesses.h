/* Which memory each instruction of a body reads or writes, in terms that can be compared. */
#pragma once

#include "arch/machine_step.h"
#include "dwarf/flow_graph.h"

enum base_kind {
	BASE_NONE,
	BASE_FIXED,    /* the offset is a link-time address */
	BASE_FRAME,    /* the canonical frame address */
	BASE_PASSED,   /* in a register at the entry */
	BASE_LOADED,   /* from memory */
	BASE_COMPUTED, /* in any other way, as the address of a thread-local variable is */
};

/* Two with the same kind and `id` have the same base. */
struct based_address {
	uint64_t id, offset;
	enum base_kind kind;
	bool is_indexed; /* some register's value is added to it */
};

struct memory_access {
	struct based_address at;
	uint32_t size; /* 0 if the instruction makes none; of one element if it has an index */
	bool reads, writes;
};

/* NULL if the instruction is not known. */
const struct machine_step *body_first_step(struct body *body, uint32_t node);
const struct memory_access *body_access(struct body *body, uint32_t node);
/* An expression's value before the instruction. Its EXPR_ADDRESS must be link-time addresses. */
struct based_address body_based_address(struct body *body, uint32_t node, const struct expr *expr);

typedef struct based_address base_changer(struct based_address base, const void *context);
/* The same, with the register or address that the expression starts from changed. */
struct based_address body_rebased_address(struct body *body, uint32_t node, const struct expr *expr,
					  base_changer *change, const void *context);
