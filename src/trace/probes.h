/* The programs and links of a run. */
#pragma once

#include "kernel/probe_counts.h"
#include "trace/screened.h"
#include "trace/tracer.h"

typedef VECTOR(uint32_t) site_vector;

/* A program or a link, and the sites that it serves. */
struct holder {
	int fd; /* -1 once closed */
	enum attach_kind kind;
	bool is_user, is_companion;
	site_vector sites;
	bool counts_misses;
	bool has_uncounted_loss;          /* or may have: its misses are then unknown */
	struct kprobe_counts kprobe;      /* where a link does not tell of its misses */
	uint64_t misses, misses_at_start; /* the kernel's count, as last read and as it was then */
};

typedef VECTOR(struct holder) holder_vector;

struct site_state {
	enum attach_kind kind;
	bool was_attached, is_live;
	bool counts_calls; /* its companion counts the returns that it will miss */
	struct screened screened;
};

/* Zeroed, it holds nothing. */
struct probes {
	struct arena arena;
	holder_vector programs, links;
	struct site_state *sites; /* one for each of the plan's */
	size_t site_count, live_count;
	struct probe_counts kernel_counts;
	pid_t uprobe_pid; /* the only process that has our uprobes, or 0 */
};

/* Says about once a second how far a slow step has come, and asks whether to go on. */
struct progress {
	const char *verb; /* "attached" */
	tracer_interrupted *interrupted;
	void *context;
	uint64_t next_report_ns;
};

/* False means to give up. */
bool progress_step(struct progress *progress, size_t done, size_t total);

/* The site no longer counts as live, and each link that served only such sites is closed. */
void probes_retire(struct probes *probes, uint32_t site);
/* If it is told to give up, it leaves the closing to a process that nobody waits for. */
void probes_close(struct probes *probes, struct progress *progress);
void probes_deinit(struct probes *probes);
/* Makes sure that `count` more descriptors can be opened, or says what limit that takes. */
struct error *probes_reserve_descriptors(size_t count) MUST_CHECK;
