/*
 * The kernel's walk is true as far as the tables show that each frame keeps a frame pointer. It has
 * no limit in bytes, and sees through another tracer's uretprobes, so the longer of the two is
 * taken.
 */
#include "symbolize/unwinder.h"

#include <sys/user.h>

#define NO_TABLE "no unwind table covers it"
#define NO_FILE "its file cannot be read"
#define TOO_DEEP "too many frames"
#define NO_COPY "it keeps no frame pointer, and the stack was not copied"

enum {
	CODE_SEGMENT_64 = 0x33,
	HOOK_ALIGNMENT = 4096, /* a uretprobe returns to the start of a page that is no file's */
	PT_REGS_SIZE = offsetof(struct user_regs_struct, fs_base),
};

/* Where a frame's code is. Where `rules` have none, `keeps_chain` says if its frame pointer is
 * trusted. */
struct frame_code {
	struct frame_rules *rules;
	const struct go_table *go;
	uint64_t address; /* in the file */
	bool is_mapped, is_in_file;
	bool keeps_chain;
};

/* Go and the code of most JIT compilers have frame pointers, and no .eh_frame. */
static struct frame_code code_at(struct processes *processes, const struct stack_sample *sample,
				 uint64_t address)
{
	struct mapping mapping;

	if (!processes_find_code(processes, sample->pid, sample->time_ns, address, &mapping))
		return (struct frame_code){0};
	if (!mapping.file)
		return (struct frame_code){.is_mapped = true, .keeps_chain = true};

	struct named_image *image = processes_image(processes, sample->pid, &mapping);
	struct frame_code code = {
		.is_mapped = true, .is_in_file = true, .keeps_chain = image->is_go};

	if (image->binary &&
	    binary_address_of(image->binary, address - mapping.start + mapping.offset,
			      &code.address)) {
		code.rules = &image->rules;
		code.go = image->go;
	}
	return code;
}

static enum frame_form form_of(const struct frame_code *code, bool is_interrupted)
{
	const enum frame_form form =
		code->rules ? frame_form_at(code->rules, code->address) : FORM_UNKNOWN;
	uint32_t size;

	if (form != FORM_UNKNOWN || !code->keeps_chain)
		return form;
	return is_interrupted && code->go && go_frame_size(code->go, code->address, &size) && !size
		       ? FORM_FRAMELESS
		       : FORM_CHAINED;
}

static enum step_result step_by_chain(const struct stack_memory *memory,
				      struct frame_registers *registers)
{
	uint64_t *values = registers->values;
	const uint64_t frame = values[FRAME_BASE_POINTER];

	if (!frame)
		return STEP_OUTERMOST;
	if (frame < values[FRAME_STACK_POINTER] || frame % sizeof(frame))
		return STEP_NO_RULE;
	if (!stack_memory_read(memory, frame, &values[FRAME_BASE_POINTER]) ||
	    !stack_memory_read(memory, frame + sizeof(frame), &values[FRAME_ADDRESS]))
		return STEP_PAST_COPY;
	values[FRAME_STACK_POINTER] = frame + 2 * sizeof(frame);
	registers->is_interrupted = false;
	return STEP_TAKEN;
}

static enum step_result step_frameless(const struct stack_memory *memory,
				       struct frame_registers *registers)
{
	uint64_t *values = registers->values;

	if (!stack_memory_read(memory, values[FRAME_STACK_POINTER], &values[FRAME_ADDRESS]))
		return STEP_PAST_COPY;
	values[FRAME_STACK_POINTER] += sizeof(*values);
	registers->is_interrupted = false;
	return STEP_TAKEN;
}

/* `is_frameless`: the frame is known to have only its return address on the stack. */
static enum step_result step(const struct frame_code *code, bool is_frameless,
			     const struct stack_memory *memory, struct frame_registers *registers)
{
	const enum step_result result =
		code->rules ? frame_step(code->rules, code->address, memory, registers)
			    : STEP_NO_RULE;

	if (result != STEP_NO_RULE)
		return result;

	const enum frame_form form = form_of(code, registers->is_interrupted);

	if (is_frameless || form == FORM_FRAMELESS)
		return step_frameless(memory, registers);
	return form == FORM_CHAINED && code->keeps_chain ? step_by_chain(memory, registers)
							 : STEP_NO_RULE;
}

