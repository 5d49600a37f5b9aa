#include "resolve/show_text.h"

#include "resolve/access.h"
#include "resolve/compat_layout.h"
#include "resolve/formatter.h"
#include "resolve/go_interfaces.h"
#include "resolve/library_values.h"
#include "resolve/types.h"
#include "type/name.h"

/* A typedef such as u8 says that the bytes are numbers. */
static bool is_character(const struct type *type, bool may_be_unsigned)
{
	const struct type *stripped = type_strip(type);

	if (!stripped->is_char || !stripped->name)
		return false;
	if (equals(stripped->name, "char"))
		return true;
	while (type->kind == TYPE_CONST)
		type = type->target;
	return may_be_unsigned && type == stripped;
}

bool is_text_by_default(const struct object *object)
{
	enum type_kind kind = object_type_kind(object);

	if (object->kind != OBJECT_DATA || library_type_of(object->type).kind == LIBRARY_TEXT)
		return true;
	if (kind != TYPE_POINTER && kind != TYPE_ARRAY)
		return false;
	const struct type *target = type_strip(object->type)->target;

	if (kind == TYPE_ARRAY)
		return is_character(target, false);
	return !object->counted_by && type_is_const(target) && is_character(target, true);
}

bool is_endpoint_show(enum show_kind kind)
{
	return kind == SHOW_SOCKADDR || kind == SHOW_SOCK || kind == SHOW_PACKET;
}

bool is_text_show(enum show_kind kind)
{
	return kind == SHOW_STRING || kind == SHOW_USTRING || kind == SHOW_DENTRY_NAME ||
	       kind == SHOW_FILE_NAME || kind == SHOW_PATH || kind == SHOW_FD ||
	       is_endpoint_show(kind);
}

/* Steps into a struct, or through a pointer to one, down to the text that it starts with. */
static struct error *enter_struct(struct scope *scope, struct object *object)
{
	const struct type *outer = object->type;

	if (object_type_kind(object) == TYPE_POINTER) {
		const struct type *target = type_strip(outer)->target;

		TRY(scope_compat_target(scope, &target));
		*object = object_target(scope->arena, object, target);
	}
	for (size_t depth = 0; depth < PLAN_MAX_FORMAT_DEPTH && has_members(object->type);
	     depth++) {
		const struct type *type = object->type;
		const member_vector *members;

		TRY(scope_complete(scope, &type));
		TRY(type_members(type, &members));
		if (library_type_of(type).kind == LIBRARY_TEXT)
			return NULL;
		if (!members->count)
			break;
		bool may_run_on = object->may_run_on &&
				  (members->count == 1 || type_strip(type)->kind == TYPE_UNION);

		*object = object_part(scope->arena, object, members->items[0].first_bit,
				      members->items[0].bits, members->items[0].type);
		object->may_run_on = may_run_on;
	}
	enum type_kind kind = object_type_kind(object);

	if ((kind == TYPE_POINTER || kind == TYPE_ARRAY) &&
	    type_strip(type_strip(object->type)->target)->is_char)
		return NULL;
	return error_hint(error_new("%s does not start with text", type_name(scope->arena, outer)),
			  "name the member that has it; a file, path or dentry takes :path");
}

/* A library's text or sequence of bytes, or a pointer to one, has its own length. Else gives false.
 */
static bool library_capture(struct scope *scope, struct object object, struct capture *out)
{
	struct arena *arena = scope->arena;
	const struct expr *most = object.length;

	if (object_type_kind(&object) == TYPE_POINTER)
		object = object_target(arena, &object, type_strip(object.type)->target);

	struct library_type library = library_type_of(object.type);

	if (library.kind == LIBRARY_INTERFACE) {
		const struct go_interface held = go_interface_of(scope, &object, &library);

		object = go_interface_text(scope, &held);
		library = library_type_of(object.type);
	}
	if (!library_has_elements(&library) || type_size(library.element) != 1)
		return false;

	const struct object pointer = library_pointer(scope, &object, &library);
	const struct expr *length = library_length(arena, &object, &library);

	/* An empty one may have a NULL pointer, so nothing is read from another address. */
	out->source =
		expr_select(arena, length, object_number(arena, &pointer), expr_constant(arena, 1));
	out->length = show_safe_length(arena, length, true);
	if (most)
		out->length = expr_select(arena, expr_binary(arena, EXPR_LESS, false, most, length),
					  most, out->length);
	return true;
}

