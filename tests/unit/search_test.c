/* The search reads no more of a file than its build ID and sections, so any program stands in. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/path.h"
#include "elf/program.h"
#include "elf/search.h"

#define WITH_DWARF BUILD_DIR "/user/matrix/gcc_O2_debuglink/shop.debug"
#define STRIPPED BUILD_DIR "/user/matrix/gcc_O2_debuglink/shop"
#define OTHER_BUILD BUILD_DIR "/user/layout/pie"

static struct arena arena;
static char root[] = "/tmp/varsnoop-search-XXXXXX";
static const struct debug_search search = {.symfs = root};

PRINTF_LIKE(1, 2) static void run(const char *format, ...)
{
	CLEANUP_TEXT struct text command = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&command, format, arguments);
	va_end(arguments);
	assert_int_equal(system(text_string(&command)), 0);
}

static void put(const char *file, const char *place)
{
	run("install -D %s %s%s", file, root, place);
}

static int empty_root(void **state)
{
	(void)state;
	run("rm -rf %s/*", root);
	return 0;
}

static const char *id_of(const char *path)
{
	struct binary *binary;

	assert_null(binary_open(path, &binary));
	const char *id = arena_strdup(&arena, binary->build_id);

	binary_close(binary);
	return id;
}

static void assert_found(struct binary *binary, const char *place)
{
	assert_string_equal(binary ? path_below(root, binary->path) : "nothing", place);
	binary_close(binary);
}

static void vmlinux_is_found_where_distributions_put_it(void **state)
{
	const char *id = id_of(WITH_DWARF);
	const char *const places[] = {
		"/usr/lib/debug/boot/vmlinux-9.9",
		"/usr/lib/debug/boot/vmlinux-9.9.debug",
		"/usr/lib/debug/lib/modules/9.9/vmlinux",
		"/usr/lib/debug/usr/lib/modules/9.9/vmlinux.debug",
		"/lib/modules/9.9/build/vmlinux",
		"/boot/vmlinux",
		"/nix/store/0a1b-linux-9.9-dev/vmlinux",
		"/nix/store/0a1b-linux-rt-9.9-rt5-dev/vmlinux",
		arena_printf(&arena, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2),
	};
	struct binary *found;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		empty_root(state);
		put(STRIPPED, "/boot/vmlinux-9.9");
		put(WITH_DWARF, places[i]);
		assert_null(search_vmlinux(&search, "9.9", id, &found));
		assert_found(found, places[i]);
	}
}

static void another_kernel_is_never_taken(void **state)
{
	struct binary *found;

	(void)state;
	put(OTHER_BUILD, "/usr/lib/debug/boot/vmlinux-9.9");
	put(OTHER_BUILD, "/boot/vmlinux");
	assert_null(search_vmlinux(&search, "9.9", id_of(WITH_DWARF), &found));
	assert_null(found);
	assert_null(search_vmlinux(&search, "9.8", NULL, &found));
	assert_null(found);
}

static void nixos_has_places_of_its_own(void **state)
{
	const char *vmlinux = "/nix/store/b-linux-9.9-dev/vmlinux",
		   *module = "/run/booted-system/kernel-modules/lib/modules/9.9.0/kernel/m.ko";
	struct binary *found;

	(void)state;
	put(OTHER_BUILD, "/nix/store/a-linux-9.9-dev/vmlinux");
	put(WITH_DWARF, vmlinux);
	put(STRIPPED, module);
	assert_null(search_vmlinux(&search, "9.9.0", id_of(WITH_DWARF), &found));
	assert_found(found, vmlinux);
	assert_null(search_vmlinux(&search, "9.9.0", NULL, &found));
	assert_null(found);
	assert_null(search_module(&search, "9.9.0", NULL, "m", NULL, &found));
	assert_found(found, module);
}

static void a_module_is_joined_with_its_debug_file(void **state)
{
	static const char *const packers[][2] = {
		{"cat", ""}, {"xz -c", ".xz"}, {"zstd -qc", ".zst"}, {"gzip -c", ".gz"}};
	struct binary *found;

	for (size_t i = 0; i < ARRAY_SIZE(packers); i++) {
		const char *place = arena_printf(
			&arena, "/lib/modules/9.9/kernel/net/nf-log_x.ko%s", packers[i][1]);

		empty_root(state);
		put(STRIPPED, place);
		run("%s <%s >%s%s", packers[i][0], STRIPPED, root, place);
		put(WITH_DWARF, "/usr/lib/debug/lib/modules/9.9/kernel/net/nf-log_x.ko.debug");
		assert_null(search_module(&search, "9.9", NULL, "nf_log_x",
					  i % 2 ? id_of(STRIPPED) : NULL, &found));
		assert_true(found && found->debug && found->debug->has_dwarf);
		assert_found(found, place);
		assert_null(search_module(&search, "9.9", NULL, "nf_log", NULL, &found));
		assert_null(found);
	}
}

static void the_module_list_says_which_copy_is_in_use(void **state)
{
	struct binary *found;

	(void)state;
	put(OTHER_BUILD, "/lib/modules/9.9/kernel/m.ko");
	put(OTHER_BUILD, "/usr/lib/debug/lib/modules/9.9/kernel/m.ko");
	put(STRIPPED, "/lib/modules/9.9/updates/m.ko");
	run("printf 'kernel/n.ko: kernel/m.ko\\nupdates/m.ko:\\n' >%s/lib/modules/9.9/modules.dep",
	    root);
	assert_null(search_module(&search, "9.9", NULL, "m", NULL, &found));
	assert_true(found && !found->debug);
	assert_found(found, "/lib/modules/9.9/updates/m.ko");
}

static void links_under_a_root_stay_inside_it(void **state)
{
	struct program_query query = {.name = "price", .symfs = root};
	struct program_file file;

	(void)state;
	put(BUILD_DIR "/user/libprice.so.1", "/opt/price/real");
	run("cd %s && mkdir -p usr/lib && ln -s /../opt/price/real usr/lib/libprice.so.1 && "
	    "ln -s loop loop",
	    root);
	assert_null(program_find(&arena, &query, &file));
	assert_string_equal(file.name, "/opt/price/real");
	assert_string_equal(path_below(root, file.path), file.name);
	assert_null(path_resolve_in(&arena, root, "/loop"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(vmlinux_is_found_where_distributions_put_it, empty_root),
		cmocka_unit_test_teardown(another_kernel_is_never_taken, empty_root),
		cmocka_unit_test_teardown(nixos_has_places_of_its_own, empty_root),
		cmocka_unit_test_teardown(a_module_is_joined_with_its_debug_file, empty_root),
		cmocka_unit_test_teardown(the_module_list_says_which_copy_is_in_use, empty_root),
		cmocka_unit_test_teardown(links_under_a_root_stay_inside_it, empty_root),
	};

	if (!mkdtemp(root))
		return 1;
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	return rmdir(root) || failures;
}
