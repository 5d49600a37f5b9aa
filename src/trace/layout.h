/* The offsets in a plan's kernel layout, as the programs take them. */
#pragma once

#include "bpf/abi.h"
#include "kernel/kernel.h"
#include "plan/layout.h"

/* Offsets from another kernel than the one running count as unknown. */
void layout_pid_offsets(const struct kernel_layout *layout, struct kernel *kernel,
			struct pid_offsets *offsets);
void layout_graph_offsets(const struct kernel_layout *layout, struct kernel *kernel,
			  struct graph_offsets *offsets);
/* `of_dentries` says that some path starts from a dentry alone. */
struct error *layout_path_offsets(const struct kernel_layout *layout, struct kernel *kernel,
				  bool of_dentries, struct path_offsets *offsets) MUST_CHECK;