static struct error *string_capture(struct scope *scope, const struct show *show,
				    struct object object, struct capture *out)
{
	enum type_kind kind = object_type_kind(&object);
	const struct type *target = kind == TYPE_POINTER ? type_strip(object.type)->target : NULL;

	out->space = show->kind == SHOW_USTRING ? SPACE_USER : object.space;
	out->length = object.length;
	if (library_capture(scope, object, out))
		return NULL;
	if (object.type && !show->length && has_members(target ?: object.type) &&
	    !(object.is_raw && !target)) {
		TRY(enter_struct(scope, &object));
		if (library_capture(scope, object, out))
			return NULL;
		kind = object_type_kind(&object);
	} else if (target && !show->length && type_strip(target)->kind == TYPE_POINTER) {
		return error_hint(error_new("a %s points to a pointer, not to text",
					    type_name(scope->arena, object.type)),
				  "put * before it for the first, or use :string[N] for N of them");
	}
	if (kind == TYPE_ARRAY && !show->length && !object_is_open_ended(&object))
		out->size = (uint32_t)SMALLER(type_size(object.type), UINT32_MAX);
	if (!object.type && !object.is_raw && !show->length && show->kind == SHOW_STRING) {
		scope->guesses_text = true;
		resolver_note(scope->resolver,
			      "with no type known, X:string reads the text at X; if X points to a "
			      "struct that starts with a string, write +0(+0(X)):string");
	}
	return show_text_address(scope, &object, &out->source);
}

/* The struct that the object is or points to. One of no known type is taken to point to `name`. */
static struct error *struct_behind(struct scope *scope, const char *name, struct object *object)
{
	const struct type *type = object->type;

	if (object_type_kind(object) == TYPE_POINTER)
		type = type_strip(type)->target;
	if (name && object_is_number(object) && !has_members(type)) {
		TRY(scope_kernel_struct(scope, name, &type));
		if (!type)
			return error_new("the layout of struct %s is needed, from BTF or DWARF",
					 name);
	}
	if (!has_members(type))
		return error_hint(
			error_new(":path takes a struct file, path or dentry, or a pointer "
				  "to one"),
			"cast a value of no known type, as in (struct file *)$arg1");
	if (object_is_number(object))
		*object = object_target(scope->arena, object, type);
	return NULL;
}

static bool is_named(const struct object *object, const char *name)
{
	const char *own = type_strip(object->type)->name;

	return own && equals(own, name);
}

static struct error *not_a(struct scope *scope, const struct object *object, const char *wanted)
{
	return error_new("that :TYPE takes %s, not %s", wanted,
			 type_name(scope->arena, object->type));
}

static struct error *path_capture(struct scope *scope, struct object object, struct capture *out)
{
	TRY(struct_behind(scope, NULL, &object));
	if (is_named(&object, "file"))
		TRY(scope_member(scope, &object, "f_path", &object));
	if (!is_named(&object, "path") && !is_named(&object, "dentry"))
		return not_a(scope, &object, "a struct file, path or dentry");
	out->kind = is_named(&object, "path") ? CAPTURE_PATH : CAPTURE_DENTRY_PATH;
	out->source = object_address(scope->arena, &object) ?: expr_unavailable();
	return NULL;
}

/* %pd and %pD: the last component of the name. */
static struct error *name_capture(struct scope *scope, bool of_file, struct object object,
				  struct capture *out)
{
	const char *name = of_file ? "file" : "dentry";

	TRY(struct_behind(scope, name, &object));
	if (!is_named(&object, name))
		return not_a(scope, &object, of_file ? "a struct file" : "a struct dentry");
	if (of_file) {
		TRY(scope_member(scope, &object, "f_path", &object));
		TRY(scope_member(scope, &object, "dentry", &object));
		TRY(struct_behind(scope, "dentry", &object));
	}
	TRY(scope_member(scope, &object, "d_name", &object));
	TRY(scope_member(scope, &object, "name", &object));
	out->source = object_number(scope->arena, &object);
	return NULL;
}

static struct error *descriptor_capture(struct scope *scope, const struct object *object,
					struct capture *out)
{
	if (!object_is_number(object) || object_type_kind(object) == TYPE_POINTER)
		return error_hint(not_a(scope, object, "the number of an open file"),
				  "a struct file takes :path");
	out->kind = CAPTURE_DESCRIPTOR;
	out->source =
		object->type ? object_number(scope->arena, object)
			     : object_bits(scope->arena, object, SMALLER(object_width(object), 32));
	out->source = expr_bits(scope->arena, out->source, 0, 32, true);
	return NULL;
}

