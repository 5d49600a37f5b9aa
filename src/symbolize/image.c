#include "symbolize/image.h"

#include "base/log.h"
#include "elf/program.h"

bool warn_of_missing_names(struct error *error)
{
	if (!error)
		return false;
	log_warning("some addresses will lack names or lines: %s", error->message);
	error_destroy(error);
	return true;
}

void named_image_init(struct named_image *image, struct binary *binary,
		      const struct debug_search *search, bool use_dwarf)
{
	*image = (struct named_image){.search = *search};
	if (!binary)
		return;
	if (use_dwarf && !binary->debug)
		warn_of_missing_names(search_debug_file(search, binary));
	if (warn_of_missing_names(binary_symbols(binary, &image->symbols))) {
		binary_close(binary);
		image->symbols = NULL;
		return;
	}
	image->binary = image->rules.binary = binary;
	image->rules.symbols = image->symbols;
	image->is_go = program_is_go(binary);
	image->go = image->is_go ? go_table_open(binary) : NULL;
	image->wants_dwarf =
		use_dwarf && (binary->has_dwarf || (binary->debug && binary->debug->has_dwarf));
}

void named_image_deinit(struct named_image *image)
{
	if (image->dwarf)
		debug_info_close(image->dwarf);
	frame_rules_deinit(&image->rules);
	binary_close(image->binary);
}

void named_image_frames(struct named_image *image, uint64_t address, struct arena *arena,
			source_frame_vector *frames)
{
	if (image->wants_dwarf &&
	    warn_of_missing_names(debug_info_open(image->binary, &image->search, &image->dwarf)))
		image->dwarf = NULL;
	image->wants_dwarf = false;
	if (!image->dwarf || image->is_faulty)
		return;
	image->is_faulty =
		warn_of_missing_names(debug_info_frames_at(image->dwarf, address, arena, frames));
	if (image->is_faulty)
		frames->count = 0;
}
