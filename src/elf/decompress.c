#include "elf/decompress.h"

#define ZLIB_CONST

#include <lz4.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum {
	STEP_SIZE = 256 * 1024,
	LZ4_LEGACY_BLOCK_SIZE = 8 << 20,
};

/*
 * A decompressor stops at the first fault or past the size limit, and says whether it reached the
 * end.
 */
typedef bool decompressor(const uint8_t *data, size_t size, struct text *out);

static bool decompress_xz(const uint8_t *data, size_t size, struct text *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECOMPRESSED_SIZE, 0);

	stream.next_in = data;
	stream.avail_in = size;
	while (status == LZMA_OK && out->length <= MAX_DECOMPRESSED_SIZE) {
		stream.next_out = (uint8_t *)text_reserve(out, STEP_SIZE);
		stream.avail_out = STEP_SIZE;
		status = lzma_code(&stream, LZMA_FINISH);
		out->length += STEP_SIZE - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool decompress_zstd(const uint8_t *data, size_t size, struct text *out)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer input = {data, size, 0};
	bool is_whole = false;

	while (stream && !is_whole && out->length <= MAX_DECOMPRESSED_SIZE) {
		ZSTD_outBuffer output = {text_reserve(out, STEP_SIZE), STEP_SIZE, 0};
		size_t status = ZSTD_decompressStream(stream, &output, &input);

		out->length += output.pos;
		is_whole = status == 0 && input.pos == size;
		if (ZSTD_isError(status) || (input.pos == size && output.pos < STEP_SIZE))
			break;
	}
	ZSTD_freeDStream(stream);
	return is_whole;
}

static bool decompress_gzip(const uint8_t *data, size_t size, struct text *out)
{
	const int gzip_header = 16;
	z_stream stream = {.next_in = data, .avail_in = (uInt)size};
	int status = inflateInit2(&stream, MAX_WBITS + gzip_header);

	while (status == Z_OK && out->length <= MAX_DECOMPRESSED_SIZE) {
		stream.next_out = (uint8_t *)text_reserve(out, STEP_SIZE);
		stream.avail_out = STEP_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);
		out->length += STEP_SIZE - stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

/* Kernels use the legacy frame, which liblz4 does not read: a magic number, then sized blocks. */
static bool decompress_lz4(const uint8_t *data, size_t size, struct text *out)
{
	uint32_t packed;
	size_t at = sizeof(packed);

	while (size - at >= sizeof(packed) && out->length <= MAX_DECOMPRESSED_SIZE) {
		memcpy(&packed, data + at, sizeof(packed));
		at += sizeof(packed);
		if (packed > size - at || packed > LZ4_MAX_INPUT_SIZE)
			return false;
		int length = LZ4_decompress_safe((const char *)data + at,
						 text_reserve(out, LZ4_LEGACY_BLOCK_SIZE),
						 (int)packed, LZ4_LEGACY_BLOCK_SIZE);

		if (length < 0)
			return false;
		out->length += (size_t)length;
		at += packed;
	}
	return at == size && out->length <= MAX_DECOMPRESSED_SIZE;
}

struct compression_format {
	const char *name, *magic;
	size_t magic_size;
	decompressor *run;
};

static const struct compression_format *format_of(const uint8_t *magic)
{
	static const struct compression_format formats[] = {
		{"xz", "\xfd\x37\x7a\x58\x5a\x00", 6, decompress_xz},
		{"zstd", "\x28\xb5\x2f\xfd", 4, decompress_zstd},
		{"gzip", "\x1f\x8b", 2, decompress_gzip},
		{"lz4", "\x02\x21\x4c\x18", 4, decompress_lz4},
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (memcmp(magic, formats[i].magic, formats[i].magic_size) == 0)
			return &formats[i];
	}
	return NULL;
}

bool is_compressed(const uint8_t magic[MAGIC_SIZE])
{
	return format_of(magic) != NULL;
}

struct error *decompress(const char *name, const uint8_t *data, size_t size, struct text *out)
{
	const struct compression_format *format = size >= MAGIC_SIZE ? format_of(data) : NULL;

	if (format && format->run(data, size, out))
		return NULL;
	if (out->length > MAX_DECOMPRESSED_SIZE)
		return error_hint(error_new("%s unpacks to more than the limit of %d MiB", name,
					    MAX_DECOMPRESSED_SIZE >> 20),
				  "unpack it first; a plain file may have any size");
	return error_new("%s is truncated or corrupt: its %s data cannot be unpacked", name,
			 format ? format->name : "compressed");
}
