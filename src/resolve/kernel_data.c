#include "resolve/kernel_data.h"

enum {
	MAX_NAME = 128,
	SMALLEST_PAGE = 4096,
};

struct error *kernel_data_running(struct resolver *resolver, const char *symbol,
				  struct kernel_data *data, uint64_t *address)
{
	struct image *vmlinux;
	uint64_t byte;

	*data = (struct kernel_data){.memory = &resolver->running.memory};
	TRY(image_vmlinux(resolver, &vmlinux));
	if (!vmlinux->is_live)
		return error_new("this vmlinux has no data");
	resolver->running.kernel = resolver->kernel;
	TRY(kernel_address(&resolver->running, NULL, symbol, address));
	if (!kernel_data_number(data, *address, 1, &byte))
		return error_new("reading the kernel's memory takes CAP_BPF and CAP_PERFMON");
	return NULL;
}

/* At most `*size` bytes; NULL if there are none. */
static const void *read_bytes(const struct kernel_data *data, uint64_t address, size_t *size)
{
	const size_t wanted = *size;

	if (!data->file)
		return kernel_read(data->memory, address, wanted);

	const uint8_t *bytes = binary_bytes_at(data->file, address, size);

	*size = SMALLER(*size, wanted);
	return bytes;
}

bool kernel_data_number(const struct kernel_data *data, uint64_t address, size_t size,
			uint64_t *number)
{
	size_t found = size;
	const void *bytes = read_bytes(data, address, &found);

	*number = 0;
	if (!bytes || found < size)
		return false;
	memcpy(number, bytes, size);
	return true;
}

uint64_t kernel_data_pointer(const struct kernel_data *data, uint64_t address)
{
	uint64_t pointer;

	kernel_data_number(data, address, sizeof(pointer), &pointer);
	return pointer;
}

const char *kernel_data_name(const struct kernel_data *data, struct arena *arena, uint64_t address)
{
	const uint64_t start = kernel_data_pointer(data, address);
	size_t size = MAX_NAME;
	const char *bytes = read_bytes(data, start, &size);

	/* The text may end just before a page that is not there. */
	if (!bytes) {
		size = SMALLER(MAX_NAME, SMALLEST_PAGE - start % SMALLEST_PAGE);
		bytes = read_bytes(data, start, &size);
	}
	return bytes && *bytes && memchr(bytes, 0, size) ? arena_strdup(arena, bytes) : NULL;
}
