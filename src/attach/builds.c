#include "attach/builds.h"

#include "elf/binary.h"

static struct error *compare_builds(const char *what, const char *planned, const char *found)
{
	if (!planned || (found && equals(planned, found)))
		return NULL;
	if (!found)
		return error_hint(error_new("cannot read the build ID of %s to compare it with %s",
					    what, planned),
				  "an offset from another build would probe the wrong code; is "
				  "/sys mounted?");
	return error_hint(
		error_new("%s has build ID %s, but the probes were resolved for build ID %s", what,
			  found, planned),
		"resolve them again, with the files of the build that is running");
}

static struct error *check_program(const struct plan_image *image)
{
	struct binary *binary;

	TRY(binary_open(image->path, &binary));

	struct error *error = compare_builds(image->name, image->build_id,
					     binary->build_id ? binary->build_id : "(none)");

	binary_close(binary);
	return error;
}

struct error *builds_check_module(struct kernel *kernel, const struct plan_image *image)
{
	CLEANUP_ARENA struct arena arena = {0};

	if (!kernel_module_is_loaded(kernel, image->name))
		return image->asked_as || kernel_module_is_installed(kernel, image->name)
			       ? NULL
			       : error_hint(error_new("module %s is not loaded, and not installed",
						      image->name),
					    "load it first, with insmod");
	return compare_builds(arena_printf(&arena, "the loaded module %s", image->name),
			      image->build_id, kernel_build_id(kernel, image->name));
}

struct error *builds_check(const struct plan *plan, struct kernel *kernel)
{
	vector_for_each(image, &plan->images) {
		if (image->kind == IMAGE_USER)
			TRY(check_program(image));
		else if (image->kind == IMAGE_MODULE)
			TRY(builds_check_module(kernel, image));
		else
			TRY(compare_builds("the running kernel", image->build_id,
					   kernel_build_id(kernel, NULL)));
	}
	return NULL;
}
