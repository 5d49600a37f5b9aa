/* The input is a plan file, tried as it is and with its checksum made right. */
#include "base/log.h"
#include "output/definition.h"
#include "plan/plan_file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/plan_checksum.h"

static void try_plan(const char *bytes, size_t length)
{
	CLEANUP_PLAN struct plan plan = {0};
	CLEANUP_PLAN struct plan again = {0};
	CLEANUP_TEXT struct text first = {0};
	CLEANUP_TEXT struct text second = {0};

	if (!succeeds(plan_decode(bytes, length, &plan)))
		return;
	require(succeeds(plan_encode(&plan, &first)) &&
			succeeds(plan_decode(first.data, first.length, &again)) &&
			succeeds(plan_encode(&again, &second)) &&
			equals(text_string(&first), text_string(&second)),
		"a plan that loads is stored unchanged");
	/* -D stops at its first refusal, so it gets each value alone. */
	vector_for_each(site, &again.sites) {
		vector_for_each(value, &site->values) {
			struct plan_site alone = *site;

			alone.filter = NULL;
			alone.values.items = value;
			alone.values.count = 1;
			plan.sites.items[0] = alone;
			plan.sites.count = 1;
			succeeds(definition_print(&plan, &second));
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP_TEXT struct text forged = {0};

	log_set_level(LOG_QUIET);
	try_plan((const char *)data, size);
	if (plan_with_checksum((const char *)data, size, &forged))
		try_plan(forged.data, forged.length);
	return 0;
}
