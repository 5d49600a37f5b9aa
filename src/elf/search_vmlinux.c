/* The places where distributions and kernel builds leave a vmlinux with debug info. */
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
	TRY(file_search_download(&search));
	*out = file_search_take(&search);
	return NULL;
}
