/* Programs that do nothing, for finding out what the kernel will load and link. */
#pragma once

#include <linux/bpf.h>

#include "base/common.h"

struct feature_probe {
	enum bpf_prog_type type;
	uint32_t attach_type, flags;
	bool reads_kernel; /* it calls the helper that lockdown forbids */
	bool exchanges;    /* or it has an atomic operation that gives a result */
};

enum helper_support {
	HELPER_UNKNOWN,
	HELPER_FOR_OTHERS, /* types of program than kprobes */
	HELPER_ALLOWED,    /* or this user cannot find out */
};

/* Gives the program's descriptor or a negative errno. */
int feature_probe_load(const struct feature_probe *probe);
enum helper_support feature_probe_helper(enum bpf_func_id helper);
