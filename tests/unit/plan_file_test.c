/* The kept file has every key, operation and format of version 1, and must never change. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <signal.h>
#include <sys/resource.h>

#include "base/file.h"
#include "plan/plan_file.h"
#include "plan/schema.h"
#include "tests/unit/plan_checksum.h"

#define KEPT_FILE "tests/fixtures/plans/version-1.plan"
static struct arena arena;

static const char *content(const char *path)
{
	CLEANUP_TEXT struct text text = {0};

	assert_null(file_read(path, PLAN_FILE_MAX_BYTES, &text));
	return arena_strdup(&arena, text_string(&text));
}

/* The plan written again, or the error's message. */
static const char *rewritten(const char *bytes, size_t length)
{
	CLEANUP_PLAN struct plan plan = {0};
	CLEANUP_TEXT struct text out = {0};
	CLEANUP_ERROR struct error *error = plan_decode(bytes, length, &plan);

	if (!error)
		assert_null(plan_encode(&plan, &out));
	return arena_strdup(&arena, error ? error->message : text_string(&out));
}

static void assert_refused(const char *text, const char *cause)
{
	const char *message = rewritten(text, strlen(text));

	if (!starts_with(message, "it") || !strstr(message, cause))
		fail_msg("expected '%s' in: %.200s", cause, message);
}

