/* Programs that do nothing, for finding out what the kernel will load and link. */
#pragma once

#include <linux/bpf.h>

#include "base/common.h"

struct feature_probe {
	enum bpf_prog_type type;
	uint32_t attach_type, flags;
	bool reads_kernel; /* it calls the helper that lockdown forbids */
};

/* Gives the program's descriptor or a negative errno. */
int feature_probe_load(const struct feature_probe *probe);
