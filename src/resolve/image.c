#include "resolve/image.h"

#include <fnmatch.h>

#include "base/log.h"
#include "elf/program.h"
#include "resolve/unknown_module.h"

static struct image *find_image(struct resolver *resolver, enum image_kind kind, const char *name)
{
	vector_for_each(image, &resolver->images)
		if ((*image)->kind == kind &&
		    (equals((*image)->name, name) ||
		     ((*image)->asked_as && equals((*image)->asked_as, name))))
			return *image;
	return NULL;
}

bool image_is_open(struct resolver *resolver, const char *module)
{
	return find_image(resolver, IMAGE_MODULE, module_name_normalize(&resolver->arena, module));
}

bool image_knows_its_kernel(const struct resolver *resolver, const struct image *module)
{
	return module->is_live || module->is_awaited || resolver->options.vmlinux;
}

static struct image *new_image(struct resolver *resolver, enum image_kind kind, const char *name)
{
	return arena_new(&resolver->arena, struct image, .kind = kind, .name = name,
			 .search = {.symfs = resolver->options.symfs});
}

void image_close(struct image *image)
{
	if (image->unwind)
		unwind_table_deinit(image->unwind);
	image->unwind = NULL;
	if (image->rules)
		refusal_rules_destroy(image->rules);
	if (!image->borrows_btf)
		btf_info_close(image->btf);
	if (image->debug)
		debug_info_close(image->debug);
	if (image->binary)
		binary_close(image->binary);
}

/* Reads the symbols and the DWARF of whatever file the image has by now. */
static struct error *load_contents(struct resolver *resolver, struct image *image)
{
	struct binary *binary = image->binary;

	if (binary) {
		if (!resolver->options.no_dwarf) {
			TRY(search_debug_file(&image->search, binary));
			if (binary->has_dwarf || binary->debug)
				TRY(debug_info_open(binary, &image->search, &image->debug));
		}
		TRY(binary_symbols(binary, &image->symbols));
		if (binary->build_id)
			image->build_id = arena_strdup(&resolver->arena, binary->build_id);
		log_verbose("%s: symbols from %s, DWARF from %s", image->name, binary->path,
			    !image->debug ? "nowhere" : (binary->debug ?: binary)->path);
	} else {
		TRY(kernel_symbols(resolver->kernel, &image->symbols));
		log_verbose("%s: symbols from kallsyms, no DWARF", image->name);
	}
	image->hides_addresses = !binary && kernel_hides_addresses(resolver->kernel);
	if (image->kind == IMAGE_USER)
		return NULL;
	if (image->rules)
		refusal_rules_destroy(image->rules);
	image->rules =
		refusal_rules_create(image->is_live ? resolver->kernel : NULL,
				     image->kind == IMAGE_MODULE ? image->name : NULL, binary);
	return NULL;
}

/* The first image decides the run's architecture, and a trace is always of the host's. */
static struct error *settle_architecture(struct resolver *resolver, const struct image *image)
{
	const struct architecture *host = architecture_of_host();
	const struct architecture *own = image->binary ? image->binary->architecture : host;

	if (resolver->options.will_trace && own != host)
		return error_hint(
			error_new("%s is for %s, and this machine is %s", image->binary->path,
				  own->title, host->title),
			"make a plan here with --save-plan, and run it there with --plan");
	if (resolver->images.count && own != arch)
		return error_hint(
			error_new("%s is for %s, but %s is for %s",
				  image->binary ? image->binary->path : "the running kernel",
				  own->title, resolver->images.items[0]->name, arch->title),
			"give files of one architecture; -k names the kernel's");
	arch = own;
	return NULL;
}

/* Keeps the image if `error` is NULL and it loads; else closes it. */
static struct error *adopt(struct resolver *resolver, struct image *image, struct error *error,
			   struct image **out)
{
	error = error ?: settle_architecture(resolver, image);
	error = error ?: load_contents(resolver, image);
	if (error) {
		image_close(image);
		return error;
	}
	image->id = (uint32_t)resolver->images.count;
	*out = *vector_push(&resolver->arena, &resolver->images, image);
	return NULL;
}

