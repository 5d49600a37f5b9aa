/*
 * The kernel's walk is true as far as the tables show that each frame keeps a frame pointer. It has
 * no limit in bytes, and sees through another tracer's uretprobes, so the longer of the two is
 * taken.
 */
#include "symbolize/unwinder.h"

#include <fnmatch.h>

#include "arch/registers.h"
#include "arch/signature.h"
#include "bpf/abi.h"

#define NO_TABLE "no unwind table covers it"
#define NO_FILE "its file cannot be read"
#define TOO_DEEP "too many frames"
#define HOOKED "a uretprobe has replaced the return address"
#define OTHER_STACK "the rest is on another stack"
#define NO_COPY "it keeps no frame pointer, and the stack was not copied"

enum {
	LARGEST_STACK = 16 << 20, /* what lies further from the copy is on another one */
	LONGEST_CALL = 8,
	SYSCALL_SIZE = 2,      /* on x86-64 */
	HOOK_ALIGNMENT = 4096, /* a uretprobe returns to the start of a page that is no file's */
};

/* Where a frame's code is. Where `rules` have none, `keeps_chain` says if its frame pointer is
 * trusted. */
struct frame_code {
	struct frame_rules *rules;
	const struct named_image *image; /* if there are rules */
	const struct go_table *go;
	uint64_t address; /* in the file */
	bool is_mapped, is_in_file;
	bool keeps_chain;
};

/* Go has frame pointers, and no .eh_frame. So has the code of some JIT compilers. */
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
		code.image = image;
		code.go = image->go;
	}
	return code;
}

/* Whether the function has set its frame pointer before it makes the call at that address. */
static bool sets_frame_pointer(const struct frame_code *code)
{
	const struct symbol *function =
		code->image ? symbol_table_at(code->image->symbols, code->address) : NULL;
	size_t size = 0;
	const uint8_t *bytes =
		function && code->address - function->address < function->size
			? binary_bytes_at(code->image->binary, function->address, &size)
			: NULL;

	for (size_t i = 0; bytes && i < ARRAY_SIZE(arch->code->frame_setups); i++) {
		if (memmem(bytes, SMALLER(size, code->address - function->address),
			   &arch->code->frame_setups[i], sizeof(*arch->code->frame_setups)))
			return true;
	}
	return false;
}

/* NULL in code that is not Go's. */
static const struct symbol *go_function(const struct frame_code *code)
{
	return code->go ? symbol_table_at(code->image->symbols, code->address) : NULL;
}

/* Go's signal handler makes these seem called by the instruction that it has interrupted. */
static bool is_injected(const struct frame_code *code)
{
	const struct symbol *function = go_function(code);

	return function && (equals(function->name, "runtime.sigpanic") ||
			    equals(function->name, "runtime.asyncPreempt") ||
			    equals(function->name, "runtime.asyncPreempt.abi0"));
}

static enum frame_form form_of(const struct frame_code *code, bool is_interrupted)
{
	const enum frame_form form =
		code->rules ? frame_form_at(code->rules, code->address) : FORM_UNKNOWN;
	uint32_t size;

	if (form != FORM_UNKNOWN)
		return form;
	if (!code->keeps_chain)
		return !is_interrupted && sets_frame_pointer(code) ? FORM_CHAINED : FORM_UNKNOWN;
	return is_interrupted && code->go && go_frame_size(code->go, code->address, &size) && !size
		       ? FORM_FRAMELESS
		       : FORM_CHAINED;
}

static enum step_result step_by_chain(const struct stack_memory *memory,
				      struct frame_registers *registers)
{
	uint64_t *values = registers->values;
	const uint64_t frame = values[arch->registers->frame_pointer];

