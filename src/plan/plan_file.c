/* The envelope of a plan file: its version, architecture and checksum, and its lines. */
#include "plan/plan_file.h"

#include <zlib.h>

#include "arch/architecture.h"
#include "base/file.h"
#include "plan/from_json.h"
#include "plan/to_json.h"
#include "plan/validate.h"

#define VERSION_KEY "varsnoop_plan"
#define MAKE_AGAIN "make it again with --save-plan"
#define MAKE_SMALLER "narrow the specs, or split them over several plans"

static int add_to_checksum(const char *bytes, size_t length, void *checksum)
{
	*(uLong *)checksum = crc32_z(*(uLong *)checksum, (const Bytef *)bytes, length);
	return 0;
}

/* The checksum of the content, whatever its spacing and the order of its keys. */
static json_t *checksum_of(const json_t *json)
{
	uLong checksum = 0;

	json_dump_callback(json, add_to_checksum, &checksum, JSON_COMPACT | JSON_SORT_KEYS);
	return json_sprintf("crc32:%08lx", checksum);
}

static int add_to_text(const char *bytes, size_t length, void *out)
{
	text_add_bytes(out, bytes, length);
	return 0;
}

static void add_lines(json_t *json, int depth, struct text *out);

/* Lists take a line an item, and so do the members of the plan and of each site. */
static void add_member(const char *key, json_t *json, int depth, struct text *out)
{
	text_printf(out, "%*s\"%s\": ", 2 * depth, "", key);
	if (!json_is_array(json) || equals(key, "filter") || equals(key, "frame")) {
		json_dump_callback(json, add_to_text, out, JSON_ENCODE_ANY);
		return;
	}
	text_add_char(out, '[');
	for (size_t i = 0; i < json_array_size(json); i++) {
		text_printf(out, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
		if (equals(key, "sites"))
			add_lines(json_array_get(json, i), depth + 1, out);
		else
			json_dump_callback(json_array_get(json, i), add_to_text, out,
					   JSON_ENCODE_ANY);
	}
	text_printf(out, "\n%*s]", 2 * depth, "");
}

static void add_lines(json_t *json, int depth, struct text *out)
{
	const char *separator = "{\n";

	for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
		text_add(out, separator);
		add_member(json_object_iter_key(at), json_object_iter_value(at), depth + 1, out);
		separator = ",\n";
	}
	text_printf(out, "\n%*s}", 2 * depth, "");
}

/* Once parsed, a small item takes a hundred times its bytes. */
static struct error *check_item_count(const char *bytes, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += bytes[i] == ',' || bytes[i] == '[' || bytes[i] == '{';
	if (count <= PLAN_FILE_MAX_ITEMS)
		return NULL;
	return error_hint(
		error_new("the plan has more items than the limit of %d", PLAN_FILE_MAX_ITEMS),
		MAKE_SMALLER);
}

struct error *plan_encode(const struct plan *plan, struct text *out)
{
	size_t start = out->length;

	TRY(error_prefix(plan_validate(plan), "the plan cannot be stored"));
	json_auto_t *json =
		json_pack("{s:i,s:s}", VERSION_KEY, PLAN_FILE_VERSION, "architecture", arch->name);

	if (json_object_update_new(json, plan_to_json(plan)) ||
	    json_object_set_new(json, "checksum", checksum_of(json)))
		return error_new("there is not enough memory to store the plan");
	add_lines(json, 0, out);
	text_add_char(out, '\n');
	if (out->length - start > PLAN_FILE_MAX_BYTES)
		return error_hint(error_new("the plan is larger than the limit of %d MiB",
					    PLAN_FILE_MAX_BYTES >> 20),
				  MAKE_SMALLER);
	return check_item_count(out->data + start, out->length - start);
}

static struct error *not_a_plan(void)
{
	return error_hint(error_new("it is not a varsnoop plan"),
			  "--save-plan makes plans; a list of specs goes to --file");
}

static struct error *explain_bad_json(const char *bytes, size_t length, const json_error_t *cause)
{
	bool is_in_character = json_error_code(cause) == json_error_invalid_utf8;
	size_t start = 0;

