/* An attach type: one way in which the kernel runs a program at a site. types.h lists them. */
#pragma once

#include <linux/bpf.h>

#include "attach/options.h"
#include "bpf/abi.h"
#include "kernel/features.h"
#include "kernel/traits.h"
#include "plan/plan.h"

/*
 * The function graph tracer keeps 32 words for all return probes of a call, of any tracer, and
 * skips them all if they need more. A return takes one, and a session two.
 */
enum {
	MAX_GRAPH_RETURNS = 20,
	MAX_SESSION_RETURNS = 4,
};

/* What a site reads from its context. Registers are sets of bits, by DWARF's numbers. */
struct demands {
	uint64_t at_entry, at_return;
	uint64_t argument_words;
};

/* All that decides whether a type suits a site. */
struct candidate {
	const struct plan_site *site;
	struct demands demands;
	const struct traits *traits;
	size_t return_count;     /* at a kernel function's return, the plan's sites there; else 0 */
	bool has_recalling_line; /* some site in the body of its function reads entry values */
	bool has_ample_slots;    /* for the plan's returns, if they share a kprobe_multi link */
};

/* A place to link a program to. */
struct link_target {
	uint32_t site;
	uint64_t cookie;
	const struct plan_image *image;
	const struct plan_place *place;
	uint64_t semaphore;
};

struct link_request {
	int program;
	bool is_return, is_session;
	const struct link_target *targets;
	size_t count; /* 1, unless the type `takes_many` */
	struct kernel_addresses *addresses;
	const struct kernel_settings *settings;
	pid_t uprobe_pid;        /* the only process to put uprobes in, or 0 */
	struct watched *watched; /* for a watchpoint */
	uint32_t watched_size;
	pid_t watched_pid; /* 0 for the kernel's memory */
};

struct link_set {
	struct arena arena;
	VECTOR(int) fds;
};

/* Where the kernel counts the hits for which it did not run a program. */
enum miss_counts {
	MISSES_NOWHERE,
	MISSES_IN_PROGRAM,
	MISSES_IN_LINK_AND_PROGRAM,
	MISSES_AMONG_TRAPS, /* it counts them all, and the program counts its runs */
};

struct attach_type {
	enum attach_method method; /* what --attach calls it */
	enum feature feature;
	bool is_user;
	bool is_trampoline;    /* a program is loaded for one function, and gets its arguments */
	bool has_own_programs; /* its links have no cookie, so no two sites share a program */
	bool takes_many;       /* places in one link */
	bool hooks_returns;    /* it takes a function's return by itself, and not by breakpoints */
	bool holds_module;     /* which then cannot be unloaded */
	enum bpf_attach_type at_entry, at_return; /* what its programs are loaded for */
	enum bpf_attach_type at_both; /* for a session, in which one program runs at both; or 0 */
	enum miss_counts misses;
	/* What getting to the program costs, which the program cannot time: a hook, or a trap. */
	uint32_t function_cost_ns, body_cost_ns;

	/* Why it cannot take the site, or NULL. A NULL function takes all. */
	const char *(*obstacle)(const struct candidate *candidate);
	/* Whether calls are passed over merely because other tasks are in the function too. */
	bool (*loses_calls)(const struct candidate *candidate);
	/* Gives the link's descriptor or a negative errno. */
	int (*link)(const struct link_request *request);
	/* In place of that, where a place takes several. Gives 0 or a negative errno. */
	int (*link_several)(const struct link_request *request, struct link_set *links);
};

/* Why no BPF link can take a kernel site, or NULL. `known` is the plan's reason for this type. */
const char *function_link_obstacle(const struct plan_site *site, const char *known);
/* Whether the type attaches the site by the site's breakpoints. */
bool type_takes_breakpoints(const struct attach_type *type, const struct plan_site *site);
/* The obstacles of the types for programs that never replace a return address, and of those that
 * do. */
const char *uprobe_obstacle(const struct candidate *candidate);
const char *uretprobe_obstacle(const struct candidate *candidate);
/* False if it cannot be learnt. */
bool link_target_address(const struct link_request *request, const struct link_target *target,
			 uint64_t *address);
