/* Ties a plan's images to what is running: the same builds, and their addresses on this boot. */
#pragma once

#include "base/table.h"
#include "kernel/kernel.h"
#include "kernel/peeker.h"
#include "plan/plan.h"
#include "trace/namer.h"

/* Set the first three members and leave the rest zero. */
struct images {
	const struct plan *plan;
	struct kernel *kernel;
	struct namer *namer;
	struct peeker peeker;
	uint64_t text_address;
	struct arena arena;
	struct table addresses;
};

void images_deinit(struct images *images);
/* Refuses a module that is not loaded, and any image whose build ID is not the plan's. */
struct error *images_check(const struct images *images) MUST_CHECK;
/* The run-time address of a symbol that is unique in a kernel image. */
struct error *images_address(struct images *images, uint32_t image, const char *name,
			     uint64_t *address) MUST_CHECK;
/* The same in vmlinux, which need not be among the plan's images. */
struct error *images_kernel_address(struct images *images, const char *name, uint64_t *address)
	MUST_CHECK;
