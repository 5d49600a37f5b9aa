/*
 * The plan: where to probe, what to copy there, and how to show it. It is plain data in one arena
 * and holds no run-time address. -n prints it, -D translates it, a plan file stores it, and the
 * tracer runs it.
 */
#pragma once

#include "base/vector.h"
#include "expr/expr.h"
#include "plan/layout.h"
#include "plan/totals.h"

enum {
	PLAN_MAX_VALUES = 256,   /* of a site */
	PLAN_MAX_CAPTURES = 512, /* of a site */
	PLAN_MAX_BYTES = 4096,   /* of a CAPTURE_BYTES */
	PLAN_MAX_FORMATS = 4096, /* in the tree of a value */
	PLAN_MAX_FORMAT_DEPTH = 16,
	PLAN_MAX_PATTERN = 256, /* bytes in the text of an EXPR_MATCH */
	PLAN_MAX_LINE = 1024,   /* bytes of a step's text */
	PLAN_MAX_SITES = 65536,
	PLAN_MAX_BREAKPOINTS = 4096, /* of a site */
	PLAN_MAX_KEY_VALUES = 16,    /* among the keys of an aggregation */
	PLAN_MAX_MEASURES = 8,
	PLAN_MAX_KEY_WORDS = 9, /* of a pair */
	PLAN_MAX_KEPT = 64,     /* captures that a start keeps for its ends */
};

enum image_kind {
	IMAGE_VMLINUX,
	IMAGE_MODULE,
	IMAGE_USER,
};

/* A kernel, module or program that the plan touches. */
struct plan_image {
	enum image_kind kind;
	const char *name;     /* "vmlinux", a module with underscores, or a program's own path */
	const char *path;     /* IMAGE_USER: where the tracer opens it, perhaps under /proc */
	const char *build_id; /* in hex, or NULL if it has none */
	const char *asked_as; /* the -x or -m PATH that led to it, or NULL. It is not saved. */
};

/* The instruction at which a probe goes. */
struct plan_place {
	const char *symbol; /* for people: the symbol that holds it, demangled */
	uint64_t offset;    /* from `symbol` */
	/*
	 * For attaching. In the kernel: "_text", "_stext" or a symbol that is unique in its image,
	 * and the distance from it. In a user image: NULL, and the offset in the file.
	 */
	const char *anchor;
	uint64_t anchor_offset;
	uint64_t link_address; /* in a user image, else 0 */
};

enum format_kind {
	FORMAT_UNSIGNED,
	FORMAT_SIGNED,
	FORMAT_HEX, /* also pointers, and numbers of no known type */
	FORMAT_CHAR,
	FORMAT_BOOL,
	FORMAT_ENUM,
	FORMAT_FLOAT, /* of 32 or 64 bits, or x87's 80 */
	FORMAT_BIG_ENDIAN,
	FORMAT_ERRNO,
	FORMAT_SYMBOL,
	FORMAT_IPV4,        /* 4 bytes in network order */
	FORMAT_IPV6,        /* 16 bytes */
	FORMAT_BYTES,       /* de:ad; `bits` of the capture, or all of it if that is 0 */
	FORMAT_STRING,      /* a whole capture of text, or with `bits` a char array inside bytes */
	FORMAT_LITERAL,     /* `text`; reads no capture */
	FORMAT_UNAVAILABLE, /* reads no capture */
	FORMAT_ARRAY,
	FORMAT_STRUCT,
	FORMAT_OCTAL,
	FORMAT_FLAGS,
	FORMAT_DURATION,  /* nanoseconds */
	FORMAT_ENDPOINTS, /* a whole capture of text, which needs no quotes */
	FORMAT_SEQUENCE,  /* its one child, again every `bits`, as often as the capture holds it */
	FORMAT_STRINGS,   /* a CAPTURE_STRINGS */
	/* The number says how many elements there are, and the children show the first of them. */
	FORMAT_COUNTED,
	/*
	 * The number picks the child that has the place of its enumerator, or else one more after
	 * those. A child with a name has that variant's fields; one with `text` stands for no
	 * value.
	 */
	FORMAT_VARIANT,
};

