/*
 * The system calls that put a program on a probe. None goes near tracefs. Each gives a link's
 * descriptor or a negative errno.
 */
#pragma once

#include <sys/types.h>

#include "kernel/settings.h"

enum {
	/* enum bpf_attach_type has these since Linux 6.6 and 6.10, and our headers may be older. */
	ATTACH_TYPE_UPROBE_MULTI = 48,
	ATTACH_TYPE_KPROBE_SESSION = 56,
};

struct pmu_probe {
	const struct probe_pmu *pmu;
	const char *name; /* a kernel symbol or a file; NULL if `offset` is a kernel address */
	uint64_t offset, semaphore;
	bool is_return;
	pid_t pid; /* the only process to put a uprobe in, or 0 */
};

/* Gives the perf event's own descriptor. */
int pmu_open_event(const struct pmu_probe *probe);
int link_create_pmu(int program, const struct pmu_probe *probe, uint64_t cookie);
int link_create_trampoline(int program);

struct multi_probe {
	uint32_t count;
	const uint64_t *cookies;
	const char **names;     /* of kernel functions; NULL to use `places` */
	const uint64_t *places; /* kernel addresses, or offsets in `path` */
	const uint64_t *semaphores;
	const char *path; /* NULL in the kernel */
	bool is_return;
	bool is_session; /* the program runs at the entry too; only in the kernel */
	pid_t pid;
};

int link_create_multi(int program, const struct multi_probe *probe);

/* The number in the name of the trampoline that an fentry or fexit link is in; 0 if unknown. */
uint64_t link_trampoline_key(int link);
/* Whether links report the hits that their kprobes missed. Tried on an event that never fires. */
bool links_report_misses(void);
/* False if the kernel does not say. */
bool link_read_misses(int link, uint64_t *misses);
/* The hits for which a program was not run, because its CPU was already in one. */
bool program_read_misses(int program, uint64_t *misses);
