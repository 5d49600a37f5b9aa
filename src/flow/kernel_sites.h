/* Finds the exits of functions in the running kernel's code. */
#pragma once

#include "kernel/addresses.h"
#include "plan/plan.h"

/*
 * Gives breakpoints to each of these return sites whose every exit can be probed. The others are
 * left as they are: an event at a tail call would lack the result that a kretprobe gives.
 */
void kernel_sites_prepare(struct plan *plan, const uint32_t *sites, size_t count,
			  struct kernel_addresses *addresses);
