/* The input is .debug_info, .debug_abbrev, .debug_str and .debug_str_offsets, with CUT between. */
#include "dwarf/scan.h"
#include "tests/fuzz/fuzz.h"

#define CUT "<cut>"

enum {
	INFO,
	ABBREVIATIONS,
	STRINGS,
	STRING_OFFSETS,
	SECTIONS,
};

static bool visit(const struct scanned_die *die, void *context)
{
	const struct unit_header *header = context;
	CLEANUP_TEXT struct text names = {0};

	require(die->offset >= header->offset && die->offset < header->end,
		"a DIE lies in its unit");
	text_add(&names, die->name ? die->name : "");
	text_add(&names, die->linkage_name ? die->linkage_name : "");
	return true;
}

static void scan_all(const struct bytes sections[SECTIONS], enum scan_kind kind)
{
	struct unit_header header;
	CLEANUP_SCANNER struct scanner scanner = {
		.info = sections[INFO],
		.abbreviations = sections[ABBREVIATIONS],
		.strings = {sections[STRINGS], sections[STRINGS], sections[STRING_OFFSETS],
			    sections[STRINGS]},
		.kind = kind,
		.visit = visit,
		.context = &header,
	};

	for (uint64_t at = 0; unit_header_read(sections[INFO], at, &header); at = header.end) {
		uint64_t candidates[] = {(header.offset + header.end) / 2, header.end - 1};

		require(header.end > at, "a unit is not empty");
		scan_unit(&scanner, &header, NULL);
		scan_unit(&scanner, &header, &(u64_vector){candidates, ARRAY_SIZE(candidates), 0});
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum scan_kind kinds[] = {SCAN_FUNCTIONS, SCAN_VARIABLES, SCAN_TYPES,
					       SCAN_ENUMERATORS};
	struct bytes sections[SECTIONS];
	uint8_t *copies[SECTIONS];

	/* Each has an allocation of its own size, so that a read past its end is caught. */
	for (size_t i = 0; i < SECTIONS; i++) {
		const uint8_t *cut = memmem(data, size, CUT, strlen(CUT));
		size_t length = cut ? (size_t)(cut - data) : size;
		size_t taken = cut ? length + strlen(CUT) : size;

		copies[i] = memcpy(xcalloc(LARGER(length, 1), 1), data, length);
		if (i == STRINGS && length)
			copies[i][length - 1] = 0;
		sections[i] = (struct bytes){copies[i], length};
		data += taken;
		size -= taken;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		scan_all(sections, kinds[i]);
	for (size_t i = 0; i < SECTIONS; i++)
		free(copies[i]);
	return 0;
}
