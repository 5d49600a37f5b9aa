/*
 * What to compute when a probe is hit: a tree, possibly with shared branches, that gives a 64-bit
 * number or a failure (fault, null, unavailable). Member walks, DWARF locations and filters all
 * become such trees. A failed operand fails its parent, except where a kind says otherwise.
 * expr/properties.h says which operands each kind takes, and for which `is_signed` counts.
 */
#pragma once

#include "base/memory.h"
#include "base/text.h"

enum {
	EXPR_MAX_DEPTH = 64,
	EXPR_MAX_NODES = 2048, /* in one tree, counting a shared branch each time it is used */
};

enum memory_space {
	SPACE_BY_ADDRESS, /* kernel or user memory, as the address says */
	SPACE_KERNEL,
	SPACE_USER,
};

/* IDs are those of the tracer's namespaces. Plan files hold these numbers. */
enum task_field {
	TASK_PID,
	TASK_TID,
	TASK_PPID,
	TASK_UID,
	TASK_GID,
	TASK_NOW, /* the event's time */
	/* For the keys of pairs: numbers that no other thread or process has, in any namespace. */
	TASK_THREAD_KEY,
	TASK_PROCESS_KEY,
	TASK_FIELDS,
};

enum expr_kind {
	/* Leaves. */
	EXPR_UNAVAILABLE,
	EXPR_CONSTANT, /* `number` */
	/* Register `number` (see arch/registers.h) as it was before the probed instruction. */
	EXPR_REGISTER,
	/*
	 * Word `number`, from 0, of the integer arguments: the registers, then the stack. It holds
	 * only at a function's entry: at an entry site, or under EXPR_AT_ENTRY.
	 */
	EXPR_ARGUMENT,
	EXPR_RETURN_VALUE,
	/*
	 * A run-time address in the plan's image `image`: `number` bytes, perhaps negative, from
	 * the symbol `name`. In a user image, which is the site's own, `name` is NULL and `number`
	 * is the link-time address; at a user return site it stands only under EXPR_AT_ENTRY.
	 */
	EXPR_ADDRESS,
	EXPR_CPU,
	EXPR_CURRENT, /* the task_struct */
	EXPR_TASK,    /* the enum task_field `number` */
	EXPR_LATENCY, /* ns since entry, at a return site */
	EXPR_WRITTEN, /* the watched memory: before the write if `number` is 0, and after it if 1 */
	/* At the end of a pair. */
	EXPR_SINCE_START, /* ns */
	EXPR_KEPT,        /* number `number` of those that its start keeps; see CAPTURE_KEPT too */

	/* Operations on `left`. */
	EXPR_AT_ENTRY, /* `left` as it was when this call of the function began; does not nest */
	/* `size` (1, 2, 4, 8) bytes at left + `number` in `space`, zero-extended. */
	EXPR_LOAD,
	EXPR_NOT_NULL, /* `left`, but 0 fails as null */
	EXPR_BITS,     /* `size` bits from bit `number` up, sign-extended if `is_signed` */
	EXPR_SWAP,     /* the low `size` (2, 4, 8) bytes reversed */

	/* Arithmetic on `left` and `right`, which wraps. Division by zero is unavailable. */
	EXPR_ADD,
	EXPR_SUBTRACT,
	EXPR_MULTIPLY,
	EXPR_DIVIDE,
	EXPR_REMAINDER,
	EXPR_SHIFT_RIGHT, /* a shift by 64 or more moves every bit out */
	EXPR_SHIFT_LEFT,
	EXPR_AND,
	EXPR_OR,
	EXPR_XOR,
	/* Comparisons of `left` with `right`, which give 1 or 0. */
	EXPR_EQUAL,
	EXPR_NOT_EQUAL,
	EXPR_LESS,
	EXPR_LESS_EQUAL,

	/*
	 * `condition` ? `left` : `right`. The result, or the failure, is that of the chosen arm
	 * alone, and a failed condition fails it. Whether the other arm is computed is not
	 * promised.
	 */
	EXPR_SELECT,
	EXPR_HOLDS, /* 1 if `left` is not 0; 0 if it is 0 or fails. Never fails. */
	/*
	 * 1 or 0: whether the text of `capture` equals `name` or, if `is_glob`, matches it
	 * (* ? [a-z] [!a-z] and backslash). Fails as the capture does.
	 */
	EXPR_MATCH,
	EXPR_DIGEST, /* 63 bits that stand for the text of `capture`. Fails if that is cut. */
};

struct expr {
	enum expr_kind kind;
	enum memory_space space;
	uint32_t size, image;
	bool is_signed, is_glob;
	uint64_t number;
	const char *name;
	const struct expr *left, *right, *condition;
	const struct capture *capture;
};

