#include "elf/boot_image.h"

#include "elf/decompress.h"

/* Places in the header of the kernel's boot protocol. */
enum {
	SETUP_SECTORS_AT = 0x1f1,
	SIGNATURE_AT = 0x202,
	PAYLOAD_OFFSET_AT = 0x248,
	PAYLOAD_SIZE_AT = 0x24c,
	SECTOR_SIZE = 512,
};

static uint32_t number_at(const uint8_t *data, size_t at)
{
	uint32_t number;

	memcpy(&number, data + at, sizeof(number));
	return number;
}

bool is_boot_image(const uint8_t header[BOOT_HEADER_SIZE])
{
	return memcmp(header + SIGNATURE_AT, "HdrS", 4) == 0;
}

struct error *boot_image_unpack(const char *name, const uint8_t *data, size_t size,
				struct text *out)
{
	if (size < BOOT_HEADER_SIZE)
		return error_new("%s is truncated or corrupt: it ends inside its header", name);
	size_t start = (data[SETUP_SECTORS_AT] + 1U) * (size_t)SECTOR_SIZE +
		       number_at(data, PAYLOAD_OFFSET_AT);
	size_t length = number_at(data, PAYLOAD_SIZE_AT);

	if (start > size || length > size - start || length < MAGIC_SIZE)
		return error_new("%s is truncated or corrupt: its kernel lies outside it", name);
	if (!is_compressed(data + start))
		return error_new("%s is packed by none of gzip, lz4, xz and zstd", name);
	/* The build appends the unpacked size, except to gzip, which ends with that by itself. */
	if (data[start] != 0x1f)
		length -= sizeof(uint32_t);
	return decompress(name, data + start, length, out);
}
