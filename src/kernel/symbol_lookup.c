#include "kernel/symbol_lookup.h"

#include <bpf/bpf.h>
#include <inttypes.h>
#include <stdio.h>

#include "kernel/extensions.h"
#include "kernel/loading.h"
#include "symbol_lookup.skel.h"

void symbol_lookup_deinit(struct symbol_lookup *lookup)
{
	symbol_lookup_bpf__destroy(lookup->skeleton);
}

/* The iterator goes over the program's own variables, which are a map of one element. */
static bool link_iterator(struct symbol_lookup_bpf *skeleton)
{
	union bpf_iter_link_info target = {.map.map_fd = (uint32_t)bpf_map__fd(skeleton->maps.bss)};
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &target,
		    .link_info_len = sizeof(target));

	skeleton->links.name_by_iterator =
		bpf_program__attach_iter(skeleton->progs.name_by_iterator, &options);
	return skeleton->links.name_by_iterator;
}

static struct symbol_lookup_bpf *load(void)
{
	loading_prepare();

	const bool can_print = has_extension(NULL, EXTENSION_SNPRINTF);
	struct symbol_lookup_bpf *skeleton = symbol_lookup_bpf__open();

	if (!skeleton)
		return NULL;
	bpf_program__set_autoload(skeleton->progs.name_address, can_print);
	bpf_program__set_autoload(skeleton->progs.name_by_iterator, !can_print);
	if (!symbol_lookup_bpf__load(skeleton) && (can_print || link_iterator(skeleton)))
		return skeleton;
	symbol_lookup_bpf__destroy(skeleton);
	return NULL;
}

/* A return address is named after the byte before it, with an offset that is one more. */
static bool ask_iterator(struct symbol_lookup_bpf *skeleton, uint64_t address, char *name,
			 size_t size)
{
	char answer[sizeof(skeleton->bss->name)] = "", *rest;

	skeleton->bss->return_address = address + 1;

	CLEANUP_CLOSE int output = bpf_iter_create(bpf_link__fd(skeleton->links.name_by_iterator));

	if (output < 0 || read(output, answer, sizeof(answer) - 1) <= 0)
		return false;

	const char *plus = strchr(answer, '+');

	if (!plus) {
		snprintf(name, size, "0x%" PRIx64, address);
		return true;
	}

	const uint64_t offset = strtoull(plus + 1, &rest, 16);

	snprintf(name, size, "%.*s+0x%" PRIx64 "%s", (int)(plus - answer), answer, offset - 1,
		 rest);
	return true;
}

bool symbol_lookup_name(struct symbol_lookup *lookup, uint64_t address, char *name, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));

	if (!lookup->is_tried)
		lookup->skeleton = load();
	lookup->is_tried = true;
	if (!lookup->skeleton)
		return false;
	if (lookup->skeleton->links.name_by_iterator)
		return ask_iterator(lookup->skeleton, address, name, size);
	if (bpf_prog_test_run_opts(bpf_program__fd(lookup->skeleton->progs.name_address), &run) ||
	    !run.retval)
		return false;
	snprintf(name, size, "%s", lookup->skeleton->bss->name);
	return true;
}