	while (start < length && bytes[start] && strchr(" \t\r\n", bytes[start]))
		start++;
	if (start == length)
		return error_hint(error_new("it is empty"), MAKE_AGAIN);
	if (length >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2) ||
			    !memcmp(bytes, "{", 2)))
		return error_hint(error_new("it is in UTF-16"),
				  "copy it unchanged, or convert it to UTF-8 with iconv");
	if (bytes[start] != '{' && !memmem(bytes, length, VERSION_KEY, strlen(VERSION_KEY)))
		return not_a_plan();
	if (json_error_code(cause) == json_error_out_of_memory || !*cause->text)
		return error_new("there is not enough memory to read it");
	if (json_error_code(cause) != json_error_end_of_input_expected &&
	    (size_t)cause->position + (is_in_character ? 3 : 0) >= length)
		return error_hint(error_new("it is cut short after %zu bytes", length),
				  "copy it again, or " MAKE_AGAIN);
	return error_hint(
		error_new("it was edited or damaged at line %d: %s", cause->line, cause->text),
		MAKE_AGAIN);
}

/* Checks the envelope and takes it off. The version comes first, since it may change the rest. */
static struct error *open_envelope(json_t *json)
{
	json_int_t version = json_integer_value(json_object_get(json, VERSION_KEY));
	json_auto_t *stored = json_incref(json_object_get(json, "checksum"));

	if (!json_object_get(json, VERSION_KEY))
		return not_a_plan();
	if (version < 1)
		return error_hint(error_new("it was edited or damaged: it has no format version"),
				  MAKE_AGAIN);
	if (version > PLAN_FILE_VERSION)
		return error_hint(
			error_new("its format version %lld is newer than this varsnoop's, %d",
				  version, PLAN_FILE_VERSION),
			"upgrade varsnoop here, or make the plan with this release");
	json_object_del(json, "checksum");
	json_auto_t *computed = checksum_of(json);

	if (!json_equal(stored, computed))
		return error_hint(error_new("it was edited or damaged: its checksum %s",
					    stored ? "does not match" : "is missing"),
				  "change the specs instead, and " MAKE_AGAIN);
	const char *architecture = json_string_value(json_object_get(json, "architecture"));

	if (!architecture || !architecture_named(architecture))
		return error_hint(error_new("it is for the architecture '%.40s', not %s",
					    architecture ?: "", arch->name),
				  MAKE_AGAIN);
	arch = architecture_named(architecture);
	json_object_del(json, "architecture");
	json_object_del(json, VERSION_KEY);
	return NULL;
}

struct error *plan_decode(const char *bytes, size_t length, struct plan *plan)
{
	json_error_t cause;

	if (length >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3)) {
		bytes += 3;
		length -= 3;
	}
	TRY(check_item_count(bytes, length));
	json_auto_t *json = json_loadb(bytes, length, JSON_REJECT_DUPLICATES, &cause);

	if (!json)
		return explain_bad_json(bytes, length, &cause);
	TRY(open_envelope(json));
	struct error *error = plan_from_json(json, plan);

	if (!error)
		error = plan_validate(plan);
	return error_hint(error_prefix(error, "it is invalid"), MAKE_AGAIN);
}

struct error *plan_save(const struct plan *plan, const char *path)
{
	CLEANUP_TEXT struct text text = {0};

	TRY(plan_encode(plan, &text));
	if (!equals(path, "-"))
		return file_replace(path, text.data, text.length);
	int failure = file_write_all(STDOUT_FILENO, text.data, text.length);

	return failure ? error_system(failure, "cannot write the plan to standard output") : NULL;
}

struct error *plan_load(const char *path, struct plan *plan)
{
	CLEANUP_TEXT struct text text = {0};
	const char *name = equals(path, "-") ? "on standard input" : path;

	TRY(equals(path, "-")
		    ? file_read_fd(STDIN_FILENO, "standard input", PLAN_FILE_MAX_BYTES, &text)
		    : file_read(path, PLAN_FILE_MAX_BYTES, &text));
	return error_prefix(plan_decode(text_string(&text), text.length, plan),
			    "cannot use the plan %s", name);
}
