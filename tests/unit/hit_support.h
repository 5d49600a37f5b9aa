/* Made-up hits, and a symbolizer that names their addresses, for the tests of the output. */
#pragma once

#include "plan/hit.h"
#include "symbolize/symbolizer.h"

/* Kernel addresses from here on are named "fN+0xM/0x100", with 0x100 bytes for each N. */
#define FAKE_TEXT UINT64_C(0xffffe00000000000)

#define TEXT_DATUM(literal)                                                                        \
	{                                                                                          \
		.bytes = (const uint8_t *)(literal), .length = sizeof(literal) - 1                 \
	}
#define NUMBER_DATUM(number)                                                                       \
	{                                                                                          \
		.bytes = (const uint8_t *)&(uint64_t){number}, .length = 8                         \
	}
/* The contents of a VECTOR, from a list of items. */
#define ITEMS(type, ...)                                                                           \
	{                                                                                          \
		.items = (type[]){__VA_ARGS__},                                                    \
		.count = sizeof((type[]){__VA_ARGS__}) / sizeof(type)                              \
	}

extern struct symbolizer *fake_symbolizer;

/* For cmocka_run_group_tests(). */
int fake_symbolizer_set_up(void **state);
int fake_symbolizer_tear_down(void **state);
