#include <capstone/capstone.h>

#include "arch/x86_64/encoding.h"
#include "arch/x86_64/x86_64.h"

struct instruction_decoder {
	csh handle;
	cs_insn *instruction; /* NULL if Capstone cannot start */
};

static void decoder_init(struct instruction_decoder *decoder)
{
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) == CS_ERR_OK)
		decoder->instruction = cs_malloc(decoder->handle);
}

static void decoder_deinit(struct instruction_decoder *decoder)
{
	if (decoder->instruction)
		cs_free(decoder->instruction, 1);
	if (decoder->handle)
		cs_close(&decoder->handle);
}

/* The length of the instruction that `code` starts with, or 0 if that is not certain. */
static size_t decode(struct instruction_decoder *decoder, const uint8_t *code, size_t size)
{
	size_t length = encoding_modern_length(code, size);
	uint64_t address = 0;

	if (length)
		return length;
	if (!decoder->instruction ||
	    !cs_disasm_iter(decoder->handle, &code, &size, &address, decoder->instruction))
		return 0;
	return decoder->instruction->size;
}

struct boundary x86_boundary(const uint8_t *code, size_t size, size_t offset)
{
	__attribute__((cleanup(decoder_deinit))) struct instruction_decoder decoder = {0};

	if (offset)
		decoder_init(&decoder);
	for (size_t at = 0, length; at < offset; at += length) {
		length = at < size ? decode(&decoder, code + at, size - at) : 0;
		if (!length)
			return (struct boundary){BOUNDARY_UNKNOWN, at, at};
		if (at + length > offset)
			return (struct boundary){BOUNDARY_NO, at, at + length};
	}
	return (struct boundary){BOUNDARY_YES, offset, offset};
}

size_t x86_landing_pad(const uint8_t *code, size_t size)
{
	static const uint8_t endbr64[LANDING_PAD_SIZE] = {0xf3, 0x0f, 0x1e, 0xfa};

	return size >= sizeof(endbr64) && memcmp(code, endbr64, sizeof(endbr64)) == 0
		       ? sizeof(endbr64)
		       : 0;
}

/* The reg field of a ModR/M byte, which extends some opcodes. */
static unsigned opcode_extension(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

bool x86_takes_kprobe(const uint8_t *code, size_t size)
{
	size_t at = encoding_prefixes(code, size);
	uint8_t bytes[3] = {0};

	memcpy(bytes, code + at, SMALLER(size - at, sizeof(bytes)));
	switch (bytes[0]) {
	case 0xcc: /* int3 */
	case 0xcf: /* iret */
		return false;
	case 0x8e: /* a move to ss holds back the trap that would follow it */
		return opcode_extension(bytes[1]) != 2;
	case 0x0f: /* vmlaunch, vmresume and vmxoff; vmcall may be patched into something else */
		return bytes[1] != 0x01 || bytes[2] < 0xc2 || bytes[2] > 0xc4;
	case 0xff:
		/*
		 * Calls and jumps are emulated only if near, and through a register. One through a
		 * global may be a paravirtual call, which the kernel rewrites when it boots.
		 */
		if (opcode_extension(bytes[1]) == 2 || opcode_extension(bytes[1]) == 4)
			return bytes[1] >> 6 == 3 || (bytes[1] & 0xc7) == 0x05;
		return opcode_extension(bytes[1]) != 3 && opcode_extension(bytes[1]) != 5;
	default:
		return true;
	}
}

bool x86_is_long_nop(const uint8_t *code, size_t size)
{
	static const uint8_t nop[LONG_NOP_SIZE] = {0x0f, 0x1f, 0x44, 0x00, 0x00};

	return size >= sizeof(nop) && memcmp(code, nop, sizeof(nop)) == 0;
}

bool x86_is_bug(const uint8_t *code, size_t size)
{
	return size >= 2 && code[0] == 0x0f && code[1] == 0x0b; /* ud2 */
}

bool x86_is_inside_instruction(uint64_t offset, bool has_landing_pads)
{
	const uint64_t call_size = 5;

	/* Where there are landing pads, a function may start with one or with the ftrace call. */
	return offset > 0 && offset < (has_landing_pads ? LANDING_PAD_SIZE : call_size);
}

void x86_loaded_addresses(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			  u64_vector *found)
{
	int32_t operand;

	for (size_t at = 1; at + sizeof(operand) <= size; at++) {
		bool is_lea_from_ip =
			at >= 2 && code[at - 2] == 0x8d && (code[at - 1] & 0xc7) == 0x05;
		bool is_move_of_constant = (code[at - 1] & 0xf8) == 0xb8;

		memcpy(&operand, code + at, sizeof(operand));
		if (is_lea_from_ip)
			vector_push(arena, found,
				    address + at + sizeof(operand) + (uint64_t)operand);
		else if (is_move_of_constant)
			vector_push(arena, found, (uint64_t)(uint32_t)operand);
	}
}

static bool is_among(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/*
 * Uprobes judge an instruction by its first opcode byte alone. For one with a VEX or EVEX prefix
 * that byte is from another table, so vmovd passes for port I/O, and vpcmpeqb for a jump.
 */
enum uprobe_fit x86_uprobe_fit(const uint8_t *code, size_t size)
{
	/* Invalid in 64-bit mode; then port I/O, traps and privileged instructions. */
	static const char unsupported[] =
		"\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x82\x9a\xd4\xd5\xd6\xea"
		"\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef\xcc\xcd\xce\xcf\xf1\xf4\xfa\xfb";
	/* Besides the branches: nop, popf, the returns, and indirect calls and jumps. */
	static const char special[] = "\x90\x9d\xc2\xc3\xca\xcb\xff";
	size_t prefixes = encoding_prefixes(code, size);
	uint8_t bytes[5] = {0};

	memcpy(bytes, code + prefixes, SMALLER(size - prefixes, sizeof(bytes)));
	size_t escape = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0x62 ? 4 : 0;
	uint8_t opcode = bytes[escape];
	bool is_branch = (opcode & 0xf0) == 0x70 || is_among(opcode, "\xe8\xe9\xeb");

	/*
	 * Uprobes refuse four of the segment prefixes, lock, and a branch with the operand-size
	 * prefix that TLS calls pad with.
	 */
	for (size_t i = 0; i < prefixes; i++)
		if (is_among(code[i], "\x26\x2e\x36\x3e\xf0") || (code[i] == 0x66 && is_branch))
			return UPROBE_IGNORED;
	if (is_among(opcode, unsupported))
		return UPROBE_IGNORED;
	if (escape && (is_branch || is_among(opcode, special)))
		return UPROBE_MISRUN;
	/* With REX.B, the opcode of nop exchanges two registers. */
	return opcode == 0x90 && prefixes && (code[prefixes - 1] & 0xf1) == 0x41 ? UPROBE_MISRUN
										 : UPROBE_FITS;
}

bool x86_is_return(const uint8_t *code, size_t size)
{
	return size && code[0] == 0xc3;
}