	if (!frame)
		return STEP_OUTERMOST;
	/* With a link register, Go keeps a frame's record just below its stack pointer. */
	if (frame + sizeof(frame) - arch->return_address_size <
		    values[arch->registers->stack_pointer] ||
	    frame % sizeof(frame))
		return STEP_NO_RULE;
	if (!stack_memory_read(memory, frame, &values[arch->registers->frame_pointer]) ||
	    !stack_memory_read(memory, frame + sizeof(frame),
			       &values[arch->registers->instruction_pointer]))
		return STEP_PAST_COPY;
	values[arch->registers->instruction_pointer] =
		without_signature(values[arch->registers->instruction_pointer]);
	values[arch->registers->stack_pointer] = frame + 2 * sizeof(frame);
	registers->lacks_stack_pointer = arch->registers->link != NO_REGISTER;
	registers->is_interrupted = false;
	return STEP_TAKEN;
}

static enum step_result step_frameless(const struct stack_memory *memory,
				       struct frame_registers *registers)
{
	uint64_t *values = registers->values;

	if (arch->registers->link != NO_REGISTER)
		values[arch->registers->instruction_pointer] =
			without_signature(values[arch->registers->link]);
	else if (!stack_memory_read(memory, values[arch->registers->stack_pointer],
				    &values[arch->registers->instruction_pointer]))
		return STEP_PAST_COPY;
	values[arch->registers->stack_pointer] += arch->return_address_size;
	registers->is_interrupted = false;
	return STEP_TAKEN;
}

static bool switches_stacks(const struct frame_code *code)
{
	const struct symbol *function = symbol_table_at(code->image->symbols, code->address);

	return !function || fnmatch("runtime.@(systemstack|mcall|morestack|asmcgocall|cgocallback|"
				    "callCgo|sigtramp|nanotime|walltime)*",
				    function->name, FNM_EXTMATCH) == 0;
}

/*
 * Past these the frame pointers skip the code that was left, or end. That is not so where
 * systemstack has a frame of its own on x86-64.
 */
static bool leaves_go_stack(const struct frame_code *code)
{
	const struct symbol *function = go_function(code);
	uint32_t size = 0;

	if (!function)
		return false;
	if (fnmatch("runtime.systemstack?(.abi0)", function->name, FNM_EXTMATCH) == 0)
		return arch->registers->link != NO_REGISTER ||
		       !go_frame_size(code->go, code->address, &size) || !size;
	return fnmatch("runtime.@(sigtramp|mcall|morestack|asmcgocall)?(.abi0)", function->name,
		       FNM_EXTMATCH) == 0;
}

/* With a link register, Go's entry from C has its return address where no table says. */
static bool is_entry_from_c(const struct frame_code *code)
{
	const struct symbol *function =
		arch->registers->link != NO_REGISTER ? go_function(code) : NULL;

	return function && equals(function->name, "crosscall2");
}

static bool starts_go_stack(const struct frame_code *code)
{
	const struct symbol *function = symbol_table_at(code->image->symbols, code->address);

	return function &&
	       fnmatch("runtime.@(goexit|mstart|rt0_go|clone)*", function->name, FNM_EXTMATCH) == 0;
}

/*
 * With a link register, Go before 1.21 leaves its saved frame pointers as they are when it moves a
 * stack. So a frame goes by its size. The return address is at its bottom.
 */
static enum step_result step_by_size(const struct frame_code *code,
				     const struct stack_memory *memory,
				     struct frame_registers *registers)
{
	uint64_t *values = registers->values;
	const uint64_t bottom = registers->lacks_stack_pointer
					? values[arch->registers->frame_pointer] + WORD_SIZE
					: values[arch->registers->stack_pointer];
	uint32_t size;

	if (arch->registers->link == NO_REGISTER || !code->go ||
	    !go_frame_size(code->go, code->address, &size) || !size || switches_stacks(code))
		return step_by_chain(memory, registers);
	if (!stack_memory_read(memory, bottom, &values[arch->registers->instruction_pointer]) ||
	    !stack_memory_read(memory, bottom - WORD_SIZE, &values[arch->registers->frame_pointer]))
		return STEP_PAST_COPY;
	values[arch->registers->stack_pointer] = bottom + size;
	registers->lacks_stack_pointer = false;
	return STEP_TAKEN;
}

