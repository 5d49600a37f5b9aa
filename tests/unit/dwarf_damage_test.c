/* Damaged or missing debug info gives an error that names the file, and never a crash. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>

#include "base/file.h"
#include "dwarf/file.h"
#include "dwarf_support.h"

#define SCRATCH DWARF_FIXTURES "/damaged"

struct extent {
	size_t offset, size;
};

static void read_build(const char *path, struct text *bytes)
{
	bytes->length = 0;
	dwarf_must(file_read(path, 1 << 24, bytes));
}

static void write_file(const char *path, const struct text *bytes)
{
	CLEANUP_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(file_write_all(fd, bytes->data, bytes->length), 0);
}

/* Its size is 0 if there is no such section. */
static struct extent extent_of(const char *path, const char *name)
{
	GElf_Shdr header = {0};
	struct binary *binary;

	dwarf_must(binary_open(path, &binary));
	gelf_getshdr(find_section(binary->elf, name, NULL), &header);
	binary_close(binary);
	return (struct extent){header.sh_offset, header.sh_size};
}

static struct error *read_variables(struct debugged *file, const struct code_point *point)
{
	variable_vector variables = {0};
	range_vector ranges = {0};
	string_vector names = {0};

	TRY(debug_info_variables(file->info, point, &file->arena, &variables));
	vector_for_each(variable, &variables) {
		TRY(debug_info_ranges(file->info, point, variable, &file->arena, &ranges));
		TRY(type_member_names(&file->arena, variable->type, &names));
	}
	return NULL;
}

static struct error *read_everything(struct debugged *file)
{
	function_vector functions = {0};
	code_point_vector points = {0};
	const struct type *type;
	struct variable global;

	TRY(binary_open(file->path, &file->binary));
	TRY(debug_info_open(file->binary, NULL, &file->info));
	TRY(debug_info_find_functions(file->info, "scale", false, &file->arena, &functions));
	TRY(debug_info_find_functions(file->info, "*", true, &file->arena, &functions));
	vector_for_each(function, &functions)
		TRY(debug_info_prototype(file->info, (*function)->instances.items[0], &type));
	TRY(debug_info_find_lines(file->info, NULL, "known.c", 0, UINT32_MAX, &file->arena,
				  &points));
	vector_for_each(point, &points)
		TRY(read_variables(file, point));
	TRY(debug_info_type(file->info, NULL, TYPE_STRUCT, "record", &type));
	return debug_info_global(file->info, NULL, "first_record", &global);
}

static struct error *try_file(const char *path)
{
	struct debugged file = {.path = path};
	struct error *error = read_everything(&file);

	debugged_close(&file);
	return error;
}

static void assert_names(const struct error *error, const char *name, const char *what)
{
	if (!error || !strstr(error->message, name))
		fail_msg("%s: %s", what, error ? error->message : "no error");
}

static void a_section_with_its_second_half_overwritten_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{"gcc_O2_dwarf5", ".debug_info"},     {"gcc_O2_dwarf5", ".debug_abbrev"},
		{"gcc_O2_dwarf5", ".debug_line"},     {"gcc_O2_dwarf5", ".debug_str"},
		{"gcc_O2_dwarf5", ".debug_loclists"}, {"gcc_O2_dwarf5", ".debug_aranges"},
		{"gcc_O2_zlib", ".debug_info"},       {"gcc_O2_zstd", ".debug_info"},
		{"gcc_O2_frames", ".debug_frame"},    {"clang_O2_dwarf5", ".debug_str_offsets"},
	};
	CLEANUP_ARENA struct arena arena = {0};
	CLEANUP_TEXT struct text bytes = {0};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *path = arena_printf(&arena, DWARF_FIXTURES "/%s/known", cases[i][0]);
		struct extent section = extent_of(path, cases[i][1]);

		dwarf_must(try_file(path));
		read_build(path, &bytes);
		memset(bytes.data + section.offset + section.size / 2, 0x7f,
		       (section.size + 1) / 2);
		write_file(SCRATCH, &bytes);
		CLEANUP_ERROR struct error *error = try_file(SCRATCH);

		assert_names(error, SCRATCH, cases[i][1]);
	}
}

