/*
 * A site's expressions as the code generator takes them: bound to one kind of context, with equal
 * subexpressions joined. A node gives a 64-bit number or fails, and has no other effect.
 */
#pragma once

#include "base/table.h"
#include "base/vector.h"
#include "bpf/abi.h"
#include "expr/expr.h"

enum node_kind {
	NODE_FAILURE,  /* always fails, with the enum status `number` */
	NODE_CONSTANT, /* `number` */
	NODE_WORD,     /* word `number` of the program's context */
	NODE_CPU,
	NODE_CURRENT,
	NODE_TASK,   /* the enum task_field `number` */
	NODE_RECALL, /* fetches what the entry probe saved for the frame `left`; gives the latency
		      */
	NODE_SAVED,  /* saved value `number`, after the NODE_RECALL `left` */
	NODE_CELL, /* the cell of the scratch slot at the offset `number`, which the run time fills
		    */

	/* These are as in expr.h. */
	NODE_LOAD,
	NODE_NOT_NULL,
	NODE_BITS,
	NODE_SWAP,
	NODE_BINARY, /* `operation` */
	NODE_SELECT,
	NODE_HOLDS,

	NODE_DIGEST, /* of the NODE_TEXT `left` */
	NODE_MATCH, /* the NODE_TEXT `left` against `pattern`, which is pattern `number` of the load
		     */
	/*
	 * Not a number: at most `limit` bytes of a `text` at the address `left`. They are in an
	 * array of `size` bytes, unless that is 0. For CAPTURE_BYTES `right` says how many there
	 * are. It is the `length` of CAPTURE_SOCKADDR too, and of CAPTURE_STRINGS, whose `number`
	 * limits each string.
	 */
	NODE_TEXT,
};

enum {
	/* Of an fexit program. The verifier knows this word by the number of arguments. */
	WORD_RESULT = 64,
	/* Text that is no longer than this is compared word by word. */
	PLAIN_TEXT_SIZE = 32,
	NO_CELL = -1,
	TEXT_WEIGHT = 6, /* since the verifier goes through the run time anew at each call */
};

/* A pattern without wildcards, but for a star at its end. */
struct plain_text {
	uint8_t bytes[PLAIN_TEXT_SIZE];
	size_t length; /* with the terminator, unless the pattern ends in a star */
};

/* Nodes with the same bytes here are one. */
struct node_key {
	enum node_kind kind;
	enum expr_kind operation;
	enum capture_kind text;
	enum memory_space space;
	uint32_t size;
	uint16_t limit;
	bool is_signed, unused;
	uint64_t number;
	struct node *condition, *left, *right;
	const struct plain_text *plain; /* for a NODE_MATCH that can be decided so, else NULL */
};

struct node {
	struct node_key is;

	/* Each of these covers the operands too. */
	bool can_fail;
	bool reads_memory;
	bool calls;           /* a helper or a function, which spoils R1 to R5 */
	bool needs_scratch;   /* so no guard can compute it */
	uint32_t temporaries; /* that it needs at once */
	uint32_t weight;      /* nodes, counting each as often as it is used; see TEXT_WEIGHT */

	uint32_t uses;
	bool is_prepared; /* its operands that deserve a cell have one */
	int cell;         /* of the scratch slot, which holds its result from here on; or NO_CELL */
};

/* Zeroed, it is empty. */
struct graph {
	struct arena arena;
	struct table index;
	VECTOR(struct node *) nodes;
};

/* Gives the node with that key, which it makes if there is none. */
struct node *graph_node(struct graph *graph, struct node_key key);
struct node *graph_constant(struct graph *graph, uint64_t number);
/* Whether the node can give only 0 or 1. */
bool node_is_boolean(const struct node *node);
bool node_is_comparison(const struct node *node);
