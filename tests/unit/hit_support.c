#include "hit_support.h"

#include <stdio.h>

struct symbolizer *fake_symbolizer;
static struct kernel *kernel;

static bool name_fake_text(void *context, uint64_t address, char *name, size_t size)
{
	unsigned offset = (unsigned)(address - FAKE_TEXT);

	(void)context;
	snprintf(name, size, "f%u+0x%x/0x100", offset >> 8, offset & 0xff);
	return true;
}

int fake_symbolizer_set_up(void **state)
{
	(void)state;
	kernel = kernel_create();
	fake_symbolizer = symbolizer_create(kernel, &(struct symbolizer_options){.no_dwarf = true});
	symbolizer_set_kernel_namer(fake_symbolizer, name_fake_text, NULL);
	return 0;
}

int fake_symbolizer_tear_down(void **state)
{
	(void)state;
	symbolizer_destroy(fake_symbolizer);
	kernel_destroy(kernel);
	return 0;
}
