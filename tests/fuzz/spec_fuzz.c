/* The input is a --file. Each line is read as a spec and as the range of -L. */
#include "spec/point.h"
#include "spec/spec_file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/spec_tree.h"

static void try_line(struct arena *arena, const char *text)
{
	const struct line_range *range;
	const struct spec *spec;

	if (succeeds(line_range_parse(arena, text, &range)))
		require(range->point.line <= range->last, "a range holds a line");
	if (!succeeds(spec_parse(arena, text, &spec)))
		return;
	for (; spec; spec = spec->alternative)
		require(spec_survives_printing(arena, spec),
			"a printed spec parses back to itself");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP_ARENA struct arena arena = {0};
	spec_line_vector lines = {0};

	if (!succeeds(spec_file_split(&arena, "input", (const char *)data, size, &lines)))
		return 0;
	vector_for_each(line, &lines)
		try_line(&arena, line->text);
	return 0;
}