/* What text adds after a number, in parentheses. */
enum gloss {
	GLOSS_NONE,
	GLOSS_OCTAL,
	GLOSS_FLAGS,
	GLOSS_SYMBOL,
	GLOSS_ENUM, /* if the number has a name */
};

/* It names the bits `mask` if they are `value`, and no earlier flag has named any of them. */
struct plan_flag {
	const char *name;
	uint64_t value, mask;
};

typedef VECTOR(struct plan_flag) flag_vector;

struct plan_enumerator {
	const char *name;
	uint64_t value; /* sign-extended if the format `is_signed` */
};

/* How to show a part of what a site captures. Arrays and structs have a child for each part. */
struct plan_format {
	enum format_kind kind;
	const char *name;         /* of a struct's member */
	uint32_t capture;         /* index into the site's captures */
	uint32_t first_bit, bits; /* where in the capture; a number has 1 to 64 bits */
	bool is_signed;           /* FORMAT_ENUM, FORMAT_ERRNO, FORMAT_DURATION */
	bool is_cut;              /* the array or struct has more parts than `children` */
	const char *text;
	VECTOR(struct plan_enumerator) enumerators;
	enum gloss gloss;
	flag_vector flags;
	VECTOR(struct plan_format) children;
};

/* Whether a value is a function's result, where -4095 to -1 mean an error. */
enum result_kind {
	RESULT_NONE,
	RESULT_NUMBER,  /* shown as -2(ENOENT) */
	RESULT_POINTER, /* shown as -ENOENT */
};

struct plan_value {
	const char *name;
	const char *label;     /* what text shows in place of `name`, or NULL */
	const char *type_name; /* "struct file *", "u32"; NULL if no type is known */
	enum result_kind result;
	bool is_time;      /* nanoseconds: $latency */
	const char *doubt; /* why it may not be what the spec means, which events mark; or NULL */
	/* The value is text at an address of no known type, where a pointer may be instead. */
	bool may_be_pointer;
	struct plan_format format;
};

/* What a hit at a site means. How the site is attached is no part of the plan. */
enum site_kind {
	SITE_BODY,   /* an instruction inside a function is about to run */
	SITE_ENTRY,  /* a function is called; `place` is its first instruction */
	SITE_RETURN, /* a function or an inlined copy returns; `place` is its first instruction */
	SITE_TRACEPOINT, /* `place` has its SYSTEM:NAME as the symbol, and its NAME as the anchor */
	SITE_WATCH, /* memory has been written; `place` has its name, and in a program a byte of
		       code */
};

/* What it means that a task has come to a breakpoint. */
enum breakpoint_role {
	BREAK_RETURN,    /* the call is about to return */
	BREAK_TAIL_CALL, /* the call is about to jump to code that has no breakpoints */
	BREAK_MARK,      /* a jump is about to lead to the breakpoint that takes this `mark` */
	BREAK_ENTRY,     /* a call begins, unless it has a `mark`; this is the entry probe */
	/* A function is entered. Without the `mark`, a call that is open in this frame is stale. */
	BREAK_ARRIVAL,
	BREAK_HIT,       /* the site is hit, unless the task has a `mark` */
	BREAK_PAST_COPY, /* control has left an inlined copy */
	BREAK_ROLES,
};

/* Tells a breakpoint that the task came by a jump. It holds for one task, frame and site. */
enum jump_mark {
	MARK_NONE,
	MARK_TO_ENTRY,
	MARK_TO_HIT,
	MARK_TO_CALLEE,
};

enum {
	/* What `when` gives at a BREAK_MARK whose jump may lead elsewhere after all. */
	WHEN_LIKELY = 2,
	PLAN_MAX_IMPORTS = 15,
};

/* One of the instructions that are probed to tell when a site is hit. */
struct plan_breakpoint {
	enum breakpoint_role role;
	enum jump_mark mark;
	uint32_t image;
	struct plan_place place;
	const struct expr *when; /* it counts only if this is not 0; NULL means always */
	/* In an inlined copy: the stack pointer at the entry of the function that has the frame. */
	const struct expr *frame;
	uint8_t import;  /* from 1: the function that a likely jump is to, or that it arrives in */
	bool is_shared;  /* other calls pass here too, so it counts only in one that is open */
	bool has_result; /* at BREAK_PAST_COPY: the copy's result is where a function's would be */
};

