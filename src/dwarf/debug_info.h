/*
 * Functions, lines, variables and types from DWARF. Addresses are those of the binary's symbols.
 * All results live as long as the debug_info. Corrupt or missing data is an error that names the
 * file.
 */
#pragma once

#include "elf/search.h"
#include "expr/location.h"
#include "type/type.h"

struct debug_info;

/* The binary, or its debug file, must have DWARF. Opening reads next to nothing. */
struct error *debug_info_open(struct binary *binary, const struct debug_search *search,
			      struct debug_info **out) MUST_CHECK;
void debug_info_close(struct debug_info *info);
/*
 * Makes function lookups walk every DIE of every unit. That is slow, and is what the tests hold the
 * scan and the prefilter against.
 */
void debug_info_walk_every_unit(struct debug_info *info);

/* A function of the source, however many units compile it. */
struct function {
	const char *name; /* qualified in C++ and Rust, without parameters: "ns::Class::method" */
	const char *file; /* where it is defined, as for `code_point`; or NULL */
	uint32_t line;
	VECTOR(const struct instance *) instances; /* by address */
};

/* One copy of a function's code. */
struct instance {
	const struct function *function;
	uint64_t entry;
	bool is_inlined;
	/*
	 * The rest of a body that the compiler split off (f.part.0), out of line or inlined again.
	 * A call that gets here has already passed the entry of another instance.
	 */
	bool is_fragment;
	/*
	 * The copy is out of line, and as far as DWARF tells it is called just as its prototype
	 * says. (A clone's symbol name may still tell otherwise.)
	 */
	bool follows_convention;
	bool is_rust;
	bool is_assembly; /* so its types are not known */
	/*
	 * clang optimized the copy, so its callers may leave unset the arguments that it does not
	 * use.
	 */
	bool may_lack_arguments;
	/* The inlined copy jumps back to `entry`, in a loop that may be its own or its caller's. */
	bool may_repeat_entry;
	/* `entry` comes before the test that decides whether the inlined copy is called. */
	bool may_precede_call;
	/* No mark says that a call of the inlined copy begins at `entry`; only the code suggests
	 * it. */
	bool is_inferred;
	/* The inlined copy stands for several passes of a loop, and not each has an entry. */
	bool may_hide_calls;
};

typedef VECTOR(const struct function *) function_vector;

/*
 * Appends every function with code whose name, qualified name or linkage name is `name` (an
 * fnmatch() pattern if `is_glob`), each with all its instances, in order of first address.
 */
struct error *debug_info_find_functions(struct debug_info *info, const char *name, bool is_glob,
					struct arena *arena, function_vector *found) MUST_CHECK;
/* Announces the names that will be looked up, so that one pass over the file serves them all. */
void debug_info_expect_names(struct debug_info *info, const string_vector *names);
/*
 * Whether any unit may define the function. Unlike a debug_info_find_functions() that finds
 * nothing, this does not go on to check the whole file for damage.
 */
bool debug_info_may_have_function(struct debug_info *info, const char *name);
/* The out-of-line instance that holds the address, or NULL. Its `function` may lack others. */
struct error *debug_info_instance_at(struct debug_info *info, uint64_t address,
				     const struct instance **out) MUST_CHECK;
/* The instance's prototype: a TYPE_FUNCTION with the source's parameters, named and in order. */
struct error *debug_info_prototype(struct debug_info *info, const struct instance *instance,
				   const struct type **out) MUST_CHECK;

/* Appends the results of a Go function, in order. */
struct error *debug_info_go_results(struct debug_info *info, const struct instance *instance,
				    struct arena *arena, member_vector *results) MUST_CHECK;

/*
 * Whether clang may have made an out-of-line function return nothing, because no caller uses the
 * result.
 */
struct error *debug_info_may_lack_result(struct debug_info *info, const struct instance *instance,
					 bool *out) MUST_CHECK;

/*
 * Whether the prologue takes more than that many argument words. Unoptimized code by clang for
 * arm64 has no DIE for an unused parameter that is passed by a pointer, and the later ones seem to
 * move up.
 */
bool debug_info_omits_parameter(const struct instance *instance, uint32_t words);
/*
 * Whether an out-of-line function surely has a result in the second register: it leaves a value
 * there that only its caller can use, or passes on the results of a function that does.
 */
struct error *debug_info_returns_pair(struct debug_info *info, const struct instance *instance,
				      bool *out) MUST_CHECK;

