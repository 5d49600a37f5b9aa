/*
 * Finding the code of a kernel or a module whose file holds only debug info, as SUSE's do. Lines
 * and inlined copies are probed by following the code's jumps.
 */
#pragma once

#include "elf/search.h"

/*
 * If the binary is a kernel or a module with no code, arranges a search for the code when that is
 * first read.
 */
void search_code_when_needed(const struct debug_search *options, struct binary *binary);
/*
 * An error if the binary is a kernel or a module with no code, and the search for the code finds
 * none.
 */
struct error *search_code_or_fail(struct binary *binary) MUST_CHECK;
