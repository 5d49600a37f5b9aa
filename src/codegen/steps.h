/* What a site does at a hit, in order, as nodes. */
#pragma once

#include "codegen/lower.h"

/* A plan, and all else that the code of its sites depends on. */
struct code_source {
	const struct plan *plan;
	struct kernel_addresses *addresses;
	const char *comm; /* a glob that the task's name must match, or NULL */
	uint32_t string_max, kept_string_max;
	size_t key_words, kept_count; /* the most that a pair's key has, and that an end reads */
	bool has_limits;              /* --rate, --sample or --max-events */
};

enum step_kind {
	STEP_FRAME,   /* the node leads from the stack pointer to the frame of the call */
	STEP_WHEN,    /* there is no hit if the node is 0 or fails */
	STEP_BEGIN,   /* the run time says whether there is a hit; it has no node */
	STEP_REQUIRE, /* the hit is filtered out if the node is 0 or fails */
	STEP_ADMIT,   /* the hit is held back if a limit says so; it has no node */
	STEP_NUMBER,  /* the node is number `index` of the record */
	STEP_TEXT,    /* the node is the record's next item */
	STEP_CELL,    /* the node goes into the scratch slot's cell at the offset `index` */
	STEP_PLACE,   /* so does the length of the record so far; it has no node */
	/* The start of the pair `index` is used up, and without one the hit is filtered out. */
	STEP_END,
	STEP_END_IF_STARTED, /* the same, but it goes on if it is in scope */
};

struct step {
	enum step_kind kind;
	uint32_t index;
	struct node *node;
};

struct steps {
	struct lowering lowering;
	VECTOR(struct step) list;
	uint32_t number_count;
	size_t key_start;  /* bytes before the numbers */
	size_t first_kept; /* at a start: the step from which on the record is what it keeps */
};

void steps_deinit(struct steps *steps);
#define CLEANUP_STEPS __attribute__((cleanup(steps_deinit)))

/* Whether a task that comes to the breakpoint may not be hitting its site. */
bool breakpoint_is_unsure(const struct plan_breakpoint *breakpoint);

/*
 * Both fill zeroed `steps`, which need steps_deinit() after an error too. `at` is one of the site's
 * breakpoints, or NULL for its own place.
 */
struct error *steps_of_site(const struct code_source *source, const struct plan_site *site,
			    const struct plan_breakpoint *at, bool is_trampoline,
			    struct pattern_set *patterns, struct steps *steps) MUST_CHECK;
/* `of_site` are the site's own steps. `at` may also be a mark or an arrival, which saves nothing.
 */
struct error *steps_of_entry_probe(const struct steps *of_site, const struct plan_site *site,
				   const struct plan_breakpoint *at, struct pattern_set *patterns,
				   struct steps *steps) MUST_CHECK;

/* What the sites of a plan need in the maps that they share. */
struct code_needs {
	size_t contents_size; /* the most that a record or a key can hold, were nothing cut */
	size_t fixed_size;    /* the same if every text were empty */
	size_t item_room;     /* the most that one fetch writes */
	size_t entry_values;
	size_t kept_size; /* the most contents that a start keeps */
	bool saves_entries, has_user_sites, has_syscall_sites, has_modules, has_root,
		has_user_stack;
	uint32_t texts,
		task_fields; /* a bit for each enum capture_kind, and each enum task_field */
};

static inline bool needs_text(const struct code_needs *needs, enum capture_kind kind)
{
	return needs->texts >> kind & 1;
}

static inline bool needs_task_field(const struct code_needs *needs, enum task_field field)
{
	return needs->task_fields >> field & 1;
}

/* Fails as steps_of_site() would for any site. */
struct error *steps_measure(const struct code_source *source, struct code_needs *needs) MUST_CHECK;
/* The bytes at the start of an aggregation's key that stand in for a record's header. */
size_t key_start_size(const struct plan *plan, bool has_pairs);
