/* Programs that do nothing, for finding out what the kernel will load and link. */
#pragma once

#include <linux/bpf.h>

#include "base/common.h"

struct trial {
	enum bpf_prog_type type;
	uint32_t attach_type, flags;
	bool reads_kernel; /* it calls the helper that lockdown forbids */
};

/* Gives the program's descriptor or a negative errno. */
int trial_load(const struct trial *trial);
