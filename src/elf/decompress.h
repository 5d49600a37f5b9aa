/* The formats that modules and kernels are compressed in: xz, zstd, gzip and LZ4. */
#pragma once

#include "base/error.h"

enum {
	MAGIC_SIZE = 6, /* enough of a file's start to tell its format */
	MAX_DECOMPRESSED_SIZE = 1 << 30,
};

bool is_compressed(const uint8_t magic[MAGIC_SIZE]);
/* Appends the decompressed data, whose start is_compressed() has accepted. `name` is for errors. */
struct error *decompress(const char *name, const uint8_t *data, size_t size, struct text *out)
	MUST_CHECK;