/* Looks for the file of a part of the running kernel. */
static struct error *search_live_file(struct resolver *resolver, struct image *image)
{
	const char *release = kernel_release(resolver->kernel);

	if (resolver->options.no_dwarf || !image->build_id)
		return NULL;
	if (image->kind == IMAGE_VMLINUX)
		return search_vmlinux(&image->search, release, image->build_id, &image->binary);
	TRY(search_module(&image->search, release, resolver->options.vmlinux, image->name,
			  image->build_id, &image->binary));
	return NULL;
}

/* Decides whether a file that the user named is the running one, as tracing needs. */
static struct error *compare_builds(struct resolver *resolver, struct image *image,
				    const char *running)
{
	const struct binary *binary = image->binary;

	image->is_live = running && binary->build_id && equals(running, binary->build_id);
	if (image->is_live || !resolver->options.will_trace)
		return NULL;
	return error_hint(
		error_new("%s has the build ID %s, but the running %s has the build ID %s",
			  binary->path, binary->build_id ?: "(none)",
			  image->kind == IMAGE_VMLINUX ? "kernel" : "module",
			  running ?: "(unreadable)"),
		"offsets from another build would probe the wrong code: give the file of "
		"this build, or none");
}

static struct error *open_vmlinux(struct resolver *resolver, struct image *image)
{
	const char *running = kernel_build_id(resolver->kernel, NULL);
	const char *path = resolver->options.vmlinux;

	if (!path) {
		image->is_live = true;
		image->build_id = running;
		return search_live_file(resolver, image);
	}
	TRY(binary_open(path, &image->binary));
	if (image->binary->is_relocatable)
		return error_hint(error_new("%s is not a vmlinux", path), "give a module with -m");
	return compare_builds(resolver, image, running);
}

struct error *image_vmlinux(struct resolver *resolver, struct image **out)
{
	*out = find_image(resolver, IMAGE_VMLINUX, "vmlinux");
	if (*out)
		return NULL;
	struct image *image = new_image(resolver, IMAGE_VMLINUX, "vmlinux");

	return adopt(resolver, image, open_vmlinux(resolver, image), out);
}

static struct error *open_module_file(struct resolver *resolver, struct image *image)
{
	TRY(binary_open(image->asked_as, &image->binary));
	const char *name = binary_module_name(image->binary);

	if (!name)
		return error_hint(error_new("%s is not a kernel module", image->asked_as),
				  "give a program with -x, and a vmlinux with -k");
	image->name = arena_strdup(&resolver->arena, name);
	if (kernel_module_is_loaded(resolver->kernel, name))
		return compare_builds(resolver, image, kernel_build_id(resolver->kernel, name));
	image->is_awaited = resolver->options.will_trace;
	return NULL;
}

static struct error *open_awaited_module(struct resolver *resolver, struct image *image)
{
	if (!module_is_awaitable(resolver, image->name))
		return module_not_loaded(resolver, image->name);
	image->is_awaited = true;
	TRY(search_module(&image->search, kernel_release(resolver->kernel), NULL, image->name, NULL,
			  &image->binary));
	return image->binary ? NULL
			     : error_hint(error_new("the module %s is not loaded, and its file "
						    "cannot be found",
						    image->name),
					  "load it first, or give its file with -m PATH");
}

/* "6.1.0-9-amd64" from ".../vmlinux-6.1.0-9-amd64", or NULL. */
static const char *release_in_name(const char *vmlinux)
{
	const char *name = basename(vmlinux);

	return starts_with(name, "vmlinux-") ? name + strlen("vmlinux-") : NULL;
}

static struct error *open_module(struct resolver *resolver, struct image *image)
{
	const char *vmlinux_path = resolver->options.vmlinux;
	struct image *vmlinux = NULL;

