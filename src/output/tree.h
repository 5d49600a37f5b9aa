/* Prints a call with all that it called. */
#pragma once

#include "output/call.h"

void print_tree(struct call_printer *printer, const struct call_node *root);
