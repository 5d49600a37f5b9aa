/* The programs and links of a run, and the state of each site. */
#pragma once

#include "attach/route.h"
#include "kernel/probe_counts.h"

typedef VECTOR(uint32_t) site_index_vector;

/* Bounds on the times that a kprobe has fired without its program being run. */
struct skip_bounds {
	int64_t least, most;
	bool is_known;
};

/* A loaded program or a link, and the sites that it serves. */
struct attachment {
	int fd; /* -1 once closed */
	const struct attach_type *type;
	bool is_entry_probe;
	site_index_vector sites;
	struct link_request narrow; /* that made a link for `uprobe_pid`; else zeroed */

	bool counts_misses;
	bool has_uncounted_loss;          /* or may have: its misses are then unknown */
	uint64_t misses, misses_at_start; /* the kernel's count, as last read and as it was then */
	struct kprobe_counts kprobe;      /* where a link does not tell of its misses */
	uint64_t last_firings;            /* of that kprobe, once closed */
	struct skip_bounds skips; /* of that kprobe: at the start, or at the stop since then */
};

typedef VECTOR(struct attachment) attachment_vector;

enum site_status {
	SITE_WAITING, /* for the next attach_sites() */
	SITE_LIVE,
	SITE_SKIPPED, /* the kernel takes it by no attach type */
	SITE_ABSENT,  /* until its module or its process is there; it may have been live */
	SITE_RETIRED, /* it was live; what it counted still holds */
};

struct site_state {
	enum site_status status;
	const struct attach_type *type; /* that it has, or is to try next */
	type_set tried;
	int failure;       /* the errno with which the kernel has just refused it, or 0 */
	const char *cause; /* why it is skipped */
	const struct attach_type *counted_type; /* that it had when it was last live, or NULL */
	bool counts_calls; /* its entry probe counts the returns that it will miss */
};

/* Zeroed, it holds nothing. */
struct probes {
	struct arena arena;
	attachment_vector programs, links;
	struct site_state *sites; /* one for each of the plan's */
	size_t site_count, live_count, absent_count;
	bool has_started;    /* from then on, a site that the kernel refuses is only skipped */
	pid_t watched_pid;   /* whose variables are watched, or 0 */
	bool defers_closing; /* links that are retired go into `unclosed` */
	VECTOR(int) unclosed;
	struct probe_counts kernel_counts;
	pid_t uprobe_pid; /* the only process that has our uprobes, or 0 */
};

/* Asked between the slow steps of attaching and detaching; true gives up at once. */
typedef bool interruption_check(void *context);

/* Says about once a second how far a slow step has come, and asks whether to go on. */
struct progress {
	const char *verb; /* "attached" */
	interruption_check *interrupted;
	void *context;
	uint64_t next_report_ns;
};

/* False means to give up. */
bool progress_step(struct progress *progress, size_t done, size_t total);

/* Brings `misses` up to date. False if they cannot be known. A closed one keeps its count. */
bool attachment_read_misses(struct probes *probes, struct attachment *attachment, bool is_link);
/* A live or absent site is retired. What served the site, and serves no live one, is closed. */
void probes_retire(struct probes *probes, uint32_t site);
/* The same, but the site becomes absent, unless it has been retired. */
void probes_set_aside(struct probes *probes, uint32_t site);
/* An absent site becomes one that waits. */
void probes_recall(struct probes *probes, uint32_t site);
/* Closes and forgets the newest links and programs, so that these numbers are left. */
void probes_take_back(struct probes *probes, size_t links, size_t programs);
/*
 * Closes everything, after which all sites are waiting again. If it is told to give up, it leaves
 * the closing to a process that nobody waits for.
 */
void probes_close(struct probes *probes, struct progress *progress);
void probes_deinit(struct probes *probes);
/* Makes sure that `count` more descriptors can be opened, or says what limit that takes. */
struct error *probes_reserve_descriptors(size_t count) MUST_CHECK;