enum capture_kind {
	CAPTURE_NUMBER, /* `source` itself, as 8 little-endian bytes */
	/*
	 * `size` bytes at `source`; with `length`, that many, and cut if there are more than
	 * `size`.
	 */
	CAPTURE_BYTES,
	/*
	 * The text at `source`; 0 is null. It ends at a zero byte or, if `size` is not 0, after the
	 * `size` bytes of its array. With `length` it is that many bytes, zeros and all.
	 * --string-max cuts every form.
	 */
	CAPTURE_STRING,
	CAPTURE_COMM,
	CAPTURE_PATH,        /* the full name of the struct path at `source` */
	CAPTURE_DENTRY_PATH, /* the full name of the struct dentry at `source` */
	CAPTURE_SYMBOL,      /* the kernel's own "f+0x4/0x90" for `source`; only in EXPR_MATCH */
	CAPTURE_DESCRIPTOR,  /* the full name of the task's open file number `source` */
	CAPTURE_CGROUP,      /* the path of the task's cgroup */
	/* Addresses and ports as text. A sockaddr has at most `length` bytes, if there is that. */
	CAPTURE_SOCKADDR,
	CAPTURE_SOCK,
	CAPTURE_PACKET,
	/*
	 * The texts behind the pointers of `size` bytes at `source`, up to a NULL or to `length` of
	 * them. It is cut if a constant `length` is reached and no NULL follows. Each text is a
	 * byte of status, its bytes and a zero.
	 */
	CAPTURE_STRINGS,
	CAPTURE_KEPT, /* the text or bytes that a start has kept; `source` is an EXPR_KEPT */
};

/* Something to copy out of a hit. A `length` that is negative as an int64_t counts as 0. */
struct capture {
	enum capture_kind kind;
	enum memory_space space;
	uint32_t size;
	const struct expr *source, *length;
};

static inline bool capture_has_source(enum capture_kind kind)
{
	return kind != CAPTURE_COMM && kind != CAPTURE_CGROUP;
}

/* The constructors fold constants and offsets, and pass EXPR_UNAVAILABLE up. */
const struct expr *expr_leaf(struct arena *arena, enum expr_kind kind, uint64_t number);
const struct expr *expr_constant(struct arena *arena, uint64_t number);
const struct expr *expr_unavailable(void);
const struct expr *expr_address(struct arena *arena, uint32_t image, const char *anchor,
				uint64_t offset);
const struct expr *expr_at_entry(struct arena *arena, const struct expr *value);
const struct expr *expr_load(struct arena *arena, const struct expr *address, uint32_t size,
			     enum memory_space space);
const struct expr *expr_not_null(struct arena *arena, const struct expr *pointer);
const struct expr *expr_bits(struct arena *arena, const struct expr *value, uint32_t first,
			     uint32_t count, bool is_signed);
const struct expr *expr_swap(struct arena *arena, const struct expr *value, uint32_t size);
const struct expr *expr_binary(struct arena *arena, enum expr_kind kind, bool is_signed,
			       const struct expr *left, const struct expr *right);
const struct expr *expr_offset(struct arena *arena, const struct expr *value, uint64_t offset);
const struct expr *expr_select(struct arena *arena, const struct expr *condition,
			       const struct expr *if_true, const struct expr *if_false);
const struct expr *expr_holds(struct arena *arena, const struct expr *value);

/* Gives the base of an address, and adds its constant part to `*offset`. */
const struct expr *expr_split_offset(const struct expr *address, uint64_t *offset);

/* The parts of a node that are trees, NULL where there is none. */
enum {
	EXPR_OPERANDS = 5
};
void expr_operands(const struct expr *expr, const struct expr *operands[EXPR_OPERANDS]);
/* Whether the tree is within EXPR_MAX_DEPTH and EXPR_MAX_NODES. Ask before any other walk. */
bool expr_within_limits(const struct expr *expr);
/* The number of nodes; UINT32_MAX past the limits. */
uint32_t expr_size(const struct expr *expr);
/* A NULL tree contains no kind, and equals only NULL. */
bool expr_contains(const struct expr *expr, enum expr_kind kind);
bool expr_equal(const struct expr *a, const struct expr *b);

/*
 * A copy of the tree in `arena`, names too, in which `replace` (unless NULL) has been offered every
 * node after its operands. It gives back that node or another. NULL stays NULL.
 */
typedef const struct expr *expr_replacer(const struct expr *node, void *context);
const struct expr *expr_rewrite(struct arena *arena, const struct expr *expr,
				expr_replacer *replace, void *context);
