/* The probes of the varsnoops that are running, which each keeps in a BPF map of its own. */
#pragma once

#include "attach/probes.h"
#include "base/error.h"
#include "base/vector.h"

/* Its text comes from another process: escape it. */
struct running_probe {
	pid_t pid; /* of the varsnoop, in its own PID namespace */
	const char *event, *symbol;
	uint64_t offset;    /* from `symbol` */
	const char *image;  /* a module or a program's path; NULL for vmlinux */
	const char *source; /* "fs/read_write.c:462", or NULL */
	/* For finding the source here: "_text+123", "MOD:sym+4"; NULL in a program. */
	const char *place;
	uint64_t file_offset; /* in a program */
	bool is_return;
	enum attach_method attach;
};

typedef VECTOR(struct running_probe) running_probe_vector;

/* Needs CAP_SYS_ADMIN, and says so. */
struct error *running_probes_list(struct arena *arena, running_probe_vector *probes) MUST_CHECK;
/* Lists this process's probes while the descriptor that it gives is open; -1 if it cannot. */
int running_probes_publish(const struct plan *plan, const struct probes *probes);
