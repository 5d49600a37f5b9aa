#include "kernel/memory.h"

#include <bpf/bpf.h>

#include "kernel/loading.h"
#include "memory.skel.h"

void kernel_memory_deinit(struct kernel_memory *memory)
{
	memory_bpf__destroy(memory->skeleton);
}

const uint8_t *kernel_read(struct kernel_memory *memory, uint64_t address, size_t size)
{
	const uint64_t arguments[] = {address, size};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (!memory->is_tried) {
		loading_prepare();
		memory->skeleton = memory_bpf__open_and_load();
		memory->is_tried = true;
	}
	if (!memory->skeleton ||
	    bpf_prog_test_run_opts(bpf_program__fd(memory->skeleton->progs.read_memory), &run) ||
	    !run.retval)
		return NULL;
	return memory->skeleton->bss->bytes;
}

bool kernel_read_number(struct kernel_memory *memory, uint64_t address, size_t size,
			uint64_t *number)
{
	const uint8_t *bytes = kernel_read(memory, address, size);

	*number = 0;
	if (bytes)
		memcpy(number, bytes, size);
	return bytes;
}

uint64_t kernel_own_task(struct kernel_memory *memory)
{
	kernel_read(memory, 0, 0);
	return memory->skeleton ? memory->skeleton->bss->task : 0;
}