/* Whether an out-of-line function surely reads the value that a register has at its entry. */
bool debug_info_reads_register(const struct instance *instance, uint32_t number);
/* Whether the unit of this out-of-line copy defines another function with the symbol's name. */
bool debug_info_is_another_function(const struct instance *instance, const struct symbol *symbol);

/* The view of an instruction itself, after every statement that starts at its address. */
#define VIEW_LAST UINT32_MAX

/*
 * A substitute for an instruction that takes no probe: one instruction, or two of which exactly one
 * runs.
 */
struct detour {
	uint64_t address, other; /* `other` may be 0 */
	bool keeps_values;       /* the variables can be read as they are at the statement */
};

/* An instruction, seen from one function. */
struct code_point {
	uint64_t address;
	const struct instance *instance; /* whose variables are meant; NULL if none is described */
	const char *file;      /* from the folder of the build if it is under that; or NULL */
	const char *directory; /* the folder of the build, or NULL */
	uint32_t line;
	uint32_t view; /* which of the statements that share the address */
	/*
	 * If `address` is a substitute for the statement's own instruction, the address of that
	 * instruction; else 0. That instruction runs next, or with `is_past_label` is a jump label
	 * that has just run.
	 */
	uint64_t stands_for;
	bool is_past_label;
	bool is_entry;        /* of `instance` */
	bool may_be_skipped;  /* paths that have not run the statement come to its address too */
	bool is_inferred;     /* as an instance is: a line's call of it */
	bool may_hide_passes; /* as an instance `may_hide_calls` */
	/* Other instructions whose probes would give the same events, the best first. */
	VECTOR(struct detour) detours;
	bool sees_callers; /* it was asked for by address, so no one function is meant */
};

typedef VECTOR(struct code_point) code_point_vector;

/* Moves a point to `address`, which is one of the detour's two addresses. */
struct code_point code_point_take_detour(const struct code_point *point,
					 const struct detour *detour, uint64_t address);
struct error *debug_info_entry_point(struct debug_info *info, const struct instance *instance,
				     struct code_point *out) MUST_CHECK;
/*
 * Moves the entry point of an out-of-line function to the end of its prologue, where unoptimized
 * code has stored its parameters. It stays if that instruction might not run once for each call.
 */
struct error *debug_info_skip_prologue(struct debug_info *info, struct code_point *point)
	MUST_CHECK;
/* The point at any address, seen from the innermost function there. */
struct error *debug_info_point_at(struct debug_info *info, uint64_t address, struct code_point *out)
	MUST_CHECK;

/*
 * Appends the points of the lines `first` to `last`, by line and then by address: in the instances
 * of `function`, or if that is NULL in all code from the files that `file` names. There is a point
 * for each copy of a line's code, so that running the line passes one.
 */
struct error *debug_info_find_lines(struct debug_info *info, const struct function *function,
				    const char *file, uint32_t first, uint32_t last,
				    struct arena *arena, code_point_vector *found) MUST_CHECK;
/* Whether `wanted` is the whole of `path`, or the part of it after some slash. */
bool source_path_matches(const char *path, const char *wanted);

enum variable_kind {
	VARIABLE_PARAMETER,
	VARIABLE_RESULT, /* in Go, at a return; elsewhere its results are among its parameters */
	VARIABLE_LOCAL,
	VARIABLE_STATIC, /* in a function */
	VARIABLE_OUTER,  /* of a function that this one is inlined into */
	VARIABLE_GLOBAL,
};

struct variable {
	const char *name;
	enum variable_kind kind;
	const struct type *type;
	/*
	 * The location is exact or is LOCATION_NONE, which it also is where DWARF names a stack
	 * slot that the prologue has not filled yet. Addresses in the image are EXPR_ADDRESS with
	 * no `name`, entry values are EXPR_AT_ENTRY, and loads are in SPACE_BY_ADDRESS.
	 */
	struct location location;
	uint32_t line; /* of its declaration, or 0 */
	uint64_t key;  /* for debug_info_ranges() */
	/*
	 * debug_info_global() sets `is_private` for a variable that no symbol of its plain name
	 * stands for. It sets `is_hidden` for another C file's static one, and if C++ takes the
	 * name for something else; and `is_member` too if that is a member of the object.
	 */
	bool is_private, is_hidden, is_member;
	bool is_foreign; /* it is a static one of another unit, in no namespace */
	/*
	 * It is a parameter of an instance that `may_lack_arguments`, and may not be passed in
	 * full.
	 */
	bool may_be_unset;
	bool may_be_uncopied;    /* it is a struct that the function may never read */
	bool may_be_set_later;   /* to the value that its location has already */
	bool may_be_overwritten; /* by the function's use of it, and not by an assignment */
	/* It is static, and may be of a block that the point is not in; and a local shares its
	 * name. */
	bool has_unknown_block, has_namesake;
	bool may_be_twin;  /* it is thread-local, and its symbol may be a namesake's */
	bool is_exclusive; /* a pointer that no other may alias: `restrict`, or Rust's `&mut` */
	bool is_result;    /* a parameter that is one of a Go function's results */
};

