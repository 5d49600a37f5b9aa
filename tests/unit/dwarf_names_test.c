/* Finding functions, variables and types by name; the scan must agree with a walk of every DIE. */
#include "dwarf_support.h"
#include "file_support.h"

static void assert_same_functions(const char *name, function_vector scanned, function_vector walked)
{
	if (scanned.count != walked.count)
		fail_msg("%s: %zu functions, but %zu by the walk", name, scanned.count,
			 walked.count);
	for (size_t i = 0; i < walked.count; i++) {
		const struct function *ours = scanned.items[i], *theirs = walked.items[i];

		assert_string_equal(ours->name, theirs->name);
		assert_int_equal(ours->line, theirs->line);
		assert_int_equal(ours->instances.count, theirs->instances.count);
		for (size_t j = 0; j < theirs->instances.count; j++)
			assert_int_equal(ours->instances.items[j]->entry,
					 theirs->instances.items[j]->entry);
	}
}

static function_vector named(struct arena *arena, const function_vector *all, const char *name)
{
	function_vector found = {0};

	vector_for_each(function, all)
		if (equals((*function)->name, name))
			vector_push(arena, &found, *function);
	return found;
}

/*
 * Asks for the first `singly` names one by one, which uses the prefilter, and for the rest at once.
 */
static void compare_with_walk(const char *path, const char *pattern, size_t singly)
{
	struct debugged walked, scanned;
	string_vector names = {0}, rest = {0};

	debugged_open(&walked, path);
	debugged_open(&scanned, path);
	debug_info_walk_every_unit(walked.info);
	function_vector all = debugged_functions(&walked, pattern);

	assert_in_range(all.count, 4, SIZE_MAX);
	vector_for_each(function, &all)
		vector_push(&walked.arena, &names, (*function)->name);
	string_vector_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++) {
		if (i == singly) {
			rest = (string_vector){names.items + i, names.count - i, 0};
			debug_info_expect_names(scanned.info, &rest);
		}
		function_vector found = debugged_functions(&scanned, names.items[i]);

		assert_same_functions(names.items[i], named(&walked.arena, &found, names.items[i]),
				      named(&walked.arena, &all, names.items[i]));
	}
	debugged_close(&scanned);
	debugged_open(&scanned, path);
	assert_same_functions(pattern, debugged_functions(&scanned, pattern), all);
	debugged_close(&scanned);
	debugged_close(&walked);
}

static void compare_build(struct debugged *file)
{
	compare_with_walk(file->path, "*", SIZE_MAX);
}

static void the_scan_finds_what_the_walk_finds_in_programs(void **state)
{
	(void)state;
	for_each_build("known", 32, compare_build);
	for_each_build("classes", 10, compare_build);
}

static void the_scan_finds_what_the_walk_finds_in_kernels(void **state)
{
	CLEANUP_ARENA struct arena arena = {0};

	(void)state;
	for (size_t i = 0; guest_kernel(i); i++) {
		const char *modules = guest_file(guest_kernel(i), "modules");

		compare_with_walk(guest_file(guest_kernel(i), "vmlinux"), "*[dg]et*name*", 8);
		compare_with_walk(arena_printf(&arena, "%s/kernel/drivers/net/veth.ko", modules),
				  "*", SIZE_MAX);
	}
}

static size_t count_instances(const struct function *function, bool is_inlined, bool is_fragment)
{
	size_t count = 0;

	vector_for_each(instance, &function->instances)
		count += (*instance)->is_inlined == is_inlined &&
			 (*instance)->is_fragment == is_fragment;
	return count;
}

static void check_instances(struct debugged *file)
{
	function_vector twins = debugged_functions(file, "twin");
	const struct function *scale = debugged_function(file, "scale");

	assert_int_equal(twins.count, 2);
	assert_string_not_equal(twins.items[0]->file, twins.items[1]->file);
	/* The fourth call is in a function that the linker discarded. */
	assert_int_equal(count_instances(scale, true, false), 3);
	assert_int_equal(debugged_functions(file, "discarded").count, 0);
	assert_int_equal(debugged_functions(file, "sca").count, 0);
	if (!strstr(file->path, "gcc_O2_dwarf"))
		return;
	const struct function *split = debugged_function(file, "split");

	assert_int_equal(count_instances(split, false, true), 1);
	assert_false(debugged_function(file, "cloned")->instances.items[0]->follows_convention);
	assert_true(debugged_function(file, "stacked")->instances.items[0]->follows_convention);
}

