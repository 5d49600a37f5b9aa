#include "dwarf/reader.h"

void note_failure(struct debug_info *info, struct error *error)
{
	if (info->failure)
		error_destroy(error);
	else
		info->failure = error;
}

struct error *take_failure(struct debug_info *info)
{
	struct error *error = info->failure;

	info->failure = NULL;
	if (!info->corruption)
		return error;
	error_destroy(error);
	return error_hint(error_new("%s", info->corruption),
			  "install or copy the file again, or do without it: --no-dwarf");
}
