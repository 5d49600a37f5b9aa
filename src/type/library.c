#include "type/library.h"

#include <fnmatch.h>

#include "type/builtin.h"

#define STRING_IN(NAMESPACE)                                                                       \
	"std::" NAMESPACE "::basic_string<char, std::*char_traits<char>, std::*allocator<char>*>"

enum {
	GNU_STRING_SIZE = 32,
	LLVM_STRING_SIZE = 24,
	MAX_BASES = 64, /* that one search visits */
};

/*
 * A path is members with dots between. ":NAME" in it is the base class whose name starts so, and
 * "|" parts the paths of different versions.
 */
static const struct layout {
	const char *name; /* a glob */
	const char *data, *extent;
	enum library_kind kind;
	enum library_extent extent_kind;
	bool is_owner;
} layouts[] = {
	{"std::__cxx11::basic_string<*>", "_M_dataplus._M_p", "_M_string_length", LIBRARY_TEXT,
	 EXTENT_COUNT, true},
	{"std::__*::basic_string<char,*>", "__r_.__value_.__l.__data_|__rep_.__l.__data_",
	 "__r_.__value_.__l.__size_|__rep_.__l.__size_", LIBRARY_TEXT, EXTENT_SHORT_FORM, true},
	{"std::?(__*::)basic_string_view<*>", "_M_str|__data|__data_", "_M_len|__size|__size_",
	 LIBRARY_TEXT, EXTENT_COUNT, false},
	{"std::?(__*::)vector<*>", "_M_impl._M_start|__begin_", "_M_impl._M_finish|__end_",
	 LIBRARY_SEQUENCE, EXTENT_END, true},
	{"std::?(__*::)span<*>", "_M_ptr|__data|__data_",
	 "_M_extent._M_extent_value|__size|__size_", LIBRARY_SEQUENCE, EXTENT_COUNT, false},
	{"std::?(__*::)span<*>", "_M_ptr|__data|__data_", NULL, LIBRARY_SEQUENCE, EXTENT_FIXED,
	 false},
	{"std::?(__*::)unique_ptr<*>",
	 "_M_t._M_t.:_Head_base<0._M_head_impl|__ptr_.__value_|__ptr_", NULL, LIBRARY_POINTER,
	 EXTENT_COUNT, true},
	{"std::?(__*::)shared_ptr<*>", "_M_ptr|__ptr_", NULL, LIBRARY_POINTER, EXTENT_COUNT, true},
	{"std::?(__*::)optional<*>", "_M_payload._M_payload._M_value|__val_",
	 "_M_payload._M_engaged|__engaged_", LIBRARY_OPTIONAL, EXTENT_COUNT, false},
	{"&?(mut )str", "data_ptr", "length", LIBRARY_TEXT, EXTENT_COUNT, false},
	{"&?(mut )\\[*]", "data_ptr", "length", LIBRARY_SEQUENCE, EXTENT_COUNT, false},
	{"alloc::boxed::Box<str,*>", "data_ptr", "length", LIBRARY_TEXT, EXTENT_COUNT, true},
	{"alloc::boxed::Box<\\[*],*>", "data_ptr", "length", LIBRARY_SEQUENCE, EXTENT_COUNT, true},
	{"alloc::string::String",
	 "vec.buf.inner.ptr.pointer.pointer|vec.buf.ptr.pointer.pointer|vec.buf.ptr.pointer",
	 "vec.len", LIBRARY_TEXT, EXTENT_COUNT, true},
	{"alloc::vec::Vec<*>",
	 "buf.inner.ptr.pointer.pointer|buf.ptr.pointer.pointer|buf.ptr.pointer", "len",
	 LIBRARY_SEQUENCE, EXTENT_COUNT, true},
	{"alloc::@(rc::Rc|sync::Arc)<*>", "ptr.pointer", NULL, LIBRARY_POINTER, EXTENT_COUNT, true},
	{GO_STRING, "str", "len", LIBRARY_TEXT, EXTENT_COUNT, false},
	{"runtime.[ie]face", "data", "tab|_type", LIBRARY_INTERFACE, EXTENT_END, false},
	{GO_SLICE, "array", "len", LIBRARY_SEQUENCE, EXTENT_COUNT, false},
};

static bool has_name(const char *full_name, const char *glob)
{
	return full_name && fnmatch(glob, full_name, FNM_EXTMATCH) == 0;
}

static struct member find_base(const struct type *type, const char *prefix, size_t *visits)
{
	if (!type_details(type)->has_bases)
		return (struct member){0};
	vector_for_each(base, &type_strip(type)->members) {
		const char *name = type_strip(base->type)->name;

		if (!base->is_base || ++*visits > MAX_BASES)
			continue;
		if (name && starts_with(name, prefix))
			return *base;

		struct member inner = find_base(base->type, prefix, visits);

		inner.first_bit += base->first_bit;
		if (inner.type)
			return inner;
	}
	return (struct member){0};
}

