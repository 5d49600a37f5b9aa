/* From the point of a spec to the instructions that it means. */
#pragma once

#include "resolve/finder.h"

/*
 * What is a module in one kernel is built into the next, where its functions are vmlinux's. Points
 * the finder there if its function has a name that no other has.
 */
void look_past_builtin_module(struct finder *finder);
/* Takes the first reading of `finder->spec` that names something, and finds its usable sites. */
struct error *finder_run(struct finder *finder) MUST_CHECK;
