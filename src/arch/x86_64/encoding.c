#include "arch/x86_64/encoding.h"

/* The tables of opcodes that an escape or a VEX or EVEX prefix selects. */
enum opcode_map {
	MAP_0F = 1,
	MAP_0F38 = 2,
	MAP_0F3A = 3,
	MAP_HALF_FLOATS = 5,
	MAP_MORE_HALF_FLOATS = 6,
};

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					 0x66, 0x67, 0xf0, 0xf2, 0xf3};

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

size_t encoding_prefixes(const uint8_t *code, size_t size)
{
	size_t count = 0;

	while (count < size && is_prefix(code[count]))
		count++;
	return count;
}

/* The ModR/M byte, with the SIB byte and the displacement that it calls for. */
static size_t operand_length(const uint8_t *modrm)
{
	unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
	bool has_sib = mode != 3 && base == 4;

	if (has_sib)
		base = modrm[1] & 7;
	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/* From the opcode of a vector instruction to its end; 0 in a map that is not known. */
static size_t vector_length(unsigned map, const uint8_t *opcode)
{
	static const uint8_t with_immediate[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
	const uint8_t vzeroupper = 0x77;
	size_t length = 1 + operand_length(opcode + 1);

	switch (map) {
	case MAP_0F:
		return *opcode == vzeroupper
			       ? 1
			       : length + !!memchr(with_immediate, *opcode, sizeof(with_immediate));
	case MAP_0F3A:
		return length + 1;
	case MAP_0F38:
	case MAP_HALF_FLOATS:
	case MAP_MORE_HALF_FLOATS:
		return length;
	default:
		return 0;
	}
}

/* Of what follows the byte 0x0f. */
static size_t escaped_length(const uint8_t *opcode)
{
	/* System instructions, the shadow stack's, fences and their kin, ud1, rdpid, and ud0. */
	static const uint8_t with_operand[] = {0x01, 0x1e, 0xae, 0xb9, 0xc7, 0xff};

	if (*opcode == 0x38 || *opcode == 0x3a)
		return 1 + vector_length(*opcode == 0x38 ? MAP_0F38 : MAP_0F3A, opcode + 1);
	return memchr(with_operand, *opcode, sizeof(with_operand)) ? 1 + operand_length(opcode + 1)
								   : 0;
}

size_t encoding_modern_length(const uint8_t *code, size_t size)
{
	size_t prefixes = encoding_prefixes(code, size), escape = 1, rest = 0;
	uint8_t bytes[MAX_INSTRUCTION_SIZE] = {0};

	memcpy(bytes, code + prefixes, SMALLER(size - prefixes, sizeof(bytes)));
	if (bytes[0] == 0x0f) {
		rest = escaped_length(bytes + escape);
	} else if (bytes[0] == 0xc5) {
		escape = 2;
		rest = vector_length(MAP_0F, bytes + escape);
	} else if (bytes[0] == 0xc4) {
		escape = 3;
		rest = vector_length(bytes[1] & 0x1f, bytes + escape);
	} else if (bytes[0] == 0x62) {
		escape = 4;
		rest = vector_length(bytes[1] & 7, bytes + escape);
	}

	size_t length = prefixes + escape + rest;

	return rest && length <= SMALLER(size, MAX_INSTRUCTION_SIZE) ? length : 0;
}