typedef VECTOR(struct plan_breakpoint) breakpoint_vector;

enum hit_action {
	HIT_EMIT,      /* send an event with every capture */
	HIT_AGGREGATE, /* count the hit under a key of the plan's aggregation */
};

/* What a site does with a hit that has passed its filter. */
struct plan_action {
	enum hit_action kind;
	/* The fields below are for HIT_AGGREGATE. */
	const bool *is_in_key;              /* for each of the site's captures */
	const struct expr *const *measured; /* a number for each of the aggregation's measures */
	uint32_t signs;                     /* a bit for each of those that is signed */
};

typedef VECTOR(const struct expr *) expr_vector;

/* A site's part in a pair. With no `key` it has none. */
struct plan_pairing {
	uint32_t pair; /* the index of the first spec that starts it */
	expr_vector key;
};

/* What a trace shows of the calls of a root function. */
enum call_view {
	CALLS_NONE,
	CALLS_WITHIN,
	CALLS_TREE,
	CALLS_WHY,
	CALLS_STEP,
};

/*
 * The root and the callees are returns. Their last value is CALL_LATENCY, and before it comes
 * CALL_RESULT, if there is one.
 */
enum call_role {
	ROLE_INNER, /* it counts only inside a call of the root, if the plan has one */
	ROLE_ROOT,  /* its filter is the condition on the whole call */
	ROLE_CALLEE,
};

#define CALL_RESULT "$retval"
#define CALL_LATENCY "$latency"
#define STEP_FRAME_NAME "$frame" /* the last value at each line of CALLS_STEP */

struct plan_site {
	enum site_kind kind;
	enum call_role role;
	uint32_t event, image; /* indexes into the plan */
	struct plan_place place;
	bool is_inlined;    /* in an inlined copy of the function that the spec named */
	bool from_glob;     /* if the kernel refuses it, skip it and go on */
	bool is_compat;     /* an entry for 32-bit programs, added for a system call's name */
	bool is_line;       /* at SITE_ENTRY: a loop that comes back here is a new hit */
	bool is_frameless;  /* at SITE_BODY: the return address is where the call left it */
	const char *source; /* "fs/read_write.c:462", or NULL */
	const char *text;   /* of that line, for CALLS_STEP; or NULL */
	const char *
		inlined_name; /* at the return of an inlined copy, or a step: the function's name */
	uint32_t max_active;
	uint64_t semaphore;         /* file offset of a USDT semaphore, or 0 */
	const struct expr *watched; /* at SITE_WATCH: the address */
	uint32_t watched_size;
	bool shows_stack; /* without being asked */
	bool is_test;     /* a line of CALLS_STEP that decides where the call goes on */
	bool is_shown;    /* a root under CALLS_WITHIN whose returns are events too */

	/*
	 * For EXPR_AT_ENTRY in the body of a function: the entry of the function that owns the
	 * frame, and how to compute here the stack pointer that it had there. Else `frame` is NULL.
	 */
	struct plan_place entry;
	const struct expr *frame;

	/*
	 * Where to probe, if `place` and `entry` will not do. Those of an inlined copy's return
	 * come from DWARF, and a plan file holds them. All others, and the fields down to `is_go`,
	 * are found in the code by flow/ before each run.
	 */
	breakpoint_vector breakpoints;
	const char *no_breakpoints; /* why those that it needs cannot be found, or NULL */
	const char *no_uretprobe;   /* how replacing the return address would do harm, or NULL */
	bool needs_entry;           /* its BREAK_ENTRY is needed even if it has no value to save */
	bool is_go;                 /* its calls belong to goroutines, whose stacks move */

	/*
	 * What the kernel's symbols and types have against fentry, and against kprobe_multi; NULL
	 * if nothing. attach/ weighs these with all else.
	 */
	const char *no_fentry, *no_multi;
	uint32_t argument_words; /* for fentry: the EXPR_ARGUMENT words that the function takes */

