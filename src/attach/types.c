#include "attach/types.h"

const struct attach_type *const attach_types[ATTACH_TYPES] = {
	&kprobe_pmu_type,   &fentry_type,       &kprobe_multi_type,  &uprobe_pmu_type,
	&uprobe_multi_type, &kprobe_exits_type, &uretprobe_pmu_type, &uretprobe_multi_type,
	&tracepoint_type,   &watchpoint_type,
};