typedef VECTOR(struct variable) variable_vector;

/*
 * Appends the variables in scope in `point->instance`, but for those that an inner one hides: all
 * the parameters of the source in their order, then the rest, then those of its callers if the
 * point `sees_callers`.
 */
struct error *debug_info_variables(struct debug_info *info, const struct code_point *point,
				   struct arena *arena, variable_vector *found) MUST_CHECK;
/* Appends the variables at the top level of the point's unit, those only declared there too. */
struct error *debug_info_unit_variables(struct debug_info *info, const struct code_point *point,
					struct arena *arena, variable_vector *found) MUST_CHECK;
/*
 * The global that `name` means at `point`, which may be NULL: that of its unit, else the one of
 * that name in the image. `out->type` is NULL if there is none; one that is only declared in this
 * image has LOCATION_NONE. Several static ones in other units are an error.
 */
struct error *debug_info_global(struct debug_info *info, const struct code_point *point,
				const char *name, struct variable *out) MUST_CHECK;

struct memory_span {
	/* As in a variable's location. For a thread's own memory it is NULL. */
	const struct expr *address;
	uint64_t thread_offset; /* of such memory, from the thread pointer or its block's start */
	uint64_t size;
	bool is_tracked;             /* as in a location */
	bool is_element;             /* of an array, or a part of one that is */
	bool is_at_return;           /* of the point's function */
	uint64_t exit;               /* if that is inlined, the address at which it is left */
	const struct expr *variable; /* the address of one that may hold the memory, or NULL */
	uint64_t variable_size;
	/* The value of a `restrict` or `&mut` pointer that may point to it, or NULL. */
	const struct expr *exclusive;
};

enum store_order {
	STORES_IN_ORDER,
	STORE_IS_EARLY,
	STORE_IS_LATE,
	STORE_MAY_AWAIT_LOOP,
	STORE_MAY_BE_DROPPED,
	STORE_MAY_BE_MERGED,
	STORE_MAY_BE_CALLERS,
};

/* Whether the memory holds what the source has there before the point's statement. */
enum store_order debug_info_store_order(const struct code_point *point,
					const struct memory_span *span);

struct address_range {
	uint64_t start, end;
};

typedef VECTOR(struct address_range) range_vector;

/* Appends where in its instance a variable found at `point` has a location. */
struct error *debug_info_ranges(struct debug_info *info, const struct code_point *point,
				const struct variable *variable, struct arena *arena,
				range_vector *found) MUST_CHECK;

/*
 * For entry values at `address`: the entry of the out-of-line function whose frame it runs in, and
 * how to compute at `address` the stack pointer of that entry. `*frame` is NULL if CFI does not
 * say.
 */
struct error *debug_info_frame(struct debug_info *info, uint64_t address, uint64_t *entry,
			       const struct expr **frame) MUST_CHECK;

/*
 * debug_info_type() and debug_info_enumerator() look in the unit of `point` first, if that is not
 * NULL, then in the whole image, and give NULL if there is none. `kind` is TYPE_STRUCT, TYPE_UNION,
 * TYPE_ENUM or TYPE_TYPEDEF; only a definition is found.
 */
struct error *debug_info_type(struct debug_info *info, const struct code_point *point,
			      enum type_kind kind, const char *name, const struct type **out)
	MUST_CHECK;
/* Appends the enums with an enumerator of that prefix: those of the point's unit, else all. */
struct error *debug_info_enums(struct debug_info *info, const struct code_point *point,
			       const char *prefix, struct arena *arena, type_vector *found)
	MUST_CHECK;
struct error *debug_info_enumerator(struct debug_info *info, const struct code_point *point,
				    const char *name, const struct enumerator **out,
				    bool *is_signed) MUST_CHECK;

struct source_frame {
	const char *function, *file;
	uint32_t line;
};

typedef VECTOR(struct source_frame) source_frame_vector;

/* Appends the inlined calls at an address, innermost first, and last the function that has them. */
struct error *debug_info_frames_at(struct debug_info *info, uint64_t address, struct arena *arena,
				   source_frame_vector *found) MUST_CHECK;