	/*
	 * Reasons to distrust the site's events, each NULL if there is none. Events, aggregations
	 * and the summary show that there is one.
	 */
	const char *doubt;        /* a hit may be a call of another function */
	const char *filter_doubt; /* the filter may pass and reject the wrong hits */
	const char *unseen;       /* some calls of the function pass none of its sites */

	const struct expr *filter; /* never fails; NULL lets every hit through */
	VECTOR(struct capture) captures;
	VECTOR(struct plan_value) values;
	struct plan_pairing starts, ends;
	VECTOR(uint32_t) kept;     /* for each EXPR_KEPT of its ends: 1 + a capture's index, or 0 */
	struct plan_action action; /* comes from a run's options, so no plan file holds it */
};

/* What the summary counts by: one function's sites under one spec. */
struct plan_event {
	const char *group; /* or NULL */
	const char *name;
	uint32_t spec; /* index into the plan */
};

enum key_kind {
	KEY_VALUE,
	KEY_COMM,
	KEY_PID,
	KEY_CALLER,
	KEY_SITE,
	KEY_STACK,
	KEY_USER_STACK,
};

struct aggregation_key {
	enum key_kind kind;
	const char *name; /* as shown; no two keys share one */
};

struct plan_measure {
	enum measure_kind kind;
	const char *name; /* of a value */
};

/* --count-by, --sum, --stats and --hist, with their names looked up. */
struct plan_aggregation {
	VECTOR(struct aggregation_key) keys;  /* in the user's order */
	VECTOR(struct plan_measure) measures; /* by their kinds */
	bool by_comm, by_caller;
	bool by_pid; /* also where a key holds an address in a program, and no pid is shown */
};

struct plan {
	struct arena arena;
	string_vector specs;
	VECTOR(struct plan_image) images;
	VECTOR(struct plan_event) events;
	VECTOR(struct plan_site) sites;
	struct kernel_layout layout;
	enum call_view view;
	/* Among the callees is every function that a pointer in the kernel, or the program, can
	 * reach. */
	bool has_whole_kernel, has_pointed_functions;

	/* The fields below come from a run's options, so no plan file holds them. */
	const struct plan_aggregation *aggregation; /* NULL if the sites emit events */
	bool holds_events;    /* those inside a root call wait for its return */
	bool lists_unmatched; /* the open starts take the place of all events, in totals too */
	size_t site_limit; /* if not 0, sites may be added during the run, up to so many in all */
	bool has_kernel_stack, has_user_stack; /* in each event, or each key */
};

static inline void plan_deinit(struct plan *plan)
{
	arena_deinit(&plan->arena);
}

#define CLEANUP_PLAN __attribute__((cleanup(plan_deinit)))

/* How many sites an array must have room for, if it is to last as long as the run. */
static inline size_t plan_site_room(const struct plan *plan)
{
	return LARGER(plan->sites.count, plan->site_limit);
}

static inline bool site_is_user(const struct plan *plan, const struct plan_site *site)
{
	return plan->images.items[site->image].kind == IMAGE_USER;
}

static inline bool site_has_uprobes(const struct plan *plan, const struct plan_site *site)
{
	return site_is_user(plan, site) && site->kind != SITE_WATCH;
}

/* Whether `place` is an instruction, and not only a name. */
static inline bool site_is_in_code(const struct plan_site *site)
{
	return site->kind != SITE_TRACEPOINT && site->kind != SITE_WATCH;
}

/* The name of the image if it is a module, else NULL. */
static inline const char *plan_image_module(const struct plan_image *image)
{
	return image->kind == IMAGE_MODULE ? image->name : NULL;
}

static inline const char *plan_module(const struct plan *plan, uint32_t image)
{
	return plan_image_module(&plan->images.items[image]);
}

static inline bool site_leaves_copy(const struct plan_site *site)
{
	return site->kind == SITE_RETURN && site->is_inlined;
}

/* Whether the site is handed arguments, which are then no values from an earlier time. */
static inline bool kind_has_arguments(enum site_kind kind)
{
	return kind == SITE_ENTRY || kind == SITE_TRACEPOINT;
}

