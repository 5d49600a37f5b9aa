/* Durations and sizes as people write them. */
#pragma once

#include "base/error.h"

/* "10s", "50ms", "1.5s": a number and ns, us, ms, s, m or h. Only 0 needs no unit. */
struct error *duration_parse(const char *text, uint64_t *nanoseconds) MUST_CHECK;
/* "4096", "64K", "1.5MiB": K, M and G, in either case, are powers of 1024. */
struct error *size_parse(const char *text, uint64_t *bytes) MUST_CHECK;
