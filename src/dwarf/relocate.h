/* A module is not linked: its debug sections hold zeros where addresses and offsets belong. */
#pragma once

#include "elf/binary.h"

/*
 * Applies the relocations of `section` in `elf`, the module or its debug file, to its `contents`.
 * A loaded section is at its address in `module->sections`, any other at 0, and a symbol that the
 * module does not define is outside them all. False if the relocations are corrupt.
 */
bool relocate_section(const struct binary *module, Elf *elf, Elf_Scn *section, uint8_t *contents,
		      size_t size);
