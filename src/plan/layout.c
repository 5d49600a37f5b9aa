#include "plan/layout.h"

const struct layout_row layout_rows[LAYOUT_FIELDS] = {
#define LAYOUT_ROW(name, group, type, member)                                                      \
	{type, member, sizeof(member) > 1 ? type "." member : "sizeof " type, OFFSETS_FOR_##group},
	KERNEL_LAYOUT(LAYOUT_ROW)
#undef LAYOUT_ROW
};
