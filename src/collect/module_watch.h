/* Takes the sites of a module away when it unloads, and attaches them when it loads. */
#pragma once

#include "attach/gate.h"
#include "collect/statistics.h"

struct watched_module {
	uint32_t image;
	uint64_t
		inode; /* of its folder in sysfs, which tells one load from the next; 0 if absent */
	uint32_t loads;   /* as the gate last counted them */
	bool is_covered;  /* the probes are in for the load that is under way */
	bool awaits_init; /* some of its tracepoints are set aside until its init function has ended
			   */
};

/* Set the first five members, then call module_watch_init(). */
struct module_watch {
	const struct plan *plan;
	struct statistics *statistics;
	struct kernel_addresses *addresses;
	/* Attaches the sites that are waiting. */
	struct error *(*attach)(void *context, struct progress *progress);
	void *context;

	struct arena arena;
	VECTOR(struct watched_module) modules;
	struct load_gate gate;
	size_t arriving; /* index into `modules` */
};

/* Before the first attach: sets aside the sites that need a module which is not loaded. */
void module_watch_init(struct module_watch *watch);
/* After it. */
void module_watch_start(struct module_watch *watch);
/* Holds no more loads, and tells of those that were missed. */
void module_watch_stop(struct module_watch *watch);
void module_watch_deinit(struct module_watch *watch);
/* Cheap, unless it `is_thorough` or a module has loaded. Gives whether some site has changed. */
bool module_watch_check(struct module_watch *watch, bool is_thorough);