/*
 * On x86-64 Go makes a frame before it points the frame pointer at it, and takes it down after. If
 * the code is between the two, this moves the stack pointer up to the return address.
 */
static bool skip_unlinked_frame(const struct frame_code *code, struct frame_registers *registers)
{
	if (arch->registers->link != NO_REGISTER || !registers->is_interrupted)
		return false;

	uint64_t *const stack = &registers->values[arch->registers->stack_pointer];
	const struct symbol *function = go_function(code);
	uint32_t size;

	if (!function || ends_with(function->name, ".abi0") ||
	    !go_frame_size(code->go, code->address, &size) ||
	    registers->values[arch->registers->frame_pointer] == *stack + size - WORD_SIZE)
		return false;
	*stack += size;
	return true;
}

/* With a link register, Go's signal handler has saved that in 16 bytes of its own. */
static enum step_result leave_injected_call(const struct stack_memory *memory,
					    struct frame_registers *registers)
{
	uint64_t *const stack = &registers->values[arch->registers->stack_pointer];

	registers->is_interrupted = true;
	if (arch->registers->link == NO_REGISTER)
		return STEP_TAKEN;
	if (registers->lacks_stack_pointer)
		return STEP_NO_RULE;
	if (!stack_memory_read(memory, *stack, &registers->values[arch->registers->link]))
		return STEP_PAST_COPY;
	*stack += 2 * sizeof(*stack);
	return STEP_TAKEN;
}

/* `is_frameless`: the frame is known to have its return address where the call left it. */
static enum step_result step(const struct frame_code *code, bool is_frameless,
			     const struct stack_memory *memory, struct frame_registers *registers)
{
	const enum step_result result =
		code->rules ? frame_step(code->rules, code->address, memory, registers)
			    : STEP_NO_RULE;

	if (result != STEP_NO_RULE)
		return result;

	const enum frame_form form = form_of(code, registers->is_interrupted);

	is_frameless &= form != FORM_OTHER;
	/* A frame that has made a call has lost its link register, unless Go has put that back. */
	is_frameless |= form == FORM_FRAMELESS && (arch->registers->link == NO_REGISTER ||
						   registers->is_interrupted || code->go);
	if (!is_frameless &&
	    (form != FORM_CHAINED ||
	     (code->rules && frame_form_at(code->rules, code->address) != FORM_UNKNOWN)))
		return STEP_NO_RULE;

	const enum step_result taken = is_frameless || skip_unlinked_frame(code, registers)
					       ? step_frameless(memory, registers)
					       : step_by_size(code, memory, registers);

	registers->is_interrupted = false;
	return taken == STEP_TAKEN && is_injected(code) ? leave_injected_call(memory, registers)
							: taken;
}

/* The table of glibc's clone() ends before its system call, as the child's stack is another. */
static bool is_parent_in_clone(const struct frame_code *code,
			       const struct frame_registers *registers)
{
	return arch->registers->link == NO_REGISTER && code->rules &&
	       registers->values[arch->registers->result] &&
	       frame_form_at(code->rules, code->address) == FORM_UNKNOWN &&
	       frame_form_at(code->rules, code->address - SYSCALL_SIZE) == FORM_UNKNOWN &&
	       frame_form_at(code->rules, code->address - SYSCALL_SIZE - 1) == FORM_FRAMELESS;
}

static bool is_generated(const struct frame_code *code)
{
	return code->is_mapped && !code->is_in_file;
}

/* Code that cannot be read may have a call anywhere. */
static bool may_be_return_address(struct processes *processes, const struct stack_sample *sample,
				  uint64_t word)
{
	const struct frame_code code = code_at(processes, sample, without_signature(word) - 1);
	CLEANUP_ARENA struct arena scratch = {0};

	for (uint32_t size = arch->code->alignment; code.image && size <= LONGEST_CALL;
	     size += arch->code->alignment) {
		const uint64_t start = code.address + 1 - size;
		decoded_instruction_vector decoded = {0};
		size_t there = 0;
		const uint8_t *bytes = binary_bytes_at(code.image->binary, start, &there);

		if (bytes && there >= size &&
		    arch->code->decode(bytes, size, start, &scratch, &decoded) == size &&
		    decoded.items[decoded.count - 1].is_call)
			return true;
	}
	return code.is_mapped && !code.image;
}

