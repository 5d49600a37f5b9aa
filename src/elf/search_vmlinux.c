/* The places where distributions and kernel builds leave a vmlinux with debug info. */
#include <glob.h>

#include "elf/file_search.h"

/* A path is `before`, the kernel's release, and `after`. */
static const struct {
	const char *before, *after;
} vmlinux_places[] = {
	{"/usr/lib/debug/boot/vmlinux-", ""},                  /* Debian, Ubuntu */
	{"/usr/lib/debug/lib/modules/", "/vmlinux"},           /* Fedora, RHEL, Amazon */
	{"/usr/lib/debug/usr/lib/modules/", "/vmlinux"},       /* the same with a merged /usr */
	{"/usr/lib/debug/boot/vmlinux-", ".debug"},            /* SLES */
	{"/usr/lib/debug/usr/lib/modules/", "/vmlinux.debug"}, /* openSUSE */
	{"/boot/vmlinux-", ""},
	{"/boot/vmlinux-", ".debug"},
	{"/lib/modules/", "/build/vmlinux"}, /* Arch, and a kernel built here */
	{"/usr/lib/modules/", "/build/vmlinux"},
	{"/lib/modules/", "/vmlinux"},
	{"/usr/src/linux-", "/vmlinux"}, /* Gentoo */
};

/*
 * Nix keeps it in the kernel's "dev" output, whose name has the flavour and the version. The
 * version is the release without its suffix, and without a last ".0".
 */
static struct error *try_nix_store(struct file_search *search, const char *root,
				   const char *release)
{
	__attribute__((cleanup(globfree))) glob_t found = {0};
	int length = (int)strspn(release, "0123456789.");

	if (length > 2 && starts_with(release + length - 2, ".0"))
		length -= 2;
	if (search->with_dwarf ||
	    glob(arena_printf(&search->arena, "%s/nix/store/*-linux*-%.*s-*dev/vmlinux", root,
			      length, release),
		 0, NULL, &found))
		return NULL;
	for (size_t i = 0; i < found.gl_pathc && !search->with_dwarf; i++)
		TRY(file_search_try(search, found.gl_pathv[i]));
	return NULL;
}

struct error *search_vmlinux(const struct debug_search *options, const char *release,
			     const char *build_id, struct binary **out)
{
	CLEANUP_FILE_SEARCH struct file_search search;

	*out = NULL;
	file_search_init(&search, options, "the kernel", build_id);
	TRY(file_search_by_build_id(&search));
	for (size_t i = 0; release && i < ARRAY_SIZE(vmlinux_places); i++)
		TRY(file_search_try_rooted(&search, "%s%s%s", vmlinux_places[i].before, release,
					   vmlinux_places[i].after));
	/*
	 * A path with no release can hold any kernel, so it is tried only if there is a build ID to
	 * check.
	 */
	if (build_id) {
		TRY(file_search_try_rooted(&search, "/boot/vmlinux"));
		TRY(file_search_try_rooted(&search, "/usr/lib/debug/boot/vmlinux"));
		TRY(file_search_try_rooted(&search, "/vmlinux"));
	}
	/* So can the Nix store, which has every build of a version that is still in use. */
	if (build_id && release)
		vector_for_each(root, &search.roots)
			TRY(try_nix_store(&search, *root, release));
	TRY(file_search_download(&search));
	*out = file_search_take(&search);
	return NULL;
}
