/* The lists of code addresses that the build leaves in vmlinux and in modules. */
#pragma once

#include "elf/binary.h"

enum site_table_kind {
	SITES_FTRACE,
	SITES_BLACKLIST, /* the functions marked NOKPROBE_SYMBOL */
	SITES_JUMP_LABEL,
	SITES_STATIC_CALL,
	SITES_FIXUP,
	SITE_KINDS,
};

struct site_table {
	bool is_known; /* the file has the list, though it may be empty */
	u64_vector addresses;
	unsigned lookups;
};

/* Fills a zeroed table of each kind. */
void site_tables_read(struct arena *arena, struct binary *binary, struct symbol_table *symbols,
		      struct site_table tables[SITE_KINDS]);
/* Whether it lists an address from `start` up to, but not including, `end`. */
bool site_table_has(struct site_table *table, uint64_t start, uint64_t end);
