#include "kernel/peeker.h"

#include <bpf/bpf.h>

#include "kernel/loading.h"
#include "peek.skel.h"

void peeker_deinit(struct peeker *peeker)
{
	peek_bpf__destroy(peeker->skeleton);
}

const uint8_t *peek_bytes(struct peeker *peeker, uint64_t address, size_t size)
{
	const uint64_t arguments[] = {address, size};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (!peeker->is_tried) {
		loading_prepare();
		peeker->skeleton = peek_bpf__open_and_load();
		peeker->is_tried = true;
	}
	if (!peeker->skeleton ||
	    bpf_prog_test_run_opts(bpf_program__fd(peeker->skeleton->progs.peek), &run) ||
	    !run.retval)
		return NULL;
	return peeker->skeleton->bss->bytes;
}

bool peek_number(struct peeker *peeker, uint64_t address, size_t size, uint64_t *number)
{
	const uint8_t *bytes = peek_bytes(peeker, address, size);

	*number = 0;
	if (bytes)
		memcpy(number, bytes, size);
	return bytes;
}

uint64_t peek_own_task(struct peeker *peeker)
{
	peek_bytes(peeker, 0, 0);
	return peeker->skeleton ? peeker->skeleton->bss->task : 0;
}
