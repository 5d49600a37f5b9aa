/* The offsets that bpf/layout.h lists, as a plan holds them for one kernel. */
#pragma once

#include "base/common.h"
#include "bpf/layout.h"

struct layout_row {
	const char *type, *member;
	const char *key; /* in a plan file */
	enum offset_group group;
};

extern const struct layout_row layout_rows[LAYOUT_FIELDS];

struct kernel_layout {
	const char *build_id; /* of the kernel that these are for, or NULL */
	bool known[LAYOUT_FIELDS];
	uint32_t offsets[LAYOUT_FIELDS];
};
