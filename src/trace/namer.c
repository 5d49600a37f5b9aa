#include "trace/namer.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "namer.skel.h"

void namer_deinit(struct namer *namer)
{
	namer_bpf__destroy(namer->skeleton);
}

bool namer_name(struct namer *namer, uint64_t address, char *name, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));

	if (!namer->is_tried)
		namer->skeleton = namer_bpf__open_and_load();
	namer->is_tried = true;
	if (!namer->skeleton ||
	    bpf_prog_test_run_opts(bpf_program__fd(namer->skeleton->progs.name_address), &run) ||
	    !run.retval)
		return false;
	snprintf(name, size, "%s", namer->skeleton->bss->name);
	return true;
}