static const char *reason_at(const struct frame_code *code)
{
	return code->rules || code->keeps_chain ? NO_TABLE : NO_FILE;
}

static const char *walk_copy(struct processes *processes, const struct stack_sample *sample,
			     struct frame_registers registers, bool starts_frameless,
			     struct unwound_stack *out)
{
	const struct stack_memory memory = {sample->copy + PT_REGS_SIZE,
					    registers.values[FRAME_STACK_POINTER],
					    sample->size - PT_REGS_SIZE};

	while (out->count < MAX_UNWOUND_FRAMES) {
		const uint64_t address = registers.values[FRAME_ADDRESS];
		const struct frame_code code =
			code_at(processes, sample, address - !registers.is_interrupted);

		if (!code.is_in_file && address % HOOK_ALIGNMENT == 0 && out->count)
			return address ? "a uretprobe has replaced the return address"
				       : "a page of the stack is not present";
		if (!code.is_mapped && out->count)
			return "its caller is in no code that is known";
		out->frames[out->count++] = address;

		const enum step_result result =
			step(&code, starts_frameless && out->count == 1, &memory, &registers);

		if (result == STEP_OUTERMOST)
			return NULL;
		if (result == STEP_PAST_COPY)
			return "the rest lies past --stack-size";
		if (result == STEP_NO_RULE)
			return reason_at(&code);
	}
	return TOO_DEEP;
}

/* Leaves no frames if there is no copy, or one of a 32-bit program. */
static void unwind_copy(struct processes *processes, const struct stack_sample *sample,
			struct unwound_stack *out)
{
	struct user_regs_struct saved = {0};

	if (sample->size < PT_REGS_SIZE)
		return;
	memcpy(&saved, sample->copy, PT_REGS_SIZE);

	const bool is_leaving = saved.rip != sample->walked[0];

	if (saved.cs != CODE_SEGMENT_64 || (is_leaving && !sample->starts_at_return))
		return;
	out->cut_reason = walk_copy(
		processes, sample,
		(struct frame_registers){{saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi,
					  saved.rdi, saved.rbp, saved.rsp, saved.r8, saved.r9,
					  saved.r10, saved.r11, saved.r12, saved.r13, saved.r14,
					  saved.r15, saved.rip},
					 .is_interrupted = true},
		is_leaving || (sample->starts_frameless && !sample->starts_at_return), out);
	if (is_leaving && out->count)
		memmove(out->frames, out->frames + 1, --out->count * sizeof(*out->frames));
}

/* How many of the kernel's frames are sure. `cut_reason` is NULL if they are the whole stack. */
static size_t count_sure(struct processes *processes, const struct stack_sample *sample,
			 const char **cut_reason)
{
	for (size_t i = 0; i < sample->walked_count; i++) {
		const bool is_first = !i && !sample->starts_at_return;
		const struct frame_code code =
			code_at(processes, sample, sample->walked[i] - !is_first);
		const enum frame_form form = form_of(&code, is_first);

		*cut_reason = NO_TABLE;
		if (!code.is_mapped && i)
			return i;
		*cut_reason = form == FORM_OUTERMOST ? NULL
			      : form == FORM_UNKNOWN ? reason_at(&code)
						     : NO_COPY;
		if (form != FORM_CHAINED &&
		    !(is_first && sample->starts_frameless && form != FORM_OUTERMOST))
			return i + 1;
		/* A chain that a table describes ends in a frame that says so. */
		if (code.keeps_chain)
			*cut_reason = NULL;
	}
	if (sample->is_walk_cut)
		*cut_reason = sample->walked_count > 2 ? TOO_DEEP : NO_COPY;
	return sample->walked_count;
}

void unwind_user_stack(struct processes *processes, const struct stack_sample *sample,
		       struct unwound_stack *out)
{
	const char *cut_reason = NULL;
	const size_t sure = SMALLER(count_sure(processes, sample, &cut_reason), MAX_UNWOUND_FRAMES);
	const size_t size = sure * sizeof(*out->frames);

	out->count = 0;
	unwind_copy(processes, sample, out);
	out->confirms_walk =
		out->count && !cut_reason && out->count <= sure &&
		memcmp(out->frames, sample->walked, out->count * sizeof(*out->frames)) == 0;
	if (sure <= out->count && !out->confirms_walk)
		return;
	memcpy(out->frames, sample->walked, size);
	out->count = sure;
	out->cut_reason = cut_reason;
}
