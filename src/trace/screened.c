#include "trace/screened.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

enum {
	LINE_SHIFT = 6
};

struct error *screened_init(struct screened *screened, int *map)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	size_t count = 1;

	while ((long)count < libbpf_num_possible_cpus())
		count *= 2;
	*map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "screened", sizeof(uint32_t),
			      (uint32_t)(count << LINE_SHIFT), 1, &options);
	if (*map < 0)
		return error_system(errno, "the kernel cannot make the BPF map 'screened'");

	void *lines = mmap(NULL, count << LINE_SHIFT, PROT_READ, MAP_SHARED, *map, 0);

	if (lines == MAP_FAILED)
		return error_system(errno, "cannot map the count of filtered hits");
	*screened = (struct screened){lines, count};
	return NULL;
}

void screened_deinit(struct screened *screened)
{
	if (screened->lines)
		munmap(screened->lines, screened->line_count << LINE_SHIFT);
	*screened = (struct screened){0};
}

void screened_write_count(const struct screened *screened, int map, struct assembler *out)
{
	asm_call(out, BPF_FUNC_get_smp_processor_id);
	asm_with_number(out, BPF_AND, R0, screened->line_count - 1);
	asm_with_number(out, BPF_LSH, R0, LINE_SHIFT);
	asm_map_value(out, R1, map);
	asm_with_register(out, BPF_ADD, R1, R0);
	asm_with_number(out, BPF_MOV, R0, 1);
	asm_add_atomically(out, R1, R0);
}

uint64_t screened_total(const struct screened *screened)
{
	uint64_t total = 0;

	for (size_t i = 0; i < screened->line_count; i++)
		total += __atomic_load_n(&screened->lines[(i << LINE_SHIFT) / sizeof(uint64_t)],
					 __ATOMIC_RELAXED);
	return total;
}
