/* The ways to write a number, other than in decimal or hex. None adds quotes. */
#pragma once

#include "output/escape.h"
#include "plan/plan.h"

/* `bits` is 32, 64 or 80. */
long double float_from_bytes(const uint8_t *bytes, uint32_t bits);
/* With the fewest digits, from those that the type always keeps, that read back exactly. */
void add_shortest_float(struct text *out, long double value, uint32_t bits);
/* `address` is in network order. */
void add_ipv4(struct text *out, uint32_t address);
void add_octal(struct text *out, uint64_t number);
/* "562ms", "1.5s": at most three significant digits, but all of the whole seconds. */
void add_duration(struct text *out, uint64_t nanoseconds, bool is_signed);
/* "O_WRONLY|O_CREAT|0x80000000", lowest bit first. */
void add_flags(struct text *out, enum syntax syntax, const flag_vector *flags, uint64_t number);

/* Whether the text can stand bare. A Unix socket's name may hold anything. */
bool are_plain_endpoints(const uint8_t *text, size_t length);
/*
 * Whether what was read as text is more like the bytes of an address: a whole kernel address, or
 * a few bytes that are not text, up to the first zero byte of any address.
 */
bool reads_as_address(const uint8_t *text, size_t length);
/* The name of a number with GLOSS_ENUM, or NULL. */
const char *gloss_name(const struct plan_format *format, uint64_t number);
/* Whether the format's gloss has anything to say of the number. */
bool has_gloss(const struct plan_format *format, uint64_t number);
