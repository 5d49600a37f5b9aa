/* Sets up whose hits count, and keeps it true as tasks come and go. */
#pragma once

#include "attach/maps.h"

/* Fills in the `scope` of settings whose `offsets` are set. */
struct error *scope_settings_init(struct settings *all, const struct trace_scope *scope) MUST_CHECK;

/* A zeroed follower follows nothing. */
struct follower {
	struct follow_bpf *skeleton;
	bool has_warned_of_room;
};

/* Enters the IDs in their map and, if the scope needs it, starts to follow new tasks. */
struct error *follower_start(struct follower *follower, const struct trace_scope *scope,
			     const struct maps *maps) MUST_CHECK;
void follower_deinit(struct follower *follower);
/* Forgets the IDs of tasks that have ended, before they are reused, and warns of what is missed. */
void follower_check(struct follower *follower, const struct trace_scope *scope,
		    const struct maps *maps);

/* Sets `uprobe_pid`, for a plan with user sites. */
void scope_narrow_uprobes(struct scope_settings *settings, const struct trace_scope *scope);
/* Whether all the threads of the process have ended, or are about to. */
bool process_is_ending(pid_t pid);