/* Its length is the one given, or else the next parameter, as in connect() and bind(). */
static struct error *sockaddr_capture(struct scope *scope, const struct object *object,
				      struct capture *out)
{
	const struct type *type = object_type_kind(object) == TYPE_POINTER
					  ? type_strip(object->type)->target
					  : object->type;
	const char *name = has_members(type) ? type_strip(type)->name : NULL;

	if (name && type_strip(type)->kind == TYPE_STRUCT && !strcasestr(name, "sockaddr"))
		return error_hint(
			not_a(scope, object, "a struct sockaddr"),
			"there are also :sock, :packet, :ipv4 and :ipv6; or cast it to void *");
	*out = (struct capture){
		.kind = CAPTURE_SOCKADDR, .space = object->space, .length = object->length};
	if (!out->length && object->counted_by &&
	    object->counted_by->location.kind != LOCATION_NONE)
		out->length = show_safe_length(
			scope->arena, object_number(scope->arena, object->counted_by), false);
	return show_address(scope, object, &out->source);
}

/* Whether the struct has that name, or starts with one that does, as a tcp_sock does with a sock.
 */
static struct error *starts_with_struct(struct scope *scope, const struct type *type,
					const char *name, bool *out)
{
	const member_vector *members;

	*out = false;
	for (size_t depth = 0; depth < TYPE_MAX_DEPTH && has_members(type); depth++) {
		*out = same_text(type_strip(type)->name, name);
		if (*out)
			return NULL;
		TRY(scope_complete(scope, &type));
		TRY(type_members(type, &members));
		type = members->count ? members->items[0].type : NULL;
	}
	return NULL;
}

/* A number, or a pointer to void, is taken to point to the struct that is wanted. */
static struct error *network_capture(struct scope *scope, bool is_packet, struct object object,
				     struct capture *out)
{
	const struct type *type = object_type_kind(&object) == TYPE_POINTER
					  ? type_strip(object.type)->target
					  : object.type;
	const char *wanted = is_packet ? "a struct sk_buff" : "a struct sock or socket";
	bool suits = !type || (object_is_number(&object) && object_width(&object) == 64 &&
			       (type == object.type || type_strip(type)->kind == TYPE_VOID));

	out->kind = is_packet ? CAPTURE_PACKET : CAPTURE_SOCK;
	if (scope->site->image->kind == IMAGE_USER)
		return error_hint(
			error_new("%s is the kernel's, and this site is in a program", wanted),
			"a program has :sockaddr and :fd");
	if (!is_packet && has_members(type) && same_text(type_strip(type)->name, "socket")) {
		TRY(struct_behind(scope, NULL, &object));
		TRY(scope_member(scope, &object, "sk", &object));
	} else if (!suits) {
		TRY(starts_with_struct(scope, type, is_packet ? "sk_buff" : "sock_common", &suits));
		if (!suits)
			return error_hint(
				not_a(scope, &object, wanted), "%s",
				is_packet ? "a socket takes :sock"
					  : "name the member that points to one, as in skb->sk");
	}
	if (is_packet && scope->site->is_return && !object.is_result)
		scope_doubt(scope, DOUBT_FREED_PACKET,
			    "a function may have freed its packet by the time that it returns; the "
			    "entry has it for sure");
	out->source = object_is_number(&object) ? object_number(scope->arena, &object) : object_address(scope->arena, &object) ?: expr_unavailable();
	return NULL;
}

struct error *text_capture(struct scope *scope, const struct show *show, struct object object,
			   struct capture *out)
{
	*out = (struct capture){.kind = object.kind == OBJECT_COMM     ? CAPTURE_COMM
					: object.kind == OBJECT_CGROUP ? CAPTURE_CGROUP
								       : CAPTURE_STRING};
	if (object.kind == OBJECT_KEPT_TEXT)
		*out = (struct capture){.kind = CAPTURE_KEPT, .source = object.location.expr};
	if (out->kind != CAPTURE_STRING)
		return NULL;
	if (show->kind == SHOW_FD)
		return descriptor_capture(scope, &object, out);
	if (show->kind == SHOW_SOCKADDR)
		return sockaddr_capture(scope, &object, out);
	if (is_endpoint_show(show->kind))
		return network_capture(scope, show->kind == SHOW_PACKET, object, out);
	if (show->kind == SHOW_PATH)
		return path_capture(scope, object, out);
	if (show->kind == SHOW_DENTRY_NAME || show->kind == SHOW_FILE_NAME)
		return name_capture(scope, show->kind == SHOW_FILE_NAME, object, out);
	return string_capture(scope, show, object, out);
}
