#include "arch/x86_64/x86_64.h"

static const char *const blacklisted[] = {
	/* Probes that become jumps, or step out of line. */
	"opt_pre_handler",
	"optimized_callback",
	"setup_detour_execution",
	"synthesize_rel*",
	/* Traps and faults, through which a probe is delivered. */
	"do_int3",
	"do_trap",
	"do_*_addr_fault",
	"spurious_kernel_fault",
	"__die*",
	"oops_begin",
	"oops_end",
	/* Non-maskable interrupts. */
	"*_nmi_handler",
	"unknown_nmi_error",
	"io_check_error",
	"pci_serr_error",
	NULL,
};

static const char *const unsafe_in_glob[] = {
	"is_endbr",
	"nmi_uaccess_okay",
	/* Walking a stack. */
	"__unwind_start",
	"unwind_next_frame",
	"unwind_get_return_address*",
	"*orc_find",
	"get_stack_info",
	"stack_access_ok",
	/* Recovering from a read that faults. */
	"kernelmode_fixup_or_oops",
	NULL,
};

const struct kernel_facts x86_kernel = {
	.text_lowest = 0xffffffff80000000,
	.text_highest = 0xffffffffc0000000,
	.text_alignment = 0x200000,
	.text_anchor = "_text",
	.thread_pointer = "thread.fsbase",
	.landing_pad_witness = "ibt_save",
	.blacklisted = blacklisted,
	.unsafe_in_glob = unsafe_in_glob,
	.ftrace_section = "__mcount_loc",
	.last_ftrace_call = LANDING_PAD_SIZE,
	.breakpoint_size = 1,
	.kprobe_skid = 1,
};
