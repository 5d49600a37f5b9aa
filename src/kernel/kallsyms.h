/* The kernel's texts about its symbols: /proc/kallsyms, and its name for one address. */
#pragma once

#include "base/error.h"
#include "kernel/symbol_builder.h"

/* Fills a zeroed `kallsyms`, which needs kallsyms_deinit() after an error too. */
struct error *kallsyms_read(struct kallsyms *kallsyms, const char *path) MUST_CHECK;
void kallsyms_deinit(struct kallsyms *kallsyms);

/*
 * Cuts up what the kernel's %pS made of `address`, "NAME+0xOFFSET/0xSIZE [MODULE]", and points
 * `found` into it. False if the kernel had no name, and showed the address in hex.
 */
bool kallsyms_parse_name(char *text, uint64_t address, struct symbol *found);