/* The member at the first of the paths that the type has; with no type if it has none. */
static struct member find_path(const struct type *type, const char *paths)
{
	CLEANUP_FREE char *copy = xstrdup(paths);
	struct member found = {0};

	for (char *rest = copy; rest && !found.type;) {
		found = (struct member){.type = type};
		for (char *path = strsep(&rest, "|"); path && found.type;) {
			const struct member outer = found;
			const char *name = strsep(&path, ".");

			if (name[0] == ':')
				found = find_base(outer.type, name + 1, &(size_t){0});
			else
				error_destroy(type_find_member(outer.type, name, &found));
			found.first_bit += outer.first_bit;
		}
	}
	return found;
}

static bool is_kind(const struct member *member, enum type_kind kind)
{
	return member->type && type_strip(member->type)->kind == kind;
}

/* The last template argument, as 3 in span<int, 3>. */
static bool read_fixed_count(const char *full_name, uint64_t *count)
{
	const char *comma = strrchr(full_name, ',');
	char *end = NULL;

	*count = comma ? strtoull(comma + 1, &end, 10) : 0;
	return comma && end != comma + 1 && *count <= INT64_MAX;
}

static bool has_extent(const struct class_details *details, struct library_type *library)
{
	const struct member *extent = &library->extent;

	switch (library->extent_kind) {
	case EXTENT_COUNT:
		return is_kind(extent, TYPE_INTEGER) && type_size(extent->type) == sizeof(uint64_t);
	case EXTENT_END:
		return is_kind(extent, TYPE_POINTER);
	case EXTENT_FIXED:
		return read_fixed_count(details->full_name, &library->fixed_count);
	case EXTENT_SHORT_FORM:
		return extent->type && extent->first_bit == 64 && library->data.first_bit == 128;
	}
	return false;
}

/* Checks the members that the layout has named, and finds the element's type. */
static bool complete(const struct class_details *details, struct library_type *library)
{
	if (library->kind == LIBRARY_OPTIONAL) {
		library->element = library->data.type;
		return library->element && is_kind(&library->extent, TYPE_BOOL);
	}
	if (!is_kind(&library->data, TYPE_POINTER))
		return false;
	if (library->kind == LIBRARY_INTERFACE)
		return has_extent(details, library);
	/* A Vec keeps a pointer to bytes, and an Rc one to its counts. */
	library->element = starts_with(details->full_name, "alloc::vec::")
				   ? details->argument
				   : type_strip(library->data.type)->target;
	if (library->kind == LIBRARY_POINTER && starts_with(details->full_name, "alloc::")) {
		const struct member value = find_path(library->element, "value|data");

		library->element = value.type;
		library->header = value.first_bit / 8;
	}
	if (library->kind == LIBRARY_POINTER || !library->element)
		return library->element != NULL;
	if (library->kind == LIBRARY_TEXT && type_size(library->element) != 1)
		library->kind = LIBRARY_SEQUENCE;
	return type_size(library->element) && has_extent(details, library);
}

static struct library_type declared_string(const struct type *type)
{
	const bool has_short_form = type->size == LLVM_STRING_SIZE;
	static const struct type character = {.kind = TYPE_INTEGER,
					      .name = "char",
					      .size = 1,
					      .is_signed = true,
					      .is_char = true};
	const struct type *word = type_integer(64, false);

	return (struct library_type){
		.kind = LIBRARY_TEXT,
		.element = &character,
		.data = {.type = word, .first_bit = has_short_form ? 128 : 0},
		.extent = {.type = word, .first_bit = 64},
		.extent_kind = has_short_form ? EXTENT_SHORT_FORM : EXTENT_COUNT,
		.is_owner = true,
	};
}

static uint64_t size_of_string(const char *full_name)
{
	if (has_name(full_name, STRING_IN("__cxx11")))
		return GNU_STRING_SIZE;
	return has_name(full_name, STRING_IN("__1")) ? LLVM_STRING_SIZE : 0;
}

void library_define_string(struct type *declaration, const char *full_name)
{
	declaration->size = size_of_string(full_name);
	declaration->is_declaration = !declaration->size;
	declaration->is_passed_by_reference |= declaration->size != 0;
}

struct library_type library_type_of(const struct type *type)
{
	const struct class_details *details = type_details(type);

	if (!details->full_name)
		return (struct library_type){0};
	type = type_strip(type);
	if (!type->members.count && type->size && type->size == size_of_string(details->full_name))
		return declared_string(type);
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts);
	     layout++) {
		if (!has_name(details->full_name, layout->name))
			continue;

		struct library_type library = {
			.kind = layout->kind,
			.data = find_path(type, layout->data),
			.extent = layout->extent ? find_path(type, layout->extent)
						 : (struct member){0},
			.extent_kind = layout->extent_kind,
			.is_owner = layout->is_owner,
		};

		if (complete(details, &library))
			return library;
	}
	return (struct library_type){0};
}
