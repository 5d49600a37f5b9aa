#include "tests/unit/plan_checksum.h"

#include <jansson.h>
#include <zlib.h>

bool plan_with_checksum(const char *bytes, size_t length, struct text *out)
{
	json_auto_t *json = json_loadb(bytes, length, 0, NULL);

	if (!json_is_object(json))
		return false;
	json_object_del(json, "checksum");
	CLEANUP_FREE char *content = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS);

	json_object_set_new(
		json, "checksum",
		json_sprintf("crc32:%08lx", crc32_z(0, (Bytef *)content, strlen(content))));
	CLEANUP_FREE char *whole = json_dumps(json, 0);

	text_add(out, whole);
	return true;
}
