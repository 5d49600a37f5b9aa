#include "kernel/symbol_lookup.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "kernel/extensions.h"
#include "kernel/loading.h"
#include "symbol_lookup.skel.h"

void symbol_lookup_deinit(struct symbol_lookup *lookup)
{
	symbol_lookup_bpf__destroy(lookup->skeleton);
}

bool symbol_lookup_name(struct symbol_lookup *lookup, uint64_t address, char *name, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));

	loading_prepare();
	if (!lookup->is_tried && !extension_is_switched_off(EXTENSION_SNPRINTF))
		lookup->skeleton = symbol_lookup_bpf__open_and_load();
	lookup->is_tried = true;
	if (!lookup->skeleton ||
	    bpf_prog_test_run_opts(bpf_program__fd(lookup->skeleton->progs.name_address), &run) ||
	    !run.retval)
		return false;
	snprintf(name, size, "%s", lookup->skeleton->bss->name);
	return true;
}
