/*
 * The caller of a probed function. Return hooks (kretprobes, the function graph tracer and fexit
 * trampolines) put their own address where the caller's was, so in the kernel an address is
 * believed only if it follows a call instruction that is not a trampoline's.
 */
#pragma once

#include "calls.h"

enum {
	MAX_HOOKS = 4,          /* on one return address, through tail calls */
	MAX_SHADOW_SEARCH = 96, /* words */
};

/* What a function returns to, where that is kept, and the frame pointer that it goes back with. */
struct return_site {
	__u64 address, slot, frame_pointer;
};

INLINE struct arch_code code_around(__u64 address)
{
	struct arch_code code;

	bpf_probe_read_kernel(&code, sizeof(code), (const void *)(address - sizeof(code.before)));
	return code;
}

INLINE bool is_origin(__u64 address, __u64 origin)
{
	return address == origin || origin == ARCH_ANY_ADDRESS;
}

/* The address that the function graph tracer took from `slot` to put `hook` there, or 0. */
SEPARATE __u64 search_shadow_stack(__u64 hook, __u64 slot)
{
	if (!KNOWS(SHADOW_STACK))
		return 0;

	__u64 task = bpf_get_current_task();
	__u64 base = kernel_word(task + OFFSET(TASK_SHADOW_STACK));
	__u64 words = kernel_u32(task + OFFSET(TASK_SHADOW_TOP));

#pragma nounroll
	for (__u64 i = 1; i <= MAX_SHADOW_SEARCH && i <= words; i++) {
		__u64 at = base + 8 * (words - i);

		if (kernel_word(at) != slot)
			continue;

		__u64 address = kernel_word(at - OFFSET(SHADOW_SLOT) + OFFSET(SHADOW_ADDRESS));

		if (address != hook)
			return address;
	}
	return 0;
}

/* The address that the task's innermost kretprobes took to put `hook` in its place, or 0. */
SEPARATE __u64 search_kretprobes(__u64 hook)
{
	if (!KNOWS(KRETPROBES))
		return 0;

	__u64 node = kernel_word(bpf_get_current_task() + OFFSET(TASK_KRETPROBES));

#pragma nounroll
	for (int i = 0; i < MAX_SHADOW_SEARCH && node; i++, node = kernel_word(node)) {
		const __u64 address =
			kernel_word(node - OFFSET(KRETPROBE_NODE) + OFFSET(KRETPROBE_ADDRESS));

		if (address != hook)
			return address;
	}
	return 0;
}

/* Takes a struct return_site's members. Gives 0 if a hook hides the caller. */
SEPARATE __u64 look_past_hooks(__u64 address, __u64 slot, __u64 frame_pointer)
{
	if (settings.is_user)
		return address;
#pragma nounroll
	for (int i = 0; i < MAX_HOOKS && address; i++) {
		struct arch_code code = code_around(address);

		if (ARCH_HAS_LINK_REGISTER && arch_is_return_hook(address, code.after)) {
			address = search_kretprobes(address);
		} else if (!arch_follows_call(code) || arch_is_return_hook(address, code.after)) {
			address = search_shadow_stack(address, slot);
		} else if (arch_is_in_trampoline(code)) {
			/* A tail call from a function that has an fexit program. */
			if (ARCH_HAS_LINK_REGISTER)
				frame_pointer = kernel_word(frame_pointer);
			slot = frame_pointer + 8;
			if (!ARCH_HAS_LINK_REGISTER &&
			    is_origin(kernel_word(slot), arch_trampoline_origin(address, code)))
				slot += 8;
			address = kernel_word(slot);
			frame_pointer = kernel_word(frame_pointer);
		} else {
			return address;
		}
	}
	return 0;
}

INLINE __u8 argument_count(void *context)
{
	return LACKS(FUNC_ARG) ? settings.argument_words : bpf_get_func_arg_cnt(context);
}

/*
 * The padding may hold anything, so the search is from the far end, where a shorter frame has only
 * a frame pointer or the caller.
 */
INLINE struct return_site site_in_frame_records(__u64 end, __u64 function)
{
	__u64 words[8];

	bpf_probe_read_kernel(words, sizeof(words), (const void *)end);
#pragma unroll
	for (int i = 5; i >= 3; i--) {
		if (arch_follows_ftrace_call(words[i], function))
			return (struct return_site){words[i + 2], 0, words[i + 1]};
	}
	return (struct return_site){0};
}

/* vmlinux/ describes the ways in which a trampoline's frame can end. */
INLINE struct return_site trampoline_return_site(void *context)
{
	__u64 end = (__u64)context + 8 * argument_count(context);
	__u64 function = bpf_get_func_ip(context), words[4];

	if (ARCH_HAS_LINK_REGISTER)
		return site_in_frame_records(end, function);
	bpf_probe_read_kernel(words, sizeof(words), (const void *)end);
	if (!settings.is_return && arch_follows_ftrace_call(words[1], function))
		return (struct return_site){words[2], end + 16, words[0]};
	if (arch_follows_ftrace_call(words[2], function))
		return (struct return_site){words[3], end + 24, words[1]};
	return (struct return_site){words[2], end + 16, words[1]};
}

/* At a return hook. 0 if that does not know it, and no entry probe has saved it. */
INLINE __u64 caller_past_return(void *context, const struct scratch *scratch)
{
	if (settings.is_user || settings.is_multi || !LACKS(KRETPROBE_IP)) {
		__u64 caller = arch_caller(context);

		/* Or the compiler joins the two loads, which the verifier refuses for a context. */
		PIN(caller);
		return caller;
	}

	const struct entry_state *saved = settings.saves_caller ? find_entry(&scratch->key) : NULL;

	return saved ? *saved_caller(saved) : 0;
}

INLINE struct return_site find_return_site(void *context, const struct scratch *scratch,
					   __u64 cookie)
{
	if (settings.is_trampoline)
		return trampoline_return_site(context);

	struct return_site site = {.slot = arch_frame(context, is_past_return(), settings.is_graph),
				   .frame_pointer = arch_frame_pointer(context)};

	if (is_past_return())
		site.address = caller_past_return(context, scratch);
	else if (cookie & COOKIE_STARTS_FUNCTION)
		site.address = return_address(context, IN_EITHER);
	return site;
}

/* 0 in a function's body, at a tracepoint, or if a hook hides it. At a watchpoint, the writer. */
INLINE __u64 find_caller(void *context, struct scratch *scratch, __u64 cookie,
			 struct counters *counters)
{
	if (settings.is_tracepoint)
		return 0;
	if (settings.watch_size)
		return arch_caller(context);
	if (settings.has_breakpoints && cookie & COOKIE_IN_CALLER)
		return arch_caller(context) - (settings.is_user ? 0 : ARCH_BREAKPOINT_SIZE);

	struct return_site site = find_return_site(context, scratch, cookie);

	/* A uretprobe returns to the start of a page of its own, with no call before it. */
	if (settings.is_user && site.address % ABI_STACK_PAGE == 0 &&
	    bpf_probe_read_user(&scratch->return_slot, 1, (const void *)(site.address - 1)))
		return 0;
	if (settings.is_user || LIKELY(site.address == counters->good_caller))
		return site.address;

	/* A slot that is reckoned from the context becomes a plain number only through a map. */
	READ_ONCE(scratch->return_slot) = site.slot;

	__u64 caller =
		look_past_hooks(site.address, READ_ONCE(scratch->return_slot), site.frame_pointer);

	counters->good_caller = caller;
	return caller;
}
