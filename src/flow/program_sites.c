#include "flow/program_sites.h"

#include "arch/architecture.h"
#include "base/log.h"
#include "elf/program.h"
#include "flow/exits.h"
#include "flow/program_code.h"

/* Whether the function keeps its return address, or goes by it, and so would meet the probe's. */
static bool uses_return_address(struct program_code *program, uint64_t address)
{
	static const char *const names[] = {"setjmp",     "_setjmp",     "sigsetjmp", "__sigsetjmp",
					    "getcontext", "swapcontext", "dlopen",    "dlmopen",
					    "dlsym",      "dlvsym"};
	CLEANUP_ARENA struct arena scratch = {0};
	symbol_vector symbols = {0};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		symbol_table_find_stem(program->symbols, names[i], &scratch, &symbols);
	vector_for_each(symbol, &symbols) {
		if ((*symbol)->address == address)
			return true;
	}
	return false;
}

/* An exception also passes through functions with C names, and those written in C. */
static void judge_uretprobe(struct program_code *program, struct plan_site *site, bool *has_warned)
{
	if (program->is_go) {
		site->no_uretprobe = "Go moves its stacks, and would crash on the planted address";
	} else if (uses_return_address(program, site->place.link_address)) {
		site->no_uretprobe = "it uses its own return address, so the program would break";
	} else if (!*has_warned && !equals(site->place.symbol, "main") &&
		   program_may_unwind(program->binary, program->symbols)) {
		log_warning("an exception or a panic that unwinds through a function of %s under a "
			    "uretprobe ends the program",
			    program->file.name);
		*has_warned = true;
	}
}

static bool reads_result(const struct expr *expr)
{
	return expr_contains(expr, EXPR_RETURN_VALUE);
}

static void find_exits(struct program_code *program, struct plan_site *site)
{
	struct arena *arena = &program->set->plan->arena;
	const char *problem = exits_find(
		arena, (struct code_address){&program->image, site->place.link_address}, site);

	if (problem)
		site->no_breakpoints =
			arena_printf(arena, "its returns cannot be found for sure: %s", problem);
	else if (reads_result(site->filter) && site_breaks_for(site, BREAK_TAIL_CALL))
		site->unseen = site->unseen
				       ?: "the filter cannot see the result of a tail call whose "
					  "target is unknown";
}

static bool is_long_nop(struct program_code *program, uint64_t address)
{
	const uint8_t *code = program->image.bytes(&program->image, address, LONG_NOP_SIZE);

	return code && arch->code->is_long_nop && arch->code->is_long_nop(code, LONG_NOP_SIZE);
}

/*
 * Adds the breakpoint, and a mark on each jump to it that is no new hit. The no-op that it may have
 * to move past is most often there to align a loop, so those jumps need marks too.
 */
static void add_with_marks(struct program_code *program, struct plan_site *site,
			   struct plan_breakpoint added, bool is_call)
{
	struct arena *arena = &program->set->plan->arena;
	struct code_address at = {&program->image, added.place.link_address};
	bool moves = !is_call && is_long_nop(program, at.address);
	enum jump_mark mark = added.role == BREAK_HIT ? MARK_TO_HIT : MARK_TO_ENTRY;
	size_t before = site->breakpoints.count;

	if (moves) {
		at.address += LONG_NOP_SIZE;
		if (is_long_nop(program, at.address) || !at.image->can_probe(at.image, at.address))
			site->no_breakpoints = "it is on a no-op that some kernels mishandle, and "
					       "the next instruction takes no probe";
		at.image->locate(at.image, at.address, &added);
	}
	if ((moves || is_call) && !exits_mark_jumps(arena, at, mark, &site->breakpoints))
		site->doubt = site->doubt
				      ?: "a loop may come back here, so one call may give several "
					 "events";
	if (site->breakpoints.count != before)
		added.mark = mark;
	vector_push(arena, &site->breakpoints, added);
}

/* A site keeps its breakpoints only if they do more than its own place would. */
static void find_loops(struct program_code *program, struct plan_site *site)
{
	struct plan_breakpoint hit = {
		.role = BREAK_HIT, .image = site->image, .place = site->place};

	if (site->frame)
		add_with_marks(program, site,
			       (struct plan_breakpoint){.role = BREAK_ENTRY,
							.image = site->image,
							.place = site->entry},
			       true);
	add_with_marks(program, site, hit,
		       site->kind == SITE_ENTRY && !site->is_line && !site->is_inlined);
	if (!site_breaks_for(site, BREAK_MARK) &&
	    site->breakpoints.items[site->breakpoints.count - 1].place.link_address ==
		    site->place.link_address)
		site->breakpoints.count = 0;
}

static void move_entry_of_copy(struct program_code *program, struct plan_site *site)
{
	const breakpoint_vector saved = site->breakpoints;

	site->breakpoints = (breakpoint_vector){0};
	vector_for_each(breakpoint, &saved) {
		if (breakpoint->role == BREAK_ENTRY)
			add_with_marks(program, site, *breakpoint, false);
		else
			vector_push(&program->set->plan->arena, &site->breakpoints, *breakpoint);
	}
}

void program_sites_prepare(struct plan *plan, size_t first,
			   const struct program_site_options *options)
{
	__attribute__((cleanup(program_set_deinit))) struct program_set set = {
		.plan = plan,
		.symfs = options->symfs,
		.pids = options->pids,
		.pid_count = options->pid_count,
		.is_machine_wide = options->is_machine_wide};
	bool has_warned = false;

	for (size_t i = first; i < plan->sites.count; i++) {
		struct plan_site *site = &plan->sites.items[i];
		struct program_code *program =
			site_has_uprobes(plan, site) ? program_set_open(&set, site->image) : NULL;

		if (!program)
			continue;
		site->is_go = program->is_go && site->kind != SITE_BODY;
		if (site_leaves_copy(site))
			move_entry_of_copy(program, site);
		else if (site->kind != SITE_RETURN)
			find_loops(program, site);
		else if (options->replaces_returns)
			judge_uretprobe(program, site, &has_warned);
		else
			find_exits(program, site);
	}
}
