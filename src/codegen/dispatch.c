#include "codegen/dispatch.h"

enum {
	/* A jump spans at most 32,767 instructions, also once the kernel has expanded some. */
	MAX_SHARED_SIZE = 14000,
	SEARCH_SIZE = 6, /* instructions of the two searches, for each routine */
};

_Static_assert(MAX_SHARED_SIZE / SEARCH_SIZE < 1 << (32 - COOKIE_ENTRY_ROUTINE_SHIFT) &&
		       MAX_SHARED_SIZE / SEARCH_SIZE < 1 << (64 - COOKIE_ROUTINE_SHIFT),
	       "a cookie has room for the number of each routine");

struct routines {
	struct arena arena;
	struct table numbers;
	VECTOR(const struct routine *) list;
};

/* The leaves of a search. */
struct choice {
	const struct routines *routines;
	bool starts_session;
	struct label *passed, *rejected; /* for guards; NULL for bodies */
};

static uint64_t number_of(struct routines *routines, const struct routine *routine)
{
	uintptr_t key = (uintptr_t)routine;
	void **slot = table_slot(&routines->arena, &routines->numbers, &key, sizeof(key));

	if (!*slot) {
		*slot = arena_new(&routines->arena, uint64_t, routines->list.count);
		vector_push(&routines->arena, &routines->list, routine);
	}
	return *(const uint64_t *)*slot;
}

bool dispatch_fits(const struct site_code *sites, size_t count)
{
	struct routines routines = {0};
	bool has_parts = false;
	size_t size = 0, calls = 0;

	for (size_t i = 0; i < count; i++)
		number_of(&routines, sites[i].routine);
	vector_for_each(routine, &routines.list) {
		size += routine_size(*routine) + SEARCH_SIZE;
		calls += count_runtime_calls(&(*routine)->body);
		has_parts |= (*routine)->parts.count != 0;
	}
	arena_deinit(&routines.arena);
	return routines.list.count <= 1 ||
	       (size <= MAX_SHARED_SIZE && calls <= MAX_RUNTIME_CALLS && !has_parts);
}

static void write_leaf(struct assembler *out, const struct choice *choice, size_t number)
{
	const struct routine *routine = choice->routines->list.items[number];

	if (!choice->passed) {
		asm_append(out, &routine->body);
		return;
	}
	asm_append(out, &routine->guard);
	asm_jump(out, choice->passed);
	asm_jump(out, choice->rejected);
}

/* The routine's number is in R0. */
static void write_search(struct assembler *out, const struct choice *choice, size_t first,
			 size_t count)
{
	struct label upper_half = {0};

	if (count == 1) {
		write_leaf(out, choice, first);
		return;
	}
	asm_jump_if(out, R0, BPF_JGE, first + count / 2, &upper_half);
	write_search(out, choice, first, count / 2);
	asm_place(out, &upper_half);
	write_search(out, choice, first + count / 2, count - count / 2);
}

static void write_choice(struct assembler *out, const struct choice *choice)
{
	asm_with_register(out, BPF_MOV, R0, COOKIE);
	asm_with_number(out, BPF_LSH, R0, choice->starts_session ? 32 : 0);
	asm_with_number(out, BPF_RSH, R0,
			choice->starts_session ? 32 + COOKIE_ENTRY_ROUTINE_SHIFT
					       : COOKIE_ROUTINE_SHIFT);
	write_search(out, choice, 0, choice->routines->list.count);
}

static void get_cookie(struct assembler *out, const struct dispatch *dispatch)
{
	if (dispatch->site_count == 1) {
		asm_with_number(out, BPF_MOV, COOKIE, dispatch->cookies[0]);
		return;
	}
	asm_call(out, BPF_FUNC_get_attach_cookie);
	asm_with_register(out, BPF_MOV, COOKIE, R0);
}

/*
 * From Linux 6.13 a program with a large frame runs on a stack that belongs to its CPU. Nothing
 * keeps a second thread out of a uprobe program that is asleep or preempted, so the two would
 * overwrite each other's pointers. A program that contains a tail call stays on the task's stack.
 *
 * The call is jumped over, by a signed comparison, which the verifier decides and prune.c does not.
 */
static void stay_on_task_stack(struct assembler *out)
{
	struct label always = {0};

	asm_with_number(out, BPF_MOV, R0, 0);
	asm_jump_if(out, R0, BPF_JSLT, 1, &always);
	asm_call(out, BPF_FUNC_tail_call);
	asm_place(out, &always);
}

