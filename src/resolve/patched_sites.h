/* What live patches mean for the sites of a spec. */
#pragma once

#include "resolve/finder.h"

/* Whether the image is a live patch that the spec reaches only because a name is in it too. */
bool is_patch_in_passing(const struct finder *finder, const struct image *image);
/*
 * Where the finder has both a replaced function and a patch's function of that name, keeps only
 * one, so that a call gives one event.
 */
struct error *choose_patched_sites(struct finder *finder) MUST_CHECK;
/* Refuses a site that a live patch keeps from running. */
struct error *check_not_replaced(struct resolver *resolver, const struct site *site) MUST_CHECK;
