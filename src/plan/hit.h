/* What running a plan gives: the tracer fills these in, and the output reads them. */
#pragma once

#include "plan/totals.h"

enum datum_status {
	DATUM_OK,
	DATUM_CUT, /* `bytes` holds the start, perhaps nothing */
	DATUM_FAULT,
	DATUM_NULL,
	DATUM_UNAVAILABLE,
	DATUM_TAIL_CALL, /* the function has jumped to another, which is yet to give the value */
};

/* One capture. Text has no terminator. A path is finished text: "/a/b", "pipe:[7]". */
struct datum {
	const uint8_t *bytes;
	uint32_t length;
	enum datum_status status;
	bool is_deleted; /* a path to an unlinked file; the text does not say so */
};

/* Marks a later frame of a user stack that a signal has stopped, and so is no return address. */
#define FRAME_IS_INTERRUPTED (UINT64_C(1) << 63)

/* Return addresses, innermost first. */
struct call_stack {
	const uint64_t *frames;
	uint32_t count;
	enum datum_status status;
	bool starts_at_return; /* else the first frame is the instruction at which the code stood */
	bool starts_in_tracer; /* with the frames that lead from a tracepoint to its program */
	bool starts_frameless; /* the first frame has no frame pointer yet, and its caller follows
				*/
	const char *cut_reason; /* of DATUM_CUT, if it is known */
};

enum {
	COMM_SIZE = 16
};

/* What a hit is to the call of the root that it comes with. */
enum hit_part {
	PART_EVENT,
	PART_ENTRY,      /* a call of the site's function begins; only `site` and `frame` are set */
	PART_END,        /* the return of the call that is shown, after all that was inside it */
	PART_UNFINISHED, /* the same for one that has not returned; it has the entry's time and no
			    data */
};

/* One event. It and all it points to hold only until the callback that receives it returns. */
struct hit {
	uint32_t site; /* index into the plan */
	uint32_t cpu;
	uint32_t tid, pid; /* in the tracer's PID namespace; 0 for a task outside it */
	uint64_t time_ns;  /* CLOCK_MONOTONIC */
	uint64_t age_ns;   /* of a start that has not ended */
	const char *comm;  /* COMM_SIZE bytes, terminated */
	uint64_t caller;   /* at a return, 0 if it cannot be known; at a watchpoint, the writer */
	bool has_raced;    /* at a watchpoint: another CPU wrote at about the same time */
	bool is_at_jump; /* the event of a return has come at a tail call that cannot be followed */
	struct call_stack kernel_stack, user_stack; /* when asked for */
	struct datum stack_copy; /* the user registers and the top of that stack; or empty */
	uint64_t walk_digest;    /* with a copy: what the kernel knows the user stack's frames by */
	uint64_t stack_number;   /* of a start whose copy was sent ahead; else 0 */
	const struct datum *data; /* one for each of the site's captures */
	enum hit_part part;
	uint64_t frame; /* in a hold: it is the same at a call's entry and at its return */
	/* At the end of a call. */
	uint32_t overflow; /* the hold had no room for its last so many entries */
	bool lacks_calls;  /* the kernel has missed some of its callees */
};

/*
 * Some of what the hits of one site with one key come to. Only the key's parts of `key` mean
 * anything. Several rows may have the same key; the reader adds them up.
 */
struct aggregation_row {
	struct hit key;
	uint64_t count;
	const struct total *totals; /* one for each measure, or NULL */
	uint32_t measure, bucket;
	uint64_t in_bucket; /* hits; apart from `count` */
};

/* A handler gives false if the output is gone: this hit and all later ones count as dropped. */
typedef bool hit_handler(void *context, const struct hit *hit);
/*
 * Puts the true frames in place of the kernel's walk of the user stack. They hold until the next
 * call. Gives whether a copy has shown that the walk had them all.
 */
typedef bool stack_unwinder(void *context, struct hit *hit);
typedef void row_handler(void *context, const struct aggregation_row *row);

/* For one event: hits = filtered + limited + recorded + dropped. */
struct event_counts {
	uint64_t hits, filtered, limited, recorded, dropped, missed;
	bool missed_is_known;
	uint64_t replaced, no_room, open; /* starts */
	uint64_t no_start;                /* ends */
	uint64_t no_key;                  /* either, whose key could not be read */
};
