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
	SPEC_MAX_TERMS = 256,   /* that operators join, in a value or a filter */
	SPEC_MAX_COUNT = 4095,  /* in TYPE[N]: with the array itself, all the parts of a value */
	SPEC_MAX_WORD = 2048,   /* in $argN and $stackN */
	SPEC_MAX_KEY = 8,       /* expressions in key() or after() */
	SPEC_MAX_ACTIVE = 4096, /* in rN, as in the kernel */
};

enum point_kind {
	POINT_FUNCTION,    /* [MODULE:]FUNC[@SRC][+OFFSET | :LINE | ;PATTERN | %return] */
	POINT_SOURCE,      /* SRC:LINE, SRC;PATTERN */
	POINT_ADDRESS,     /* 0xADDRESS */
	POINT_FILE_OFFSET, /* PATH:OFFSET of a uprobe_events line */
	POINT_SDT,         /* [%]sdt_PROVIDER:NAME */
	POINT_TRACEPOINT,  /* tp:[SYSTEM:]NAME */
	POINT_WATCH,       /* @NAME[/SIZE]%write */
};

struct point {
	enum point_kind kind;
	struct span span;
	const char *module;   /* or NULL */
	const char *provider; /* POINT_SDT, without "sdt_"; a tracepoint's SYSTEM, or NULL */
	const char *name;     /* the function, the SDT name or the PATH; unquoted */
	struct span name_span;
	bool is_glob;        /* `name` is an fnmatch() pattern */
	const char *file;    /* SRC, or NULL */
	const char *pattern; /* ;PATTERN, or NULL */
	bool has_line, has_offset, is_return;
	bool has_all_lines;    /* FUNC:* */
	bool is_syscall_event; /* sys_NAME, written as syscalls:sys_enter_NAME or sys_exit_NAME */
	uint32_t line;         /* from the function's first line in FUNC:LINE, else of the file */
	uint64_t offset;       /* +OFFSET, the address, the offset in PATH, or SIZE */
	const struct fetch *watched; /* POINT_WATCH; `name` is its text */
	uint64_t semaphore;          /* PATH:OFFSET(SEMAPHORE), or 0 */
};

/*
 * A C type in a cast: "struct file *" is {"struct", "file", 1}. Of the qualifiers, only const is
 * kept.
 */
struct c_type {
	const char *tag;  /* "struct", "union", "enum" or NULL */
	const char *name; /* words joined by one space: "unsigned long" */
	uint32_t pointers;
	const char *member; /* of container_of() or (STRUCT,MEMBER), with any dots; else NULL */
	bool is_const;      /* of what the innermost pointer points to */
	struct span span;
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
	SHOW_OCTAL,
	SHOW_ENUM,  /* enum(FAMILY) */
	SHOW_FLAGS, /* flags(FAMILY) */
	SHOW_DURATION,
	SHOW_SOCKADDR, /* sockaddr, sockaddr(LENGTH) */
	SHOW_SOCK,
	SHOW_PACKET,
	SHOW_FD,
	SHOW_RAW,
};

/* The :TYPE of a value. */
struct show {
	enum show_kind kind;
	struct span span;
	const char *text;                   /* as it was written */
	uint32_t bits;                      /* N or C; 0 for plain u, s and x */
	uint32_t bit_width, bit_offset;     /* W and O */
	uint32_t count;                     /* TYPE[count], or 0 */
	const struct fetch *computed_count; /* TYPE[EXPR], or NULL */
	bool is_open;                       /* TYPE[] */
	const struct fetch *length;         /* (LENGTH), or NULL */
	const char *family;                 /* (FAMILY), or NULL */
};

static inline bool show_is_array(const struct show *show)
{
	return show->count || show->computed_count || show->is_open;
}

enum operator_kind {
	OPERATOR_NOT,
	OPERATOR_COMPLEMENT,
	OPERATOR_NEGATE,
	OPERATOR_PLUS,
	/* The rest have two operands. */
	OPERATOR_MULTIPLY,
	OPERATOR_DIVIDE,
	OPERATOR_REMAINDER,
	OPERATOR_ADD,
	OPERATOR_SUBTRACT,
	OPERATOR_SHIFT_LEFT,
	OPERATOR_SHIFT_RIGHT,
	OPERATOR_BIT_AND,
	OPERATOR_BIT_XOR,
	OPERATOR_BIT_OR,
	OPERATOR_EQUAL,
	OPERATOR_NOT_EQUAL,
	OPERATOR_LESS,
	OPERATOR_LESS_EQUAL,
	OPERATOR_GREATER,
	OPERATOR_GREATER_EQUAL,
	OPERATOR_GLOB, /* ~ */
	OPERATOR_AND,
	OPERATOR_OR,
	OPERATORS,
};

