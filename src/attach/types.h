/* The table of attach types. Each row is defined in the file that is named beside it. */
#pragma once

#include "attach/type.h"

extern const struct attach_type kprobe_pmu_type, uprobe_pmu_type;      /* pmu.c */
extern const struct attach_type kprobe_exits_type, uretprobe_pmu_type; /* pmu.c */
extern const struct attach_type fentry_type;                           /* fentry.c */
extern const struct attach_type kprobe_multi_type, uprobe_multi_type;  /* multi.c */
extern const struct attach_type uretprobe_multi_type;                  /* multi.c */
extern const struct attach_type tracepoint_type;                       /* tracepoint.c */
extern const struct attach_type watchpoint_type;                       /* watchpoint.c */

enum {
	ATTACH_TYPES = 10
};

extern const struct attach_type *const attach_types[ATTACH_TYPES];
