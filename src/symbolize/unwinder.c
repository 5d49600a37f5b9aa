/*
 * The kernel's walk is true as far as the tables show that each frame keeps a frame pointer. It has
 * no limit in bytes, and sees through another tracer's uretprobes, so the longer of the two is
 * taken.
 */
#include "symbolize/unwinder.h"

#include <sys/user.h>

#define NO_TABLE "no unwind table covers it"
#define TOO_DEEP "too many frames"

enum {
	CODE_SEGMENT_64 = 0x33,
	HOOK_ALIGNMENT = 4096, /* a uretprobe returns to the start of a page that is no file's */
	PT_REGS_SIZE = offsetof(struct user_regs_struct, fs_base),
};

/* Where a frame's code is. With no `rules`, `keeps_chain` says if its frame pointer is trusted. */
struct frame_code {
	struct frame_rules *rules;
	uint64_t address; /* in the file */
	bool keeps_chain;
	bool is_in_file;
};

/* Go, the vDSO and the code of most JIT compilers have frame pointers, and no table. */
static struct frame_code code_at(struct processes *processes, const struct stack_sample *sample,
				 uint64_t address)
{
	struct mapping mapping;

	if (!processes_find(processes, sample->pid, sample->time_ns, address, &mapping))
		return (struct frame_code){.keeps_chain = true};

	struct named_image *image = processes_image(processes, sample->pid, &mapping);
	struct frame_code code = {.keeps_chain = image->is_go, .is_in_file = true};

	if (image->binary &&
	    binary_address_of(image->binary, address - mapping.start + mapping.offset,
			      &code.address))
		code.rules = &image->rules;
	return code;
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

/* The kernel's walk has the word on top of the stack only where that is known to be the caller. */
static bool step_if_frameless(const struct stack_sample *sample, const struct stack_memory *memory,
			      struct frame_registers *registers)
{
	uint64_t *values = registers->values, top = 0;
	const size_t caller = values[FRAME_ADDRESS] == sample->walked[0];

	if (caller >= sample->walked_count || !stack_memory_read(memory, memory->address, &top) ||
	    top != sample->walked[caller])
		return false;
	values[FRAME_ADDRESS] = top;
	values[FRAME_STACK_POINTER] += sizeof(top);
	registers->is_interrupted = false;
	return true;
}

static const char *walk_copy(struct processes *processes, const struct stack_sample *sample,
			     struct frame_registers registers, struct unwound_stack *out)
{
	const struct stack_memory memory = {sample->copy + PT_REGS_SIZE,
					    registers.values[FRAME_STACK_POINTER],
					    sample->size - PT_REGS_SIZE};
	bool was_guessed = false;

	while (out->count < MAX_UNWOUND_FRAMES) {
		const uint64_t address = registers.values[FRAME_ADDRESS];
		const struct frame_code code =
			code_at(processes, sample, address - !registers.is_interrupted);

		if (!code.is_in_file && address % HOOK_ALIGNMENT == 0)
			return address ? "a uretprobe has replaced the return address"
				       : "a page of the stack is not present";
		if (was_guessed && !code.is_in_file && address >> 47)
			return NO_TABLE;
		out->frames[out->count++] = address;

		enum step_result result =
			code.rules ? frame_step(code.rules, code.address, &memory, &registers)
				   : STEP_NO_RULE;

		was_guessed = result == STEP_NO_RULE && code.keeps_chain;
		if (was_guessed)
			result = out->count == 1 && step_if_frameless(sample, &memory, &registers)
					 ? STEP_TAKEN
					 : step_by_chain(&memory, &registers);
		if (result == STEP_OUTERMOST)
			return NULL;
		if (result == STEP_PAST_COPY)
			return "the rest lies past --stack-size";
		if (result == STEP_NO_RULE)
			return code.is_in_file && !code.rules ? "its file cannot be read"
							      : NO_TABLE;
	}
	return TOO_DEEP;
}

/*
 * How many of the kernel's frames are sure. At a first frame with no frame pointer yet, the walk
 * has the caller only if the copy agrees.
 */
static size_t count_sure(struct processes *processes, const struct stack_sample *sample,
			 const struct unwound_stack *unwound, bool *is_all_sure)
{
	*is_all_sure = false;
	for (size_t i = 0; i < sample->walked_count; i++) {
		const bool is_first = !i && !sample->starts_at_return;
		const struct frame_code code =
			code_at(processes, sample, sample->walked[i] - !is_first);
		const enum frame_form form =
			code.rules ? frame_form_at(code.rules, code.address) : FORM_UNKNOWN;
		const bool has_caller = is_first && form == FORM_FRAMELESS &&
					sample->walked_count > 1 && unwound->count > 1 &&
					unwound->frames[1] == sample->walked[1];

		if (form == FORM_UNKNOWN ? !code.keeps_chain : form != FORM_CHAINED && !has_caller)
			return i + 1;
	}
	*is_all_sure = true;
	return sample->walked_count;
}

void unwind_user_stack(struct processes *processes, const struct stack_sample *sample,
		       struct unwound_stack *out)
{
	struct user_regs_struct saved = {0};
	bool is_all_sure;

	out->count = 0;
	if (sample->size < PT_REGS_SIZE || !sample->walked_count)
		return;
	memcpy(&saved, sample->copy, PT_REGS_SIZE);

	const bool is_leaving = saved.rip != sample->walked[0];

	if (saved.cs != CODE_SEGMENT_64 || (is_leaving && !sample->starts_at_return))
		return;
	out->cut_reason =
		walk_copy(processes, sample,
			  (struct frame_registers){
				  {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi,
				   saved.rbp, saved.rsp, saved.r8, saved.r9, saved.r10, saved.r11,
				   saved.r12, saved.r13, saved.r14, saved.r15, saved.rip},
				  .is_interrupted = true},
			  out);
	if (is_leaving && out->count)
		memmove(out->frames, out->frames + 1, --out->count * sizeof(*out->frames));

	const size_t sure =
		SMALLER(count_sure(processes, sample, out, &is_all_sure), MAX_UNWOUND_FRAMES);

	if (sure <= out->count)
		return;
	memcpy(out->frames, sample->walked, sure * sizeof(*out->frames));
	out->count = sure;
	if (is_all_sure)
		out->cut_reason = sample->is_walk_cut ? TOO_DEEP : NULL;
}