/* As counters_of() in bpf/maps.h finds them. */
static void count_rejection(struct assembler *out, const struct dispatch *dispatch)
{
	const struct settings *settings = dispatch->settings;
	size_t offset = offsetof(struct counters, rejected);
	struct label end = {0};

	asm_call(out, BPF_FUNC_get_smp_processor_id);
	asm_with_number(out, BPF_AND, R0, settings->row_mask);
	asm_with_number(out, BPF_MUL, R0, settings->site_count * sizeof(struct counters));
	if (dispatch->site_count == 1) {
		offset += dispatch->sites->site * sizeof(struct counters);
	} else {
		asm_with_number(out, BPF_AND, COOKIE, UINT16_MAX);
		asm_jump_if(out, COOKIE, BPF_JGE, settings->site_count, &end);
		asm_with_number(out, BPF_MUL, COOKIE, sizeof(struct counters));
		asm_with_register(out, BPF_ADD, R0, COOKIE);
	}
	asm_map_value(out, R1, dispatch->counters_map, offset);
	asm_with_register(out, BPF_ADD, R1, R0);
	asm_with_number(out, BPF_MOV, R0, 1);
	asm_add_atomically(out, R1, R0);
	asm_place(out, &end);
	asm_with_number(out, BPF_MOV, R0, 0);
	asm_exit(out);
}

static void set_handler_arguments(struct assembler *out, bool context_is_in_r1, bool is_rejected)
{
	if (!context_is_in_r1)
		asm_with_register(out, BPF_MOV, R1, CONTEXT);
	asm_with_register(out, BPF_MOV, R2, COOKIE);
	asm_with_number(out, BPF_MOV, R3, is_rejected);
}

static void call_handler(struct assembler *out, bool context_is_in_r1, bool is_rejected)
{
	set_handler_arguments(out, context_is_in_r1, is_rejected);
	asm_call_function(out, RUNTIME_HANDLE);
	asm_exit(out);
}

/* Whether a rejected hit needs only to be counted. */
static bool rejection_is_simple(const struct settings *settings)
{
	return !settings->measures_time && !settings->watch_size &&
	       !(settings->is_return && (settings->saves_entries || settings->is_graph));
}

/* With a guard the handler is a function of its own, so that a rejected hit saves no registers. */
static void write_start(struct assembler *out, struct dispatch *dispatch,
			const struct routines *routines)
{
	struct label passed = {0}, rejected = {0};
	bool context_is_in_r1 = dispatch->site_count == 1 && routines->list.items[0]->leaves_r1;

	vector_for_each(routine, &routines->list)
		dispatch->calls_handler |= (*routine)->guard.count != 0;
	if (dispatch->settings->is_user)
		stay_on_task_stack(out);
	asm_with_register(out, BPF_MOV, CONTEXT, R1);
	get_cookie(out, dispatch);
	if (!dispatch->calls_handler) {
		set_handler_arguments(out, context_is_in_r1, false);
		return;
	}
	write_choice(out, &(struct choice){routines, dispatch->starts_session, &passed, &rejected});
	asm_place(out, &rejected);
	if (rejection_is_simple(dispatch->settings))
		count_rejection(out, dispatch);
	else
		call_handler(out, context_is_in_r1, true);
	asm_place(out, &passed);
	call_handler(out, context_is_in_r1, false);
}

void dispatch_write(struct dispatch *dispatch)
{
	struct routines routines = {0};
	struct assembler out = {0};

	dispatch->cookies =
		arena_alloc(&dispatch->arena, dispatch->site_count, sizeof(*dispatch->cookies));
	for (size_t i = 0; i < dispatch->site_count; i++)
		dispatch->cookies[i] =
			dispatch->sites[i].cookie |
			number_of(&routines, dispatch->sites[i].routine)
				<< (dispatch->starts_session ? COOKIE_ENTRY_ROUTINE_SHIFT
							     : COOKIE_ROUTINE_SHIFT);
	write_start(&out, dispatch, &routines);
	dispatch->start = asm_finish(&out, &dispatch->arena);

	asm_with_register(&out, BPF_MOV, CONTEXT, R1);
	asm_with_register(&out, BPF_MOV, SCRATCH, R2);
	asm_with_register(&out, BPF_MOV, COOKIE, R3);
	write_choice(&out, &(struct choice){.routines = &routines,
					    .starts_session = dispatch->starts_session});
	dispatch->body = asm_finish(&out, &dispatch->arena);
	vector_for_each(part, &routines.list.items[0]->parts)
		vector_push(&dispatch->arena, &dispatch->parts, *part);
	arena_deinit(&routines.arena);
}

void dispatch_deinit(struct dispatch *dispatch)
{
	arena_deinit(&dispatch->arena);
}
