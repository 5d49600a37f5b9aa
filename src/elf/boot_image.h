/* The x86 boot image, bzImage, which holds a packed vmlinux with no symbols. */
#pragma once

#include "base/error.h"

enum {
	BOOT_HEADER_SIZE = 0x250
};

bool is_boot_image(const uint8_t header[BOOT_HEADER_SIZE]);
/* Appends the vmlinux in a boot image, which is_boot_image() has accepted. `name` is for errors. */
struct error *boot_image_unpack(const char *name, const uint8_t *data, size_t size,
				struct text *out) MUST_CHECK;
