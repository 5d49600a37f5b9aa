/* What this kernel lets this user do, found by trying it once. None of that attaches to anything.
 */
#pragma once

#include "kernel/kernel.h"
#include "kernel/settings.h"

enum feature {
	FEATURE_BPF, /* tracing programs with a ring buffer: needed by all */
	FEATURE_KPROBE_PMU,
	FEATURE_FENTRY,
	FEATURE_KPROBE_MULTI,
	FEATURE_UPROBE_PMU,
	FEATURE_UPROBE_MULTI,
	FEATURE_SLEEPABLE_UPROBES, /* which read user pages that are not present */
	FEATURES,
};

enum availability {
	AVAILABILITY_YES,
	AVAILABILITY_DENIED,  /* a setting or a missing capability keeps us from telling */
	AVAILABILITY_MISSING, /* from this kernel */
};

struct feature_state {
	enum availability availability;
	/* Unless it is available: a clause that says why not, and one that says what to change. */
	const char *cause, *remedy;
};

struct features {
	struct kernel *kernel;
	struct kernel_settings settings;
	bool is_tried[FEATURES];
	struct feature_state states[FEATURES];
};

/* Reads the settings. There is nothing to free. Only FEATURE_FENTRY needs the kernel. */
void features_init(struct features *features, struct kernel *kernel);
const struct feature_state *features_get(struct features *features, enum feature feature);
/* "kprobe PMU" */
const char *feature_name(enum feature feature);
