/* What a Go interface holds, by the descriptor of its type that the program has at run time. */
#pragma once

#include "resolve/scope.h"
#include "type/library.h"

/* Of reflect.Kind. */
enum go_kind {
	GO_BOOL = 1,
	GO_FLOAT64 = 14,
	GO_KIND_OF_STRING = 24,
};

struct go_interface {
	const struct expr *type;   /* the descriptor's address; 0 for nil */
	const struct expr *offset; /* of that among the program's descriptors */
	const struct expr *kind, *data;
};

/* A type that the interface may hold, and the value if it does. */
struct go_case {
	uint64_t offset;
	struct object value;
	bool is_errno;
};

typedef VECTOR(struct go_case) go_case_vector;

struct go_interface go_interface_of(struct scope *scope, const struct object *object,
				    const struct library_type *library);
/* The name of the type, as %T prints it. */
struct capture go_interface_type_name(struct scope *scope, const struct go_interface *held);
/* Whether it holds an error of errors.New() or fmt.Errorf(), which is just a message. */
const struct expr *go_interface_is_message(struct scope *scope, const struct go_interface *held);
/* That message, or a string that it holds; else unavailable. */
struct object go_interface_text(struct scope *scope, const struct go_interface *held);
/* The likeliest few of the types that the program converts to an interface of that `type`. */
void go_interface_cases(struct scope *scope, const struct type *type,
			const struct go_interface *held, go_case_vector *cases);