/*
 * Whether the frame pointer of generated code leads to a caller. If the code has not set it, that
 * is an older one, and the frame's own return address lies on the way. So may stale ones.
 */
static bool has_frame_record(struct processes *processes, const struct stack_sample *sample,
			     const struct stack_memory *memory,
			     const struct frame_registers *registers, bool *may_skip)
{
	const uint64_t record = registers->values[arch->registers->frame_pointer];
	uint64_t caller, word;

	if (!stack_memory_read(memory, record + WORD_SIZE, &caller))
		return record != 0;
	if (!may_be_return_address(processes, sample, caller))
		return false;
	*may_skip |= registers->is_interrupted && arch->registers->link != NO_REGISTER &&
		     registers->values[arch->registers->link] != caller;
	for (uint64_t at = registers->values[arch->registers->stack_pointer];
	     !*may_skip && at < record && stack_memory_read(memory, at, &word); at += WORD_SIZE)
		*may_skip = may_be_return_address(processes, sample, word);
	return true;
}

static bool is_hook(const struct frame_code *code, uint64_t address)
{
	return address && !code->is_in_file && address % HOOK_ALIGNMENT == 0;
}

static const char *reason_past_copy(const struct frame_code *code,
				    const struct stack_memory *memory,
				    const struct frame_registers *registers)
{
	const uint64_t next = registers->values[code->keeps_chain ? arch->registers->frame_pointer
								  : arch->registers->stack_pointer];

	return next - memory->address > LARGEST_STACK ? OTHER_STACK
						      : "the rest lies past --stack-size";
}

static const char *reason_at(const struct frame_code *code)
{
	return code->rules || code->keeps_chain ? NO_TABLE : NO_FILE;
}

static const char *walk_copy(struct processes *processes, const struct stack_sample *sample,
			     struct frame_registers registers, bool starts_frameless,
			     struct unwound_stack *out)
{
	const struct stack_memory memory = {sample->copy + ABI_REGISTERS_SIZE,
					    registers.values[arch->registers->stack_pointer] -
						    ABI_BELOW_STACK,
					    sample->size - ABI_REGISTERS_SIZE};

	bool may_skip = false;

	while (out->count < MAX_UNWOUND_FRAMES) {
		const uint64_t address = registers.values[arch->registers->instruction_pointer];
		const struct frame_code code =
			code_at(processes, sample, address - !registers.is_interrupted);

		const bool is_first = !out->count, was_marked = may_skip;

		if (is_hook(&code, address) &&
		    (!registers.is_interrupted || (is_first && sample->starts_at_return)))
			return HOOKED;
		if (!code.is_mapped && !registers.is_interrupted)
			return address ? "its caller is in no code that is known"
				       : "a page of the stack is not present";
		out->is_interrupted[out->count] = registers.is_interrupted;
		out->frames[out->count++] = address;
		if (leaves_go_stack(&code))
			return OTHER_STACK;
		if (is_entry_from_c(&code) ||
		    (is_generated(&code) &&
		     !has_frame_record(processes, sample, &memory, &registers, &may_skip)))
			return NO_TABLE;
		if (may_skip && !was_marked && out->count < MAX_UNWOUND_FRAMES) {
			out->is_interrupted[out->count] = false;
			out->frames[out->count++] = FRAME_GAP;
		}

		/* A signal that comes where there is no code follows a call through a bad pointer.
		 */
		const bool is_frameless =
			is_first ? starts_frameless || is_parent_in_clone(&code, &registers)
				 : !code.is_mapped;
		const enum step_result result = step(&code, is_frameless, &memory, &registers);

		if (result == STEP_OUTERMOST)
			return NULL;
		if (result == STEP_PAST_COPY)
			return reason_past_copy(&code, &memory, &registers);
		if (result == STEP_NO_RULE)
			return reason_at(&code);
	}
	return TOO_DEEP;
}