static const char *edited(const char *old, const char *new)
{
	const char *text = content(KEPT_FILE), *at = strstr(text, old);

	if (!at) {
		fail_msg("the kept file has no %s", old);
		return text;
	}
	return arena_printf(&arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static const char *forged(const char *old, const char *new)
{
	CLEANUP_TEXT struct text out = {0};
	const char *text = edited(old, new);

	assert_true(plan_with_checksum(text, strlen(text), &out));
	return arena_strdup(&arena, text_string(&out));
}

static const char *nested(const char *before, const char *middle, const char *after, int depth)
{
	while (depth--)
		middle = arena_printf(&arena, "%s%s%s", before, middle, after);
	return middle;
}

static void version_1_keeps_its_meaning(void **state)
{
	CLEANUP_PLAN struct plan plan = {0};

	(void)state;
	assert_int_equal(error_report(plan_load(KEPT_FILE, &plan)), 0);
	const struct plan_site *exit = plan.sites.items, *body = exit + 1, *user = exit + 2;
	const struct expr *load = exit->captures.items[3].source;
	const struct capture *text = &body->captures.items[2];
	const struct plan_format *parts = body->values.items->format.children.items;

	assert_true(exit->kind == SITE_RETURN && exit->from_glob && !exit->is_inlined);
	assert_int_equal(exit->place.anchor_offset, 3500000);
	assert_true(exit->filter->left->condition->is_glob);
	assert_string_equal(exit->filter->left->left->name, "\377a");
	assert_true(expr_equal(
		load,
		expr_load(&arena,
			  expr_offset(&arena,
				      expr_at_entry(&arena, expr_leaf(&arena, EXPR_ARGUMENT, 0)),
				      -8),
			  8, SPACE_KERNEL)));
	assert_true(expr_equal(body->captures.items->source, expr_address(&arena, 1, "g", -16)));
	assert_true(text->kind == CAPTURE_STRING && text->space == SPACE_USER);
	assert_true(expr_equal(
		text->length,
		expr_swap(&arena,
			  expr_bits(&arena, expr_leaf(&arena, EXPR_REGISTER, 12), 4, 20, true),
			  2)));
	assert_int_equal(body->captures.items[3].source->number, UINT64_C(1) << 63);
	for (const struct expr *link = body->captures.items[1].source; link->left;
	     link = link->left)
		assert_int_equal(link->left->kind,
				 link->kind == EXPR_ADD ? EXPR_CURRENT : link->kind - 1);
	assert_true(parts[9].kind == FORMAT_ENUM && parts[9].first_bit == 3 && parts[9].bits == 5);
	assert_int_equal(parts[9].enumerators.items->value, UINT64_MAX);
	assert_string_equal(plan.images.items[user->image].path, "/usr/bin/app");
	assert_int_equal(user->semaphore, 12304);
	assert_int_equal(plan.layout.offsets[LAYOUT_TASK_THREAD_PID], 2416);
	assert_true(plan.layout.known[LAYOUT_UPID_SIZE] && !plan.layout.known[LAYOUT_UPID_NR]);
}

static const char *written_back(const char *plan)
{
	const char *text = rewritten(plan, strlen(plan));
	json_auto_t *read = json_loads(plan, 0, NULL), *written = json_loads(text, 0, NULL);

	if (!json_equal(read, written))
		fail_msg("it came back as: %.400s", text);
	return text;
}

static void every_kind_is_written_as_it_was_read(void **state)
{
	const char *kept = content(KEPT_FILE);
	/* The kinds that the kept file lacks go after a site's last capture. */
	const char *all = forged(
		"-8, 8]]\n", "-8, 8]], [\"descriptor\", [\"task\", 0]], [\"cgroup\"], "
			     "[\"sockaddr.user\", [\"retval\"], 16], [\"sock\", [\"retval\"]], "
			     "[\"packet\", [\"retval\"]], [\"strings.user\", [\"retval\"], 8, 4]");
	/* Those of pairs and of watchpoints need sites of their own. */
	const char *more = forged(
		"\"sites\": [",
		"\"sites\": [{\"event\": 0, \"place\": {\"symbol\": \"v\", \"anchor\": \"_text\"}, "
		"\"watched\": 8, \"watched_size\": 8, "
		"\"starts\": {\"key\": [[\"digest\", [\"comm\"]]]}, "
		"\"ends\": {\"key\": [[\"digest\", [\"comm\"]]]}, \"kept\": [1], "
		"\"captures\": [[\"comm\"], [\"number\", [\"written\", 1]], "
		"[\"number\", [\"since_start\"]], [\"kept\", [\"kept\", 0]]]}, ");
	const char *text = arena_printf(&arena, "%s%s", written_back(all), written_back(more));

	(void)state;
	assert_string_equal(rewritten(kept, strlen(kept)), kept);
	for (const struct operation *known = &expr_operations[EXPR_ARGUMENT]; known->name; known++)
		assert_non_null(strstr(text, arena_printf(&arena, "[\"%s", known->name)));
	for (const struct operation *known = capture_operations; known->name; known++)
		assert_non_null(strstr(text, arena_printf(&arena, "[\"%s", known->name)));
}

static void spelling_changes_nothing(void **state)
{
	const char *text = content(KEPT_FILE);
	json_auto_t *json = json_loads(text, 0, NULL);
	CLEANUP_FREE char *sorted =
		json_dumps(json, JSON_SORT_KEYS | JSON_INDENT(7) | JSON_ENSURE_ASCII);
	CLEANUP_TEXT struct text windows = {0};

	(void)state;
	text_add(&windows, "\ufeff");
	for (const char *c = sorted; *c; c++)
		text_printf(&windows, *c == '\n' ? "\r%c" : "%c", *c);
	assert_string_equal(rewritten(windows.data, windows.length), text);
	const char *other_layout = forged("\"sizeof upid\"", "\"later.field\": 8, \"sizeof upid\"");

	assert_string_equal(rewritten(other_layout, strlen(other_layout)), text);
}

static void a_cut_or_edited_file_is_refused_by_cause(void **state)
{
	const char *text = content(KEPT_FILE);

	(void)state;
	for (size_t length = 1; length < strlen(text) - 1; length++)
		assert_refused(arena_strndup(&arena, text, length), "cut short");
	assert_refused("", "empty");
	assert_refused("vfs_read count\n", "not a varsnoop plan");
	assert_refused("{}", "not a varsnoop plan");
	assert_refused("\xff\xfe{", "UTF-16");
	assert_refused(edited("3500000", "3500001"),
		       "edited or damaged: its checksum does not match");
	assert_refused(edited("\"checksum\"", "\"sum\""), "checksum is missing");
	assert_refused(edited("\"specs\":", "\"specs\""), "edited or damaged at line 4");
	assert_refused(edited("\"event\": 0,", "\"event\": 0, \"event\": 0,"), "duplicate");
	assert_refused(edited("_plan\": 1", "_plan\": 2"), "version 2 is newer");
	assert_refused(edited("_plan\": 1", "_plan\": 1.0"), "edited or damaged");
	assert_refused(edited("{", "# mine\n{"), "edited or damaged at line 1");
	assert_refused(forged("x86_64", "arm64"), "architecture 'arm64'");
}

static void a_right_checksum_excuses_nothing(void **state)
{
	static const char *const edits[][3] = {
		{"\"spec\": 2", "\"spec\": 3", "events[2]: there is no spec 3"},
		{"\"event\": 2", "\"event\": 3", "sites[2]: there is no event 3"},
		{"\"image\": 2", "\"image\": 3", "no image 3"},
		{"\"image\": 2", "\"image\": -1", "from 0 to"},
		{"\"image\": 2", "\"script\": 2", "unknown key 'script'"},
		{"\"event\": 2,", "", "'event' is missing"},
		{"\"return\": true", "\"return\": 1", "true or false"},
		{"\"name\": \"m\"", "\"name\": \"../m\"", "cannot be a module name"},
		{"/usr/bin/app", "app", "absolute path"},
		{"\"aa01\"", "\"\"", "build ID"},
		{"\"_text\"", "\"a b\"", "cannot be a kernel symbol"},
		{"3500000", "4294967296", "4 GiB"},
		{"\"at_entry\": true", "\"at_entry\": false", "not at a function's entry"},
		{"\"max_active\": 64", "\"max_active\": 5000", "max_active"},
		{"\"max_active\": 64", "\"semaphore\": 8", "semaphore"},
		{"\"frame\": [\"add\", \"%sp\", 24],", "", "needs the site's frame"},
		{"\"%sp\"", "[\"at_entry\", \"%sp\"]", "frame cannot need"},
		{"\"%sp\"", "\"%esp\"", "unknown register"},
		{"\"%sp\"", "[\"register\", 99]", "no register 99"},
		{"\"%sp\"", "[\"argument\", 0]", "away from the function's entry"},
		{"\"%sp\"", "[\"latency\"]", "away from a return"},
		{"\"%sp\"", "[\"run\"]", "unknown operation"},
		{"\"%sp\"", "[\"add.user\", 1, 2]", "unknown operation"},
		{"\"%sp\"", "[\"add\", 1]", "number of operands"},
		{"\"%sp\"", "[\"add\", 1, 2, 3]", "too many parts"},
		{"\"%sp\"", "[\"address\", 2, 0]", "site's own"},
		{"\"%sp\"", "[\"address\", 9, 0, \"g\"]", "no image 9"},
		{"\"%sp\"", "[\"match\", [\"number\", 1], \"a\"]", "only text"},
		{"\"%sp\"", "1.5", "whole number"},
		{"\"%di\"", "[\"at_entry\", \"%di\"]", "inside another"},
		{"-8, 8]", "-8, 3]", "1, 2, 4 or 8"},
		{"4, 20]", "45, 20]", "range of bits"},
		{"20], 2]", "20], 1]", "swap"},
		{"[255, 97]", "[0]", "1 to 255"},
		{"[\"holds\"", "[\"not_null\"", "filter can fail"},
		{"\"g\"], 32]", "\"g\"], 4097]", "1 to 4096 bytes"},
		{"\"g\"], 32]", "\"g\"], 31]", "past the end"},
		{"[\"number\", [\"retval\"]]", "[\"number\"]", "no source"},
		{"[\"dentry_path\"", "[\"symbol\"", "only be matched"},
		{"\"capture\": 1", "\"capture\": 4", "no capture 4"},
		{"\"capture\": 1", "\"capture\": 0", "does not suit"},
		{"\"bits\": 5", "\"bits\": 65", "65 bits"},
		{"\"first_bit\": 3", "\"first_bit\": 4294967295", "past the end"},
		{"\"kind\": \"array\"", "\"kind\": \"literal\"", "has parts"},
		{"\"kind\": \"unavailable\"", "\"kind\": \"literal\"", "no text"},
		{"\"name\": \"note\"", "\"name\": \"text\"", "two values are named"},
		{"2416", "2000000", "layout"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(edits); i++)
		assert_refused(forged(edits[i][0], edits[i][1]), edits[i][2]);
	assert_refused(forged("\"%sp\"", nested("[\"holds\",", "1", "]", 63)), "64 levels");
	assert_refused(forged("\"%sp\"", nested("[\"holds\",", "1", "]", 1000)), "limit of 64");
	assert_refused(forged("{\"kind\": \"bytes\"}",
			      nested("{\"kind\":\"array\",\"parts\":[", "", "]}", 15)),
		       "16");
	assert_refused(forged("c*", nested("a", "", "", 257)), "256 bytes");
}

static void a_failed_save_leaves_the_old_file_and_nothing_else(void **state)
{
	CLEANUP_PLAN struct plan plan = {0};
	char folder[] = "/tmp/plan-test-XXXXXX";
	const char *path = arena_printf(&arena, "%s/a.plan", mkdtemp(folder));
	struct rlimit usual;

	(void)state;
	assert_null(plan_load(KEPT_FILE, &plan));
	assert_null(file_replace(path, "old", 3));
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
	CLEANUP_ERROR struct error *error = plan_save(&plan, path);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_non_null(error);
	assert_string_equal(content(path), "old");
	assert_null(plan_save(&plan, path));
	assert_string_equal(content(path), content(KEPT_FILE));
	assert_int_equal(unlink(path), 0);
	assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(version_1_keeps_its_meaning),
		cmocka_unit_test(every_kind_is_written_as_it_was_read),
		cmocka_unit_test(spelling_changes_nothing),
		cmocka_unit_test(a_cut_or_edited_file_is_refused_by_cause),
		cmocka_unit_test(a_right_checksum_excuses_nothing),
		cmocka_unit_test(a_failed_save_leaves_the_old_file_and_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
