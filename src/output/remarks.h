/* What JSON says beside the values of a record: "errno", "flags" and "part_flags". */
#pragma once

#include "base/text.h"
#include "plan/hit.h"
#include "plan/plan.h"

enum flag {
	FLAG_FAULT = 1 << 0,
	FLAG_NULL = 1 << 1,
	FLAG_UNAVAILABLE = 1 << 2,
	FLAG_TRUNCATED = 1 << 3,
	FLAG_ESCAPED = 1 << 4,
	FLAG_DELETED = 1 << 5,
	FLAG_UNCERTAIN = 1 << 6,
	FLAG_TAIL_CALL = 1 << 7,
};

/* A part of a value, and the way up to the whole, whose `parent` is NULL. */
struct part {
	const struct plan_format *format;
	const struct part *parent;
	size_t index; /* among its parent's parts */
};

/* Zeroed, it holds none. */
struct remarks {
	const char *errno_name;
	struct text flags, part_flags; /* the members of those objects */
};

void remarks_deinit(struct remarks *remarks);

/* 0 for DATUM_OK. */
unsigned status_flag(enum datum_status status);
void remarks_flag(struct remarks *remarks, const char *name, unsigned flags);
/* Under a name such as "argv[2]" or "path.dentry". */
void remarks_flag_part(struct remarks *remarks, const char *name, const struct part *part,
		       unsigned flags);
/* Flags "$site" and "$filter", if the site has doubts of those or its event is at a tail call. */
void remarks_flag_site(struct remarks *remarks, const struct plan_site *site, bool is_at_jump);
/* The same for text: "uncertain filter" and the like, or NULL. */
const char *site_mark(const struct plan_site *site);
/* Appends the remarks as members of an object, each after a comma, and forgets them. */
void add_remarks(struct text *out, struct remarks *remarks);

static inline bool has_remarks(const struct remarks *remarks)
{
	return remarks->errno_name || remarks->flags.length;
}
