/* Pointer authentication, by which arm64 keeps a signature in the top bits of a return address. */
#pragma once

#include "base/common.h"

/* For an address in a program that runs on this machine, whose processor knows which bits. */
static inline uint64_t without_signature(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link)); /* xpaclri, which older processors ignore */
	return link;
#else
	return address;
#endif
}