/* Whether `place` is the first instruction of a function. */
static inline bool site_starts_function(const struct plan_site *site)
{
	return site->kind == SITE_ENTRY || (site->kind == SITE_RETURN && !site->is_inlined);
}

/* The first instruction of the function or copy whose entry values the site reads. */
static inline const struct plan_place *site_function_start(const struct plan_site *site)
{
	return site->kind == SITE_BODY ? &site->entry : &site->place;
}

static inline bool site_is_start(const struct plan_site *site)
{
	return site->starts.key.count;
}

static inline bool site_is_end(const struct plan_site *site)
{
	return site->ends.key.count;
}

/* Whether the site's hits become events or totals as they come. */
static inline bool site_delivers(const struct plan *plan, const struct plan_site *site)
{
	return !plan->lists_unmatched && (!site_is_start(site) || site_is_end(site));
}

static inline bool view_has_callees(enum call_view view)
{
	return view == CALLS_TREE || view == CALLS_WHY;
}

/* Whether the root's own records are part of what is shown, nested ones too. */
static inline bool view_follows_calls(enum call_view view)
{
	return view_has_callees(view) || view == CALLS_STEP;
}

static inline bool plan_adds_up_in_kernel(const struct plan *plan)
{
	return plan->aggregation && !plan->lists_unmatched && !plan->holds_events;
}

static inline size_t plan_measure_count(const struct plan *plan)
{
	return plan->aggregation ? plan->aggregation->measures.count : 0;
}

/* The words of the site's keys, first as a start and then as an end; NULL after the last. */
static inline const struct expr *site_key_word(const struct plan_site *site, size_t index)
{
	if (index < site->starts.key.count)
		return site->starts.key.items[index];
	index -= site->starts.key.count;
	return index < site->ends.key.count ? site->ends.key.items[index] : NULL;
}

/* Whether the site's action needs that capture. */
static inline bool site_keeps_capture(const struct plan_site *site, size_t capture)
{
	return site->action.kind == HIT_EMIT || site->action.is_in_key[capture];
}

/* The site's name in messages: "vfs_read+0x12", "vfs_read%return", "dummy:dummy_xmit". */
const char *site_label(struct arena *arena, const struct plan *plan, const struct plan_site *site);
/* "--tree" */
const char *view_option(enum call_view view);
/* Whether some site of the root has a condition. */
bool plan_has_root_condition(const struct plan *plan);
/* Whether the site has a breakpoint with that role. */
bool site_breaks_for(const struct plan_site *site, enum breakpoint_role role);
/* Makes room for the sites of later builds of its programs. No site moves after this. */
void plan_reserve_sites(struct plan *plan);
bool plan_has_uprobes(const struct plan *plan);
/* The most words that the key of a pair has; 0 if there are no pairs. */
size_t plan_key_words(const struct plan *plan);
/* The most captures that a start keeps for its ends. */
size_t plan_kept_count(const struct plan *plan);
/* Whether the site is an end that is in the thread of its start; or, if that will do, the process.
 */
bool site_ends_nearby(const struct plan_site *site, bool may_be_in_process);
/* Whether the site is in the image, or reads one of its variables. */
bool site_needs_image(const struct plan_site *site, uint32_t image);
/* How many sites before this one are watchpoints. */
uint32_t site_watch_index(const struct plan *plan, const struct plan_site *site);
/* Whether the tracer can work the address out beforehand. A load is from a program's GOT. */
bool watch_address_is_fixed(const struct expr *address);
/* The site's value of that name, or NULL. */
const struct plan_value *site_value(const struct plan_site *site, const char *name);
/* Whether the format's own `capture` means anything. */
bool format_reads_capture(const struct plan_format *format);
static inline bool format_is_signed(const struct plan_format *format)
{
	return format->kind == FORMAT_SIGNED || format->is_signed;
}

/* Whether the format shows a whole number. */
bool format_is_integer(const struct plan_format *format);
/* Whether the format, or any part of it, names an address. */
bool format_shows_symbol(const struct plan_format *format);
