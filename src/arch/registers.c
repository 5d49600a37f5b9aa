#include "arch/registers.h"

const char *register_name(uint64_t number)
{
	return number < arch->registers->count ? arch->registers->all[number].name : NULL;
}

/* How many bits of the register `name` means; 0 if it is not one of its names. */
static uint32_t bits_named(const struct register_info *info, const char *name)
{
	if (info->name && equals(info->name, name))
		return 64;
	for (size_t i = 0; i < ARRAY_SIZE(info->widths); i++) {
		if (info->widths[i] && equals(info->widths[i], name))
			return 64 >> i;
	}
	return 0;
}

bool register_by_name(const char *name, uint32_t *number, uint32_t *bits)
{
	for (uint32_t i = 0; i < arch->registers->count; i++) {
		uint32_t named = bits_named(&arch->registers->all[i], name);

		if (named) {
			*number = i;
			*bits = named;
			return true;
		}
	}
	return false;
}

void register_names(struct arena *arena, string_vector *names)
{
	for (size_t i = 0; i < arch->registers->count; i++) {
		if (arch->registers->all[i].name)
			vector_push(arena, names, arch->registers->all[i].name);
	}
}

uint32_t register_offset(uint64_t number)
{
	return arch->registers->all[number].offset;
}

uint32_t argument_register(uint64_t index)
{
	return arch->registers->arguments[index];
}