	if (vmlinux_path)
		TRY(image_vmlinux(resolver, &vmlinux));
	if (vmlinux && !vmlinux->is_live) {
		TRY(search_module(&image->search, release_in_name(vmlinux_path), vmlinux_path,
				  image->name, NULL, &image->binary));
		return image->binary ? NULL
				     : error_hint(error_new("cannot find the module %s of %s",
							    image->name, vmlinux_path),
						  "give its file with -m PATH; if it is built in, "
						  "leave its name out");
	}
	if (!kernel_module_is_loaded(resolver->kernel, image->name))
		return open_awaited_module(resolver, image);
	image->is_live = true;
	image->build_id = kernel_build_id(resolver->kernel, image->name);
	return search_live_file(resolver, image);
}

struct error *image_module(struct resolver *resolver, const char *name, struct image **out)
{
	bool is_path = strchr(name, '/') || strstr(name, ".ko");

	name = is_path ? name : module_name_normalize(&resolver->arena, name);
	*out = find_image(resolver, IMAGE_MODULE, name);
	if (*out)
		return NULL;
	struct image *image = new_image(resolver, IMAGE_MODULE, name);

	image->asked_as = is_path ? name : NULL;
	return adopt(resolver, image,
		     is_path ? open_module_file(resolver, image) : open_module(resolver, image),
		     out);
}

static struct error *open_program(struct image *image)
{
	TRY(binary_open(image->path, &image->binary));
	if (image->binary->is_relocatable)
		return error_hint(error_new("%s is neither a program nor a library", image->name),
				  "give a kernel module with -m");
	image->is_go = program_is_go(image->binary);
	return NULL;
}

struct error *image_program(struct resolver *resolver, const char *name, struct image **out)
{
	const struct program_query query = {.name = name,
					    .symfs = resolver->options.symfs,
					    .pids = (const uint32_t *)resolver->options.pids,
					    .pid_count = resolver->options.pid_count};
	struct program_file file;

	*out = find_image(resolver, IMAGE_USER, name);
	if (*out)
		return NULL;
	TRY(program_find(&resolver->arena, &query, &file));
	*out = find_image(resolver, IMAGE_USER, file.name);
	if (*out)
		return NULL;
	struct image *image = new_image(resolver, IMAGE_USER, file.name);

	image->asked_as = name;
	image->path = file.path;
	image->search.root = file.root;
	return adopt(resolver, image, open_program(image), out);
}

struct error *image_of_target(struct resolver *resolver, struct target target, struct image **out)
{
	if (target.kind == TARGET_USER)
		return image_program(resolver, target.name, out);
	if (target.kind == TARGET_MODULE)
		return image_module(resolver, target.name, out);
	return image_vmlinux(resolver, out);
}

struct error *image_download_dwarf(struct resolver *resolver, struct image *image)
{
	image->search.may_download = true;
	if (!image->binary)
		TRY(search_live_file(resolver, image));
	return load_contents(resolver, image);
}

static struct error *open_btf(struct resolver *resolver, struct image *image)
{
	struct btf_info *base = NULL;
	size_t size;

	if (image->kind == IMAGE_VMLINUX && resolver->options.btf)
		return btf_info_open(resolver->options.btf, NULL, &image->btf);
	if (image->kind == IMAGE_MODULE) {
		struct image *vmlinux;

		/* A module's BTF only makes sense on that of the kernel it was built for. */
		if (!image_knows_its_kernel(resolver, image))
			return NULL;
		TRY(image_vmlinux(resolver, &vmlinux));
		TRY(image_btf(resolver, vmlinux, &base));
		if (!base)
			return NULL;
	}
	if (image->is_live && image->kind == IMAGE_VMLINUX && kernel_btf(resolver->kernel)) {
		image->btf = kernel_btf(resolver->kernel);
		image->borrows_btf = true;
		return NULL;
	}
	if (image->is_live) {
		const char *path =
			arena_printf(&resolver->arena, KERNEL_BTF_FOLDER "%s", image->name);

		if (access(path, R_OK) == 0)
			return btf_info_open(path, base, &image->btf);
	}
	/* With .BTF.base, a module's type IDs mean vmlinux's only once the kernel has loaded it. */
	if (!image->binary || binary_section_data(image->binary, ".BTF.base", &size))
		return NULL;
	const uint8_t *data = binary_section_data(image->binary, ".BTF", &size);

