#include "attach/options.h"

const char *attach_method_name(enum attach_method method)
{
	static const char *const names[] = {
		[ATTACH_AUTO] = "auto",
		[ATTACH_PMU] = "pmu",
		[ATTACH_FENTRY] = "fentry",
		[ATTACH_MULTI] = "multi",
		[ATTACH_EXITS] = "exits",
		[ATTACH_URETPROBE] = "uretprobe",
		[ATTACH_TRACEPOINT] = "tracepoint",
		[ATTACH_WATCHPOINT] = "watchpoint",
	};

	return names[method];
}
