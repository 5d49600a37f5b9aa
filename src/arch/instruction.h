/* Where probes can go in machine code. */
#pragma once

#include "base/common.h"

enum boundary_verdict {
	BOUNDARY_YES,
	BOUNDARY_NO,      /* inside the instruction from `before` to `after` */
	BOUNDARY_UNKNOWN, /* the instruction at `before` cannot be decoded */
};

struct boundary {
	enum boundary_verdict verdict;
	size_t before, after;
};

enum link_state {
	LINK_UNKNOWN,
	LINK_LIVE,  /* the link register has the return address, and the frame pointer is the
		       caller's */
	LINK_SAVED, /* both are in the record that the frame pointer leads to */
};

#define NO_DISTANCE INT64_MIN

/* How far below the canonical frame address things are, as a function's instructions show. */
struct code_frame {
	int64_t from_stack, from_frame; /* the stack and frame pointers, or NO_DISTANCE */
	int32_t saved[32];              /* each register's slot; 0 if it has its caller's value */
	bool has_lost_link; /* the return address is neither in its register nor in a known slot */
};

enum uprobe_fit {
	UPROBE_FITS,
	UPROBE_IGNORED, /* refused, and silently if no process maps the file yet */
	UPROBE_MISRUN,  /* accepted, and then run as some other instruction */
};

enum {
	LONG_NOP_SIZE = 5,
	MAX_STUB_SIZE = 24, /* in a PLT */
};