/* The unit's length is still right, so only reading its DIEs shows the hole. */
static void zeros_that_hide_a_name_are_not_a_miss(void **state)
{
	const char *path = DWARF_FIXTURES "/gcc_O2_dwarf5/known";
	struct extent section = extent_of(path, ".debug_info");
	CLEANUP_TEXT struct text bytes = {0};
	function_vector functions = {0};
	struct debugged file;
	uint32_t length;

	(void)state;
	read_build(path, &bytes);
	memcpy(&length, bytes.data + section.offset, sizeof(length));
	memset(bytes.data + section.offset + 64, 0, length - 128);
	write_file(SCRATCH, &bytes);
	debugged_open(&file, SCRATCH);
	CLEANUP_ERROR struct error *error =
		debug_info_find_functions(file.info, "shadows", false, &file.arena, &functions);

	assert_names(error, SCRATCH, "zeros");
	debugged_close(&file);
}

static uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return *seed >> 33;
}

static void random_damage_does_no_harm(void **state)
{
	static const char *const builds[] = {"gcc_O2_dwarf5", "gcc_O2_dwarf4", "gcc_O2_lto",
					     "gcc_O2_frames", "clang_O2_dwarf5"};
	const char *rounds = getenv("DAMAGE_ROUNDS");
	CLEANUP_TEXT struct text bytes = {0};
	uint64_t seed = 1, refused = 0;

	(void)state;
	for (uint64_t round = 0; round < strtoull(rounds ?: "500", NULL, 10); round++) {
		CLEANUP_ARENA struct arena arena = {0};
		const char *path = arena_printf(&arena, DWARF_FIXTURES "/%s/known",
						builds[round % ARRAY_SIZE(builds)]);
		enum section_id id = round % 2 ? next_random(&seed) % SECTION_COUNT : SECTION_INFO;
		struct extent section = extent_of(path, section_name(id));

		if (!section.size)
			continue;
		read_build(path, &bytes);
		for (uint64_t left = 1 + next_random(&seed) % 4; left; left--)
			bytes.data[section.offset + next_random(&seed) % section.size] =
				(char)next_random(&seed);
		write_file(SCRATCH, &bytes);
		CLEANUP_ERROR struct error *error = try_file(SCRATCH);

		refused += error && strstr(error->message, SCRATCH);
	}
	assert_in_range(refused, 50, UINT64_MAX);
}

/* Spoils the name under which the program knows one .dwo, or the ID that it expects there. */
static struct error *try_split(bool spoils_id, const char *function)
{
	const char *path = DWARF_FIXTURES "/gcc_O2_split5/known";
	const size_t id_offset = 12;
	CLEANUP_TEXT struct text bytes = {0};
	function_vector functions = {0};
	struct debugged file;

	read_build(path, &bytes);
	if (spoils_id)
		bytes.data[extent_of(path, ".debug_info").offset + id_offset]++;
	else
		*(char *)memmem(bytes.data, bytes.length, "known.dwo", strlen("known.dwo")) = 'g';
	write_file(SCRATCH, &bytes);
	debugged_open(&file, SCRATCH);
	struct error *error =
		debug_info_find_functions(file.info, function, false, &file.arena, &functions);

	assert_int_equal(functions.count, !error);
	debugged_close(&file);
	return error;
}

static void a_missing_or_stale_dwo_or_dwz_file_is_named(void **state)
{
	CLEANUP_ERROR struct error *missing = try_split(false, "shadows");
	CLEANUP_ERROR struct error *stale = try_split(true, "shadows");
	CLEANUP_TEXT struct text bytes = {0};

	(void)state;
	assert_names(missing, "gnown.dwo, which is missing", "missing");
	assert_names(stale, "known.dwo is not from the same build", "stale");
	dwarf_must(try_split(false, "other_file"));
	read_build(DWARF_FIXTURES "/gcc_O2_shared/known", &bytes);
	write_file(SCRATCH, &bytes);
	CLEANUP_ERROR struct error *alone = try_file(SCRATCH);

	assert_names(alone, "shared.debug", "dwz");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_section_with_its_second_half_overwritten_is_refused),
		cmocka_unit_test(zeros_that_hide_a_name_are_not_a_miss),
		cmocka_unit_test(a_missing_or_stale_dwo_or_dwz_file_is_named),
		cmocka_unit_test(random_damage_does_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
