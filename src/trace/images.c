#include "trace/images.h"

#include "elf/binary.h"
#include "trace/hidden.h"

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

static struct error *check_module(struct kernel *kernel, const struct plan_image *image)
{
	CLEANUP_ARENA struct arena arena = {0};

	if (!kernel_module_is_loaded(kernel, image->name))
		return error_hint(error_new("module %s is not loaded", image->name),
				  "load it first: modprobe %s", image->name);
	return compare_builds(arena_printf(&arena, "the loaded module %s", image->name),
			      image->build_id, kernel_build_id(kernel, image->name));
}

void images_deinit(struct images *images)
{
	peeker_deinit(&images->peeker);
	arena_deinit(&images->arena);
}

struct error *images_check(const struct images *images)
{
	vector_for_each(image, &images->plan->images) {
		if (image->kind == IMAGE_USER)
			TRY(check_program(image));
		else if (image->kind == IMAGE_MODULE)
			TRY(check_module(images->kernel, image));
		else
			TRY(compare_builds("the running kernel", image->build_id,
					   kernel_build_id(images->kernel, NULL)));
	}
	return NULL;
}

static struct error *look_up(struct images *images, const struct plan_image *image,
			     const char *name, uint64_t *address)
{
	CLEANUP_ARENA struct arena arena = {0};
	symbol_vector symbols = {0};
	struct symbol_table *table;
	const struct symbol *found = NULL;
	size_t count = 0;

	TRY(kernel_symbols(images->kernel, &table));
	symbol_table_find_stem(table, name, &arena, &symbols);
	vector_for_each(symbol, &symbols) {
		const char *module = (*symbol)->module;

		if (equals((*symbol)->name, name) &&
		    (image->kind == IMAGE_MODULE ? module && equals(module, image->name)
						 : !module)) {
			found = *symbol;
			count++;
		}
	}
	if (count != 1)
		return error_new("kallsyms has %zu symbols named %s in %s, where one is needed",
				 count, name, image->name);
	*address = kernel_hides_addresses(images->kernel)
			   ? hidden_symbol(images->namer, table, found)
			   : found->address;
	if (!*address && kernel_hides_addresses(images->kernel))
		return error_hint(
			error_new("the address of %s is needed, but kallsyms hides it", name),
			"addresses are shown with CAP_SYSLOG, and kernel.kptr_restrict "
			"below 2");
	return NULL;
}

static struct error *find_address(struct images *images, const struct plan_image *image,
				  const char *name, uint64_t *address)
{
	bool is_text =
		image->kind == IMAGE_VMLINUX && (equals(name, "_text") || equals(name, "_stext"));

	if (is_text && !images->text_address &&
	    (!kernel_has_read_symbols(images->kernel) || kernel_hides_addresses(images->kernel)))
		images->text_address = hidden_text(images->namer);
	if (is_text && images->text_address) {
		*address = images->text_address;
		return NULL;
	}

	const char *key = arena_printf(&images->arena, "%s:%s", image->name, name);
	const uint64_t *known = table_get_string(&images->addresses, key);

	if (known) {
		*address = *known;
		return NULL;
	}
	TRY(look_up(images, image, name, address));
	*table_slot_string(&images->arena, &images->addresses, key) =
		arena_new(&images->arena, uint64_t, *address);
	return NULL;
}

struct error *images_address(struct images *images, uint32_t image, const char *name,
			     uint64_t *address)
{
	return find_address(images, &images->plan->images.items[image], name, address);
}

struct error *images_kernel_address(struct images *images, const char *name, uint64_t *address)
{
	static const struct plan_image vmlinux = {.kind = IMAGE_VMLINUX, .name = "vmlinux"};

	return find_address(images, &vmlinux, name, address);
}
