/* The general registers. Their numbers are DWARF's; plan files hold their names. */
#pragma once

#include "arch/architecture.h"

/* The kernel's name for a register, without "%": "di". NULL for one that a probe cannot read. */
const char *register_name(uint64_t number);
/* Takes "di", "rdi", "edi" and so on. `bits` is how many of its low bits the name means. */
bool register_by_name(const char *name, uint32_t *number, uint32_t *bits);
void register_names(struct arena *arena, string_vector *names);
/* The offset in struct pt_regs of a register that has a name. */
uint32_t register_offset(uint64_t number);
/* The register of an integer argument. `index` is below the architecture's `argument_count`. */
uint32_t argument_register(uint64_t index);