static void instances_are_told_apart(void **state)
{
	(void)state;
	for_each_build("known", 32, check_instances);
}

static bool has_outer_variable(struct debugged *file, uint64_t address, const char *name)
{
	variable_vector variables = {0};
	struct code_point point;

	dwarf_must(debug_info_point_at(file->info, address, &point));
	dwarf_must(debug_info_variables(file->info, &point, &file->arena, &variables));
	vector_for_each(variable, &variables)
		if (equals(variable->name, name))
			return variable->kind == VARIABLE_OUTER;
	return false;
}

static void check_addresses(struct debugged *file)
{
	const struct instance *run = debugged_function(file, "other_file")->instances.items[0];
	const struct instance *found;
	source_frame_vector frames = {0};

	dwarf_must(debug_info_instance_at(file->info, 0, &found));
	assert_null(found);
	if (run->is_inlined)
		return;
	dwarf_must(debug_info_instance_at(file->info, run->entry + 1, &found));
	assert_ptr_equal(found, run);
	uint64_t address = run->entry;

	for (; frames.count < 2; address++) {
		assert_in_range(address, run->entry, run->entry + 64);
		frames.count = 0;
		dwarf_must(debug_info_frames_at(file->info, address, &file->arena, &frames));
	}
	assert_true(has_outer_variable(file, address - 1, "value"));
	assert_string_equal(frames.items[0].function, "scale");
	assert_true(source_path_matches(frames.items[0].file, "dwarf/known.h"));
	assert_string_equal(frames.items[1].function, "other_file");
	assert_int_equal(frames.items[1].line, run->function->line + 2);
}

static void addresses_lead_to_inlined_calls(void **state)
{
	(void)state;
	for_each_build("known", 32, check_addresses);
}

static struct member member_of(const struct type *type, const char *name, uint64_t first_bit,
			       uint32_t bits)
{
	struct member member;

	dwarf_must(type_find_member(type, name, &member));
	assert_non_null(member.type);
	assert_int_equal(member.first_bit, first_bit);
	assert_int_equal(member.bits, bits);
	return member;
}

static void assert_fails_with(struct error *error, const char *words)
{
	assert_non_null(error);
	assert_non_null(strstr(error ? error->message : "", words));
	error_destroy(error);
}

static void check_types(struct debugged *file)
{
	const struct enumerator *enumerator;
	const struct type *type;
	bool is_signed;

	dwarf_must(debug_info_type(file->info, NULL, TYPE_STRUCT, "record", &type));
	assert_non_null(type);
	assert_int_equal(type_size(type), 40);
	member_of(type, "narrow", 8, 3);
	member_of(type, "wide", 11, 13);
	assert_true(member_of(type, "negative", 24, 5).type->is_signed);
	member_of(type, "high", 96, 0);
	assert_int_equal(member_of(type, "grid", 128, 0).type->target->count, 3);
	assert_true(member_of(type, "mood", 224, 0).type->is_signed);
	assert_int_equal(member_of(type, "rest", 320, 0).type->count, 0);
	dwarf_must(debug_info_type(file->info, NULL, TYPE_STRUCT, "hidden", &type));
	member_of(type, "secret", 0, 0);
	dwarf_must(debug_info_type(file->info, NULL, TYPE_UNION, "record", &type));
	assert_null(type);
	assert_fails_with(debug_info_type(file->info, NULL, TYPE_STRUCT, "clash", &type),
			  "names different types");
	dwarf_must(debug_info_enumerator(file->info, NULL, "MOOD_LOW", &enumerator, &is_signed));
	assert_int_equal(enumerator->value, -2);
	assert_true(is_signed);
}

static void types_have_their_layout(void **state)
{
	(void)state;
	for_each_build("known", 32, check_types);
}

static void check_globals(struct debugged *file)
{
	struct symbol_table *symbols;
	struct variable variable;

	dwarf_must(binary_symbols(file->binary, &symbols));
	dwarf_must(debug_info_global(file->info, NULL, "first_record", &variable));
	assert_int_equal(variable.location.kind, LOCATION_MEMORY);
	assert_int_equal(variable.location.expr->number,
			 symbol_table_find(symbols, "first_record")->address);
	dwarf_must(debug_info_global(file->info, NULL, "calls", &variable));
	assert_null(variable.type);
	assert_fails_with(debug_info_global(file->info, NULL, "twin_count", &variable),
			  "several variables");
}

