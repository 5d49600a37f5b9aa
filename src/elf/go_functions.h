/* The table of functions that Go's run time needs, and so a stripped program keeps. */
#pragma once

#include "elf/symbols.h"

struct binary;
struct go_table;

typedef VECTOR(struct symbol) go_function_vector;

/*
 * Gives none unless the table is that of Go 1.18 or later, says where the code starts, and is
 * sound. Names last as long as the binary. Those of functions that take their arguments on the
 * stack end in ".abi0", as in a .symtab.
 */
void go_functions_read(struct binary *binary, struct arena *arena, go_function_vector *out);

/* NULL if the program has no such table. It lasts as long as the binary. */
const struct go_table *go_table_open(struct binary *binary);
/* How far the function has lowered the stack pointer when it is at the address. */
bool go_frame_size(const struct go_table *table, uint64_t address, uint32_t *size);
/* What the program has at the address once it is loaded, less its base; or 0. */
uint64_t go_pointer_at(struct binary *binary, uint64_t address);