static uint64_t saved_register(const struct stack_sample *sample, uint32_t number)
{
	uint64_t value;

	memcpy(&value, sample->copy + register_offset(number), sizeof(value));
	return value;
}

/* Leaves no frames if there is no copy, or one of a 32-bit program. */
static void unwind_copy(struct processes *processes, const struct stack_sample *sample,
			struct unwound_stack *out)
{
	struct frame_registers registers = {.is_interrupted = true};

	if (sample->size < ABI_REGISTERS_SIZE ||
	    (saved_register(sample, arch->registers->mode.number) & arch->registers->mode.mask) !=
		    arch->registers->mode.value)
		return;
	for (uint32_t i = 0; i <= arch->registers->instruction_pointer; i++)
		registers.values[i] = saved_register(sample, i);

	const bool is_leaving =
		registers.values[arch->registers->instruction_pointer] != sample->walked[0];

	if (is_leaving && !sample->starts_at_return)
		return;
	out->cut_reason = walk_copy(
		processes, sample, registers,
		is_leaving || (sample->starts_frameless && !sample->starts_at_return), out);
	if (!is_leaving || !out->count)
		return;
	memmove(out->frames, out->frames + 1, --out->count * sizeof(*out->frames));
	memmove(out->is_interrupted, out->is_interrupted + 1,
		out->count * sizeof(*out->is_interrupted));
}

/* The walk was given the link register on the word of a table that leaves out the prologue. */
static bool repeats_caller(const struct stack_sample *sample, enum frame_form form)
{
	return arch->registers->link != NO_REGISTER && sample->starts_frameless &&
	       (form == FORM_CHAINED || form == FORM_OTHER);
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

		*cut_reason = is_hook(&code, sample->walked[i]) && !is_first ? HOOKED : NO_TABLE;
		if ((!code.is_mapped && i) || equals(*cut_reason, HOOKED))
			return i;
		*cut_reason = form == FORM_OUTERMOST ? NULL
			      : form == FORM_UNKNOWN ? reason_at(&code)
						     : NO_COPY;
		if (leaves_go_stack(&code))
			*cut_reason = OTHER_STACK;
		if (is_entry_from_c(&code))
			*cut_reason = NO_TABLE;
		if (is_injected(&code) || is_entry_from_c(&code) || is_generated(&code) ||
		    (is_first && repeats_caller(sample, form)) ||
		    same_text(*cut_reason, OTHER_STACK) ||
		    (form != FORM_CHAINED &&
		     !(is_first && sample->starts_frameless && form != FORM_OUTERMOST)))
			return i + 1;
		/* A chain that a table describes ends in a frame that says so. */
		if (code.keeps_chain)
			*cut_reason = !code.go || starts_go_stack(&code) ? NULL : NO_COPY;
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
	out->cut_reason = NULL;
	out->lacks_copy = false;
	unwind_copy(processes, sample, out);
	out->confirms_walk =
		out->count && !cut_reason && out->count <= sure &&
		memcmp(out->frames, sample->walked, out->count * sizeof(*out->frames)) == 0;
	/* Where tables do not show that a frame pointer is set, the copy may prove the walk wrong.
	 */
	if (!out->confirms_walk && (out->count || sure) &&
	    (sure <= out->count ||
	     memcmp(out->frames, sample->walked, out->count * sizeof(*out->frames)) != 0))
		return;
	memcpy(out->frames, sample->walked, size);
	memset(out->is_interrupted, 0, sure * sizeof(*out->is_interrupted));
	out->count = sure;
	out->lacks_copy = !sample->size && same_text(cut_reason, NO_COPY);
	if (!out->cut_reason || !same_text(cut_reason, NO_COPY))
		out->cut_reason = cut_reason;
}
