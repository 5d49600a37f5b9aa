/* Debug files from the servers in DEBUGINFOD_URLS, through libdebuginfod and its cache. */
#pragma once

#include "base/memory.h"

bool download_is_configured(void);
/*
 * Downloads a debug file, and gives its path in the cache; or NULL, having told the user why.
 * `what` is for messages.
 */
const char *download_debug_file(struct arena *arena, const char *build_id, const char *what);
