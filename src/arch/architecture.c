#include "arch/architecture.h"

#ifdef __aarch64__
#define HOST aarch64_architecture
#else
#define HOST x86_64_architecture
#endif

static const struct architecture *const architectures[] = {&x86_64_architecture,
							   &aarch64_architecture};

const struct architecture *arch = &HOST;

const struct architecture *architecture_of_host(void)
{
	return &HOST;
}

const struct architecture *architecture_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (equals(architectures[i]->name, name))
			return architectures[i];
	return NULL;
}

const struct architecture *architecture_of_elf(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i]->elf.machine == machine)
			return architectures[i];
	return NULL;
}

const struct relocation_kind *architecture_relocation(const struct architecture *architecture,
						      uint32_t type)
{
	const struct elf_facts *elf = &architecture->elf;

	for (size_t i = 0; i < elf->data_relocation_count; i++)
		if (elf->data_relocations[i].type == type)
			return &elf->data_relocations[i];
	return NULL;
}
