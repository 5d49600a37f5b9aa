/*
 * The syntax tree of one spec. Parsing does no I/O, so where a text reads two ways the tree keeps
 * both and the resolver takes the one that exists. All of a tree lives in the arena it was given.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum {
	SPEC_MAX_LENGTH = 32768, /* bytes */
	SPEC_MAX_VALUES = 256,
	SPEC_MAX_DEPTH = 64,    /* of brackets, and of the steps in one fetch */
	SPEC_MAX_TERMS = 256,   /* values and constants in a filter */
	SPEC_MAX_COUNT = 4095,  /* in TYPE[N]: with the array itself, all the parts of a value */
	SPEC_MAX_WORD = 2048,   /* in $argN and $stackN */
	SPEC_MAX_ACTIVE = 4096, /* in rN, as in the kernel */
};

enum point_kind {
	POINT_FUNCTION,    /* [MODULE:]FUNC[@SRC][+OFFSET | :LINE | ;PATTERN | %return] */
	POINT_SOURCE,      /* SRC:LINE, SRC;PATTERN */
	POINT_ADDRESS,     /* 0xADDRESS */
	POINT_FILE_OFFSET, /* PATH:OFFSET of a uprobe_events line */
	POINT_SDT,         /* [%]sdt_PROVIDER:NAME */
};

struct point {
	enum point_kind kind;
	struct span span;
	const char *module;   /* or NULL */
	const char *provider; /* POINT_SDT, without "sdt_" */
	const char *name;     /* the function, the SDT name or the PATH; unquoted */
	struct span name_span;
	bool is_glob;        /* `name` is an fnmatch() pattern */
	const char *file;    /* SRC, or NULL */
	const char *pattern; /* ;PATTERN, or NULL */
	bool has_line, has_offset, is_return;
	uint32_t line;      /* from the function's first line in FUNC:LINE, else of the file */
	uint64_t offset;    /* +OFFSET, the address, or the offset in PATH */
	uint64_t semaphore; /* PATH:OFFSET(SEMAPHORE), or 0 */
};

/*
 * A C type in a cast: "struct file *" is {"struct", "file", 1}. Of the qualifiers, only const is
 * kept.
 */
struct c_type {
	const char *tag;  /* "struct", "union", "enum" or NULL */
	const char *name; /* words joined by one space: "unsigned long" */
	uint32_t pointers;
	bool is_const; /* of what the innermost pointer points to */
	struct span span;
};

enum fetch_kind {
	FETCH_VARIABLE, /* name; in a filter also a value's name, an enumerator or NULL */
	FETCH_RETVAL,
	FETCH_ARGUMENT,      /* $argN: number, from 1 */
	FETCH_STACK_POINTER, /* $stack */
	FETCH_STACK_WORD,    /* $stackN: number */
	FETCH_COMM,
	FETCH_CURRENT,
	FETCH_LATENCY,
	FETCH_REGISTER,    /* %name */
	FETCH_SYMBOL,      /* @name, plus number */
	FETCH_ADDRESS,     /* @number */
	FETCH_FILE_OFFSET, /* @+number, of uprobe_events */
	FETCH_NUMBER,      /* \number; in a filter any number, time (in ns), 'c' or -ENOENT */
	FETCH_TEXT,        /* \"name"; in a filter also "name" */
	FETCH_MEMORY,      /* +number(operand) */
	FETCH_ARROW,       /* operand->name */
	FETCH_DOT,         /* operand.name */
	FETCH_INDEX,       /* operand[number] */
	FETCH_DEREFERENCE, /* *operand */
	FETCH_ADDRESS_OF,  /* &operand */
	FETCH_CAST,        /* (cast)operand */
};

struct fetch {
	enum fetch_kind kind;
	struct span span; /* all of it, with its operand */
	struct span name_span;
	const char *name;
	uint64_t number;  /* two's complement when negative */
	bool is_negative; /* FETCH_NUMBER written with a minus */
	bool is_user;     /* +uOFF(...) */
	const struct fetch *operand;
	struct c_type cast;
};

enum show_kind {
	SHOW_DEFAULT,  /* no :TYPE */
	SHOW_UNSIGNED, /* uN, u */
	SHOW_SIGNED,   /* sN, s */
	SHOW_HEX,      /* xN, x */
	SHOW_CHAR,
	SHOW_BITFIELD, /* bW@O/C */
	SHOW_STRING,   /* string, string(LENGTH) */
	SHOW_USTRING,
	SHOW_SYMBOL,
	SHOW_SYMSTR,
	SHOW_DENTRY_NAME, /* %pd */
	SHOW_FILE_NAME,   /* %pD */
	SHOW_ERRNO,
	SHOW_PATH,
	SHOW_IPV4,
	SHOW_IPV6,
	SHOW_BIG_ENDIAN, /* beN */
	SHOW_BYTES,      /* hex(LENGTH) */
};

/* The :TYPE of a value. */
struct show {
	enum show_kind kind;
	struct span span;
	uint32_t bits;                  /* N or C; 0 for plain u, s and x */
	uint32_t bit_width, bit_offset; /* W and O */
	uint32_t count;                 /* TYPE[count], or 0 */
	const struct fetch *length;     /* (LENGTH), or NULL; a plain number is a FETCH_NUMBER */
};

enum value_kind {
	VALUE_FETCH,
	VALUE_PARAMS, /* $params, $arg* */
	VALUE_VARS,   /* $vars */
};

struct spec_value {
	enum value_kind kind;
	struct span span;
	const char *name; /* NAME=, or NULL */
	const struct fetch *fetch;
	struct show show;
	bool is_user; /* @user */
};

enum condition_kind {
	CONDITION_VALUE, /* fetch[:TYPE] or a constant */
	CONDITION_NOT,   /* !left */
	CONDITION_BIT_AND,
	CONDITION_EQUAL,
	CONDITION_NOT_EQUAL,
	CONDITION_LESS,
	CONDITION_LESS_EQUAL,
	CONDITION_GREATER,
	CONDITION_GREATER_EQUAL,
	CONDITION_GLOB, /* ~ */
	CONDITION_AND,
	CONDITION_OR,
};

struct condition {
	enum condition_kind kind;
	struct span span;
	struct spec_value value;
	const struct condition *left, *right;
};

struct spec {
	const char *text;
	bool is_kernel_syntax;     /* a kprobe_events or uprobe_events line */
	const char *group, *event; /* or NULL */
	uint32_t max_active;       /* rN, or 0 */
	struct point point;
	VECTOR(struct spec_value) values;
	const struct condition *condition; /* or NULL */
	/* The next way to read the same text, to be taken if this one names nothing that exists. */
	const struct spec *alternative;
	/* The text as an event line, if it is one but for its MAXACTIVE: "r8169:rtl_open dev". */
	const struct spec *overfull;
};