static void globals_are_found_or_refused(void **state)
{
	(void)state;
	for_each_build("known", 32, check_globals);
}

static void check_classes(struct debugged *file)
{
	const struct function *method = debugged_function(file, "outer::inner::Derived::method");
	const member_vector *parameters;
	const struct type *prototype;
	struct variable depth;

	assert_ptr_equal(
		debugged_function(file, "_ZN5outer5inner7Derived6methodERKNS0_4BaseENS0_5OwnerE"),
		method);
	assert_int_equal(debugged_functions(file, "method").count, 2);
	assert_int_equal(debugged_functions(file, "outer::twice").count, 2);
	assert_string_equal(debugged_function(file, "twice<int>")->name, "outer::twice<int>");
	assert_int_equal(debugged_functions(file, "inner::twice").count, 0);
	dwarf_must(debug_info_prototype(file->info, method->instances.items[0], &prototype));
	dwarf_must(type_members(prototype, &parameters));
	assert_int_equal(parameters->count, 3);
	assert_string_equal(parameters->items[0].name, "this");
	member_of(type_strip(parameters->items[0].type)->target, "base_field", 0, 0);
	member_of(type_strip(parameters->items[0].type)->target, "own_field", 64, 0);
	const struct type *reference = type_strip(parameters->items[1].type);

	assert_int_equal(reference->kind, TYPE_POINTER);
	assert_false(type_strip(reference->target)->is_passed_by_reference);
	assert_true(type_strip(parameters->items[2].type)->is_passed_by_reference);
	dwarf_must(debug_info_global(file->info, NULL, "outer::inner::depth", &depth));
	assert_int_equal(depth.location.kind, LOCATION_MEMORY);
}

static void classes_have_qualified_names_and_bases(void **state)
{
	(void)state;
	for_each_build("classes", 10, check_classes);
}

static void a_module_is_relocated_to_its_symbols(void **state)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct symbol_table *symbols;
	struct variable variable;
	struct debugged file;

	(void)state;
	debugged_open(&file, arena_printf(&arena, "%s/kernel/drivers/net/dummy.ko",
					  guest_file(guest_kernel(0), "modules")));
	dwarf_must(binary_symbols(file.binary, &symbols));
	uint64_t address = debugged_function(&file, "dummy_init_module")->instances.items[0]->entry;
	const struct expr *frame;
	uint64_t entry;

	assert_int_equal(address, symbol_table_find(symbols, "dummy_init_module")->address);
	dwarf_must(debug_info_frame(file.info, address, &entry, &frame));
	assert_int_equal(frame->kind, EXPR_REGISTER);
	dwarf_must(debug_info_global(file.info, NULL, "numdummies", &variable));
	assert_int_equal(variable.location.expr->number,
			 symbol_table_find(symbols, "numdummies")->address);
	dwarf_must(debug_info_global(file.info, NULL, "nr_cpu_ids", &variable));
	assert_non_null(variable.type);
	assert_int_equal(variable.location.kind, LOCATION_NONE);
	debugged_close(&file);
}

static void paths_match_from_a_folder_on(void **state)
{
	(void)state;
	assert_true(source_path_matches("fs/open.c", "open.c"));
	assert_true(source_path_matches("fs/open.c", "./fs/open.c"));
	assert_false(source_path_matches("fs/reopen.c", "open.c"));
	assert_false(source_path_matches("/src/fs/open.c", "/fs/open.c"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_scan_finds_what_the_walk_finds_in_programs),
		cmocka_unit_test(instances_are_told_apart),
		cmocka_unit_test(addresses_lead_to_inlined_calls),
		cmocka_unit_test(types_have_their_layout),
		cmocka_unit_test(globals_are_found_or_refused),
		cmocka_unit_test(classes_have_qualified_names_and_bases),
		cmocka_unit_test(a_module_is_relocated_to_its_symbols),
		cmocka_unit_test(paths_match_from_a_folder_on),
		cmocka_unit_test(the_scan_finds_what_the_walk_finds_in_kernels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
