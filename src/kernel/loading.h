/*
 * Loads a skeleton through libbpf, and changes its program at the last moment: once libbpf has
 * joined it with its functions, and before the kernel gets it. Such a program is in a section
 * like "adjusted_kprobe". Its type must stay as that says, since libbpf 1.2 and
 * later forget the section of a program whose type is changed.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/common.h"

struct adjustment {
	struct bpf_program *program; /* NULL for each of the skeleton's */
	/*
	 * What a tracing program is for, as an ID in the kernel's own BTF; or 0. Given the name
	 * instead, libbpf reads all of that BTF again for every load.
	 */
	uint32_t target;
	/* May be NULL. Gives 0 or a negative errno. */
	int (*edit)(void *context, struct bpf_program *program, struct bpf_prog_load_opts *options);
	void *context;
};

#define LOCKED_MEMORY_CAUSE "before Linux 5.11 BPF counts against the limit on locked memory"
#define LOCKED_MEMORY_REMEDY "raise that limit with ulimit -l, or run it with CAP_SYS_RESOURCE"

/*
 * Call it before any use of libbpf. Its warnings then go to the verbose log, and the limit on
 * locked memory is as high as it can be.
 */
void loading_prepare(void);
/* Whether there is still such a limit. */
bool loading_is_limited(void);
/* For a child that is to run another program: puts that limit back. */
void loading_restore_limit(void);
/* Gives 0 or an errno. A load that the adjustment did not reach fails. */
int loading_run(struct bpf_object_skeleton *skeleton, const struct adjustment *adjustment);
