#include "arch/aarch64/aarch64.h"

/* What arch/arm64 marks NOKPROBE_SYMBOL or __kprobes. */
static const char *const blacklisted[] = {
	/* Debug exceptions, through which a probe is delivered. */
	"*debug_exception*",
	"do_el1_brk64",
	"do_el1_softstep",
	"brk_handler",
	"call_*_hook",
	"aarch32_break_handler",
	"try_handle_aarch32_break",
	"kgdb_*_handler",
	"kgdb_*_fn",
	/* Stepping, and hardware breakpoints. */
	"*single_step*",
	"*_debug_monitors",
	"mdscr_*",
	"*_regs_spsr_ss",
	"*_wb_reg",
	"toggle_bp_registers",
	"do_breakpoint",
	"do_watchpoint",
	"breakpoint_handler",
	"watchpoint_handler",
	"reinstall_suspended_bps",
	"try_step_suspended_breakpoints",
	"*_rp_inst*",
	/* Events from the firmware, which come at any time. */
	"*sdei*",
	/* Faults. */
	"do_mem_abort",
	"do_sp_pc_abort",
	"do_page_fault",
	"do_translation_fault",
	"is_spurious_el1_translation_fault",
	/* In Linux 6.1: instructions that trap, and the handler of interrupts. */
	"do_el1_bti",
	"do_el1_fpac",
	"do_undefinstr",
	"do_cp15instr",
	"do_sysinstr",
	"gic_handle_irq",
	/* Instructions that a probe stands in for, and the patching of code. */
	"simulate_*",
	"arch_*simulate*",
	"arch_prepare_ss_slot",
	"arm_probe_decode_insn",
	"is_probed_address_atomic",
	"__check_??",
	"*aarch64_insn_*",
	"patch_*map",
	"override_function_with_return",
	"return_address",
	"save_return_addr",
	/* The switch to a guest and back, during which exceptions go elsewhere. */
	"__kvm_vcpu_run*",
	"__*activate_traps",
	"__hyp_call_panic",
	"sysreg_*_state_vhe",
	NULL,
};

static const char *const unsafe_in_glob[] = {
	/* The clock, which on this architecture is read by functions that ftrace can trace. */
	"arch_counter_read*",
	/* The interrupt that wakes the tracer. */
	"smp_cross_call",
	"arm64_send_ipi",
	"__ipi_send_mask",
	"gic_ipi_send_mask",
	"gic_send_sgi",
	/* Walking a stack. */
	"callchain_trace",
	"arch_stack_walk*",
	"*unwind_next*",
	"unwind_*user_frame",
	"on_accessible_stack",
	/* Recovering from a read that faults. */
	"__do_kernel_fault",
	"do_bad_area",
	"do_tag_check_fault",
	/* A uprobe's trap and step. */
	"do_el0_brk64",
	"do_el0_softstep",
	"uprobe_br*_handler",
	NULL,
};

const struct kernel_facts a64_kernel = {
	/* `_text` is the image's header, which is not mapped and which kallsyms may leave out. */
	.text_anchor = "_stext",
	.thread_pointer = "thread.uw.tp_value",
	.blacklisted_parts = {"__irqentry_text_start", "__irqentry_text_end", "__hyp_text_start",
			      "__hyp_text_end", "__hyp_idmap_text_start", "__hyp_idmap_text_end"},
	.blacklisted = blacklisted,
	.unsafe_in_glob = unsafe_in_glob,
	.no_watchpoints = "an arm64 watchpoint stops before the write, so it cannot see the value",
	.no_multi = "on arm64, kprobe_multi does not save the registers that tell calls apart",
	.ftrace_section = "__patchable_function_entries",
	.ftrace_padding = 2 * A64_SIZE,
	.last_ftrace_call = LANDING_PAD_SIZE + A64_SIZE,
	.breakpoint_size = A64_SIZE,
	.breakpoint = 0xd4200080, /* brk #4 */
	.guards_patched_code = true,
	.saves_thread_pointer_late = true,
	.has_fixed_linear_map = true,
};
