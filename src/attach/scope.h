/* Sets up whose hits count, and keeps it true as tasks come and go. */
#pragma once

#include "attach/maps.h"

/* Fills in the `scope` of settings whose `offsets` are set. */
struct error *scope_settings_init(struct settings *all, const struct trace_scope *scope) MUST_CHECK;

/* A zeroed follower follows nothing. */
struct follower {
	struct follow_bpf *skeleton;
	bool has_warned_of_leader, has_warned_of_room;
};

/* Enters the IDs in their map and, if the scope needs it, starts to follow new tasks. */
struct error *follower_start(struct follower *follower, const struct trace_scope *scope,
			     const struct maps *maps) MUST_CHECK;
void follower_deinit(struct follower *follower);
/* Forgets the IDs of tasks that have ended, before they are reused, and warns of what is missed. */
void follower_check(struct follower *follower, const struct trace_scope *scope,
		    const struct maps *maps, pid_t uprobe_pid);

/* The only process that needs uprobes, or 0 if all do. */
pid_t scope_uprobe_pid(const struct scope_settings *settings);
