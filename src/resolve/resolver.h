/* Turns specs into a plan. */
#pragma once

#include "base/error.h"
#include "kernel/kernel.h"
#include "plan/plan.h"
#include "resolve/options.h"

struct resolver;

/* `kernel` and the options' strings must outlive it. */
struct resolver *resolver_create(struct kernel *kernel, const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);

/* Fills a zeroed plan, its layout too, or adds callees to one that has a root. The plan does not
 * depend on the resolver afterwards. */
struct error *resolver_plan(struct resolver *resolver, const struct request *requests, size_t count,
			    struct plan *plan) MUST_CHECK;

/* What there is of vmlinux. It lasts as long as the resolver. */
struct kernel_files {
	struct binary *binary; /* or NULL */
	struct btf_info *btf;  /* or NULL */
	bool is_live;
};

struct error *resolver_kernel_files(struct resolver *resolver, struct kernel_files *out) MUST_CHECK;
/* To trace a stored plan: checks its architecture, and replaces a layout of another kernel. */
struct error *resolver_adopt_plan(struct resolver *resolver, struct plan *plan) MUST_CHECK;