	return data ? btf_info_parse(image->binary->path, data, size, base, &image->btf) : NULL;
}

struct error *image_btf(struct resolver *resolver, struct image *image, struct btf_info **out)
{
	if (!image->btf_was_sought && image->kind != IMAGE_USER && !resolver->options.no_btf) {
		TRY(open_btf(resolver, image));
		/* Not a notice of the attempt, since it also explains one that fails. */
		if (image->btf && btf_info_loss(image->btf))
			log_warning("%s", btf_info_loss(image->btf));
	}
	image->btf_was_sought = true;
	*out = image->btf;
	return NULL;
}

bool image_owns(const struct image *image, const struct symbol *symbol)
{
	if (image->binary)
		return true;
	return symbol->module ? equals(symbol->module, image->name) : image->kind == IMAGE_VMLINUX;
}

void image_find_symbols(struct image *image, const char *name, struct arena *arena,
			symbol_vector *found)
{
	symbol_vector related = {0};

	symbol_table_find_stem(image->symbols, name, arena, &related);
	vector_for_each(symbol, &related)
		if (equals((*symbol)->name, name) && image_owns(image, *symbol))
			vector_push(arena, found, *symbol);
}

bool image_name_is_unique(struct resolver *resolver, struct image *image, const char *name)
{
	struct symbol_table *table = image->symbols;
	CLEANUP_ERROR struct error *error =
		image->is_live ? kernel_symbols(resolver->kernel, &table) : NULL;

	return !error && symbol_table_count(table, name) == 1;
}

struct error *image_add_modules(struct resolver *resolver, const symbol_vector *symbols,
				image_vector *images)
{
	const char *last = NULL;

	vector_for_each(symbol, symbols) {
		const char *module = (*symbol)->module;
		struct image *image;
		bool is_listed = false;

		/* kallsyms lists BPF programs and trampolines as if they were in modules. */
		if (!module || module == last || !kernel_module_is_loaded(resolver->kernel, module))
			continue;
		last = module;
		TRY(image_module(resolver, module, &image));
		vector_for_each(listed, images)
			is_listed |= *listed == image;
		if (!is_listed)
			vector_push(&resolver->arena, images, image);
	}
	return NULL;
}

struct error *image_loaded_modules(struct resolver *resolver, const char *glob,
				   image_vector *images)
{
	struct symbol_table *kallsyms;
	symbol_vector symbols = {0};

	TRY(kernel_symbols(resolver->kernel, &kallsyms));
	for (size_t i = 0; i < kallsyms->count; i++)
		if (kallsyms->items[i].module &&
		    (!glob || fnmatch(glob, kallsyms->items[i].name, 0) == 0))
			vector_push(&resolver->arena, &symbols, &kallsyms->items[i]);
	return image_add_modules(resolver, &symbols, images);
}

struct error *resolver_wants_dwarf(struct resolver *resolver, struct image *image,
				   struct error *error)
{
	if (image->debug)
		return error;
	if (resolver->options.no_dwarf)
		return error_hint(error, "DWARF could tell more, but --no-dwarf is given");
	resolver->lacks_dwarf = image;
	const char *link = image->binary ? binary_debug_link(image->binary) : NULL;

	if (link && !image->binary->debug)
		error_hint(
			error,
			"its debug info was moved to %s, which is missing: put that beside %s, or "
			"in .debug/ there",
			link, image->name);
	return error_hint(error,
			  "no DWARF was found for %s: install its debug package, %sor set "
			  "DEBUGINFOD_URLS",
			  image->name,
			  image->kind == IMAGE_VMLINUX  ? "give -k VMLINUX, "
			  : image->kind == IMAGE_MODULE ? "give -m PATH, "
							: "build it with -g, ");
}
