/* Links one loaded program to the places of its jobs. */
#pragma once

#include "trace/features.h"
#include "trace/loader.h"
#include "trace/probes.h"

struct linker {
	const struct job_source *source;
	const struct kernel_settings *settings;
	struct probes *probes;
	struct progress *progress;
	bool has_given_up;
	size_t done, total; /* sites, for the progress */
	int *failures;      /* for each site, the errno that it was refused with, or 0 */
};

/* Passes over the jobs of sites that have failed already. */
void linker_link(struct linker *linker, const struct load *load, int program);
/* What an errno from the kernel can mean for this site, as a clause, and as an error. */
const char *linker_causes(const struct plan *plan, const struct plan_site *site,
			  enum attach_kind kind, int failure);
struct error *linker_refusal(const struct plan *plan, const struct plan_site *site,
			     enum attach_kind kind, int failure) MUST_CHECK;