static inline bool operator_compares(enum operator_kind kind)
{
	return kind >= OPERATOR_EQUAL && kind <= OPERATOR_GLOB;
}

/* The type of a number. */
enum literal_kind {
	LITERAL_RAW, /* \number has none */
	LITERAL_INT,
	LITERAL_UNSIGNED,
	LITERAL_LONG,
	LITERAL_UNSIGNED_LONG,
};

enum fetch_kind {
	FETCH_VARIABLE, /* name; also a value's name or a named constant */
	FETCH_RETVAL,
	FETCH_ARGUMENT,      /* $argN: number, from 1 */
	FETCH_STACK_POINTER, /* $stack */
	FETCH_STACK_WORD,    /* $stackN: number */
	FETCH_COMM,
	FETCH_CURRENT,
	FETCH_LATENCY,
	FETCH_TASK,        /* $name, such as $pid or $now */
	FETCH_WRITTEN,     /* $old, $new: name */
	FETCH_START,       /* $start.name */
	FETCH_REGISTER,    /* %name */
	FETCH_SYMBOL,      /* @name, plus number */
	FETCH_ADDRESS,     /* @number */
	FETCH_FILE_OFFSET, /* @+number, of uprobe_events */
	FETCH_NUMBER,      /* a number, a time (in ns), 'c' or -ENOENT */
	FETCH_TEXT,        /* "name" */
	FETCH_MEMORY,      /* +number(operand) */
	FETCH_ARROW,       /* operand->name */
	FETCH_DOT,         /* operand.name */
	FETCH_INDEX,       /* operand[right] */
	FETCH_DEREFERENCE, /* *operand */
	FETCH_ADDRESS_OF,  /* &operand */
	FETCH_CAST,        /* (cast)operand, or container_of(operand, cast) */
	FETCH_SIZEOF,      /* of operand, or if that is NULL of cast */
	FETCH_THIS_CPU_PTR,
	FETCH_THIS_CPU_READ,
	FETCH_TYPED, /* operand:show, inside an expression */
	FETCH_UNARY,
	FETCH_BINARY, /* operand and right */
	FETCH_CHOICE, /* operand ? right : otherwise; with no `right`, GNU's ?: */
};

/* An expression. */
struct fetch {
	enum fetch_kind kind;
	struct span span; /* all of it, with its operand */
	struct span name_span;
	const char *name;
	uint64_t number;  /* two's complement when negative */
	bool is_negative; /* FETCH_NUMBER written with a minus */
	bool is_user;     /* +uOFF(...), or @user at FETCH_TYPED */
	bool is_bracketed;
	enum literal_kind literal;
	enum operator_kind operation;
	const struct fetch *operand, *right, *otherwise;
	struct c_type cast;
	struct show show;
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

/* The expression as a value with no name, whose :TYPE is the one that the expression ends in. */
static inline struct spec_value value_of_fetch(const struct fetch *fetch)
{
	return (struct spec_value){.span = fetch->span,
				   .fetch = fetch->kind == FETCH_TYPED ? fetch->operand : fetch,
				   .show = fetch->show,
				   .is_user = fetch->kind == FETCH_TYPED && fetch->is_user};
}

/* key(...) or after(EVENT, ...). If the spec has none, the span is empty. */
struct spec_key {
	struct span span;
	VECTOR(const struct fetch *) parts;
};

struct spec {
	const char *text;
	bool is_kernel_syntax;     /* a kprobe_events or uprobe_events line */
	const char *group, *event; /* or NULL */
	uint32_t max_active;       /* rN, or 0 */
	struct point point;
	VECTOR(struct spec_value) values;
	struct spec_key starts, ends;
	const char *after;          /* the EVENT, or NULL */
	const struct fetch *filter; /* or NULL */
	/* The next way to read the same text, to be taken if this one names nothing that exists. */
	const struct spec *alternative;
	/* The text as an event line, if it is one but for its MAXACTIVE: "r8169:rtl_open dev". */
	const struct spec *overfull;
};
