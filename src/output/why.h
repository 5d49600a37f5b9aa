/* Prints the calls through which an error came. */
#pragma once

#include "output/call.h"

void print_error_path(struct call_printer *printer, const struct error_path *path);
