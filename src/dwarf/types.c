#include "dwarf/types.h"

#include "dwarf/body.h"
#include "dwarf/members.h"
#include "dwarf/reference.h"
#include "type/library.h"

/* What a struct or function needs in order to read its members later. */
struct lazy_type {
	struct type type;
	struct die die;
};

static const struct type unknown = {.kind = TYPE_UNKNOWN};

static const struct type *read_type(struct debug_info *info, const struct die *die,
				    unsigned int depth);

static const struct type *read_target(struct debug_info *info, const struct die *die,
				      unsigned int depth)
{
	struct die_attribute attribute;
	struct die target;

	if (!die_find(die, DW_AT_type, &attribute))
		return &type_void;
	return attribute_die(&attribute, &target) ? read_type(info, &target, depth + 1) : &unknown;
}

static struct error *read_members(struct type *type)
{
	members_read(&(struct member_reader){type->reader, die_type},
		     &((struct lazy_type *)type)->die, type);
	return take_failure(type->reader);
}

static bool has_child(const struct die *parent, int tag)
{
	struct die child;

	for_each_child(child, parent)
		if (die_tag(&child) == tag)
			return true;
	return false;
}

/*
 * Whether the method is a user-written destructor, or a user-written constructor whose one
 * parameter is a reference to its own class.
 */
static bool is_special_method(struct debug_info *info, const struct die *method,
			      const struct type *class)
{
	const char *name = die_string(method, DW_AT_name);
	unsigned int parameters = 0, references = 0;
	struct die child, type;

	if (!name || !class->name || die_flag(method, DW_AT_deleted) ||
	    die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return false;
	if (name[0] == '~')
		return true;
	if (strcspn(class->name, "<") != strlen(name) || !starts_with(class->name, name))
		return false;
	for_each_child(child, method) {
		if (die_tag(&child) != DW_TAG_formal_parameter ||
		    die_flag(&child, DW_AT_artificial))
			continue;
		parameters++;
		if (die_reference(&child, DW_AT_type, &type) &&
		    (die_tag(&type) == DW_TAG_reference_type ||
		     die_tag(&type) == DW_TAG_rvalue_reference_type)) {
			const char *target = type_strip(die_type(info, &type))->name;

			references += target && equals(target, class->name);
		}
	}
	return parameters == 1 && references == 1;
}

/*
 * Whether a member is a pointer or a reference. Its type is then left unread, since following
 * pointers would read every type that the class can reach.
 */
static bool holds_only_pointer(const struct die *member)
{
	struct die type = *member;

	for (int depth = 0; depth < TYPE_MAX_DEPTH && die_reference(&type, DW_AT_type, &type);
	     depth++) {
		int tag = die_tag(&type);

		if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
		    tag == DW_TAG_rvalue_reference_type)
			return true;
	}
	return false;
}

/*
 * Whether a class is passed by a hidden pointer. clang says so in an attribute. With gcc it follows
 * from the class not being trivial to copy or destroy.
 */
static bool is_passed_by_reference(struct debug_info *info, const struct die *die,
				   const struct type *class, unsigned int depth)
{
	uint64_t convention = die_number(die, DW_AT_calling_convention, 0);
	struct dwarf_unit *unit = die->unit;
	struct die child;

	if (convention || language_is_c_like(unit->language))
		return convention == DW_CC_pass_by_reference;
	for_each_child(child, die) {
		int tag = die_tag(&child);

		if (die_number(&child, DW_AT_virtuality, 0) ||
		    (tag == DW_TAG_subprogram && is_special_method(info, &child, class)))
			return true;
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    die_has(&child, DW_AT_declaration) || holds_only_pointer(&child))
			continue;
		const struct type *part = type_strip(read_target(info, &child, depth));

		while (part->kind == TYPE_ARRAY)
			part = type_strip(part->target);
		if (part->is_passed_by_reference)
			return true;
	}
	return false;
}

static void read_base(const struct die *die, struct type *type)
{
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);

	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type->is_char = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
	if (type->is_signed || type->is_char || encoding == DW_ATE_unsigned ||
	    encoding == DW_ATE_UTF || encoding == DW_ATE_address)
		type->kind = TYPE_INTEGER;
	else if (encoding == DW_ATE_boolean)
		type->kind = TYPE_BOOL;
	else if (encoding == DW_ATE_float)
		type->kind = TYPE_FLOAT;
}

static void read_enum(struct debug_info *info, const struct die *die, struct type *type,
		      unsigned int depth)
{
	const struct type *base = type_strip(read_target(info, die, depth));
	struct die_attribute attribute;
	struct die child;

	type->kind = TYPE_ENUM;
	type->is_signed = base->is_signed || die_number(die, DW_AT_encoding, 0) == DW_ATE_signed;
	if (!type->size)
		type->size = base->size;
	for_each_child(child, die) {
		const char *name = die_string(&child, DW_AT_name);

		if (!name || die_tag(&child) != DW_TAG_enumerator ||
		    !die_attribute(&child, DW_AT_const_value, &attribute))
			continue;
		struct form_value value = attribute.value;

		if (base->kind == TYPE_VOID && value.form == DW_FORM_sdata)
			type->is_signed |= (int64_t)value.number < 0;
		vector_push(&info->arena, &type->enumerators,
			    (struct enumerator){name, value.number});
	}
}

/* The length of one dimension of an array; 0 if it is open-ended, or only known at run time. */
static uint64_t dimension(const struct die *subrange)
{
	return die_number(subrange, DW_AT_count,
			  die_number(subrange, DW_AT_upper_bound, UINT64_MAX) + 1);
}

static void read_array(struct debug_info *info, const struct die *die, struct type *type,
		       unsigned int depth)
{
	const struct type *element = read_target(info, die, depth);
	uint64_t counts[TYPE_MAX_DEPTH] = {0};
	size_t dimensions = 0;
	struct die child;

	for_each_child(child, die)
		if (die_tag(&child) == DW_TAG_subrange_type && dimensions < ARRAY_SIZE(counts))
			counts[dimensions++] = dimension(&child);
	while (dimensions > 1) {
		uint64_t count = counts[--dimensions];

		/* Rows of a length that is only known at run time cannot be indexed. */
		element = count ? arena_new(&info->arena, struct type, .kind = TYPE_ARRAY,
					    .target = element, .count = count)
				: &unknown;
	}
	if (die_has(die, DW_AT_GNU_vector)) {
		type->size = counts[0] * type_size(element);
		return;
	}
	type->kind = TYPE_ARRAY;
	type->target = element;
	type->count = counts[0];
}

static struct type *create_lazy(struct debug_info *info, const struct die *die, struct type type)
{
	type.read_members = read_members;
	type.reader = info;
	return &arena_new(&info->arena, struct lazy_type, type, *die)->type;
}

static struct type *read_function(struct debug_info *info, const struct die *die,
				  unsigned int depth)
{
	return create_lazy(info, die,
			   (struct type){
				   .kind = TYPE_FUNCTION,
				   .target = read_target(info, die, depth),
				   .is_variadic = has_child(die, DW_TAG_unspecified_parameters),
			   });
}

static const struct type *read_record(struct debug_info *info, const struct die *die,
				      struct type fields, unsigned int depth)
{
	fields.kind = die_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
	fields.alignment = (uint32_t)die_number(die, DW_AT_alignment, 0);
	if (!language_is_c_like(die->unit->language))
		fields.details = arena_alloc(&info->arena, 1, sizeof(*fields.details));
	struct type *type = create_lazy(info, die, fields);

	/* The class is recorded before it is complete, because its own methods refer to it. */
	table_set_pointer(info, &info->type_by_die, die->addr, type);
	type->is_passed_by_reference = is_passed_by_reference(info, die, type, depth);
	if (type->is_declaration && type->name && starts_with(type->name, "basic_string<char,"))
		library_define_string(type, die_qualified_name(die));
	return type;
}

static const struct type *read_pointer(struct debug_info *info, const struct die *die,
				       const char *name, unsigned int depth)
{
	struct type pointer = {
		.kind = TYPE_POINTER,
		.size = sizeof(uint64_t),
		.target = read_target(info, die, depth),
		.is_reference = die_tag(die) != DW_TAG_pointer_type,
		.is_always_valid =
			name && (name[0] == '&' || starts_with(name, "alloc::boxed::Box<")),
	};

	return arena_copy(&info->arena, &pointer, sizeof(pointer));
}

static const struct type *convert(struct debug_info *info, const struct die *die,
				  unsigned int depth)
{
	struct type type = {
		.kind = TYPE_UNKNOWN,
		.name = die_string(die, DW_AT_name),
		.size = die_number(die, DW_AT_byte_size, 0),
		.is_declaration = die_flag(die, DW_AT_declaration),
	};

	switch (die_tag(die)) {
	case DW_TAG_base_type:
		read_base(die, &type);
		break;
	case DW_TAG_enumeration_type:
		read_enum(info, die, &type, depth);
		break;
	case DW_TAG_array_type:
		read_array(info, die, &type, depth);
		break;
	case DW_TAG_typedef:
		type.kind = TYPE_TYPEDEF;
		type.target = read_target(info, die, depth);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return read_pointer(info, die, type.name, depth);
	case DW_TAG_unspecified_type:
		return type.name && equals(type.name, "decltype(nullptr)")
			       ? type_pointer_to(&info->arena, &type_void)
			       : &unknown;
	case DW_TAG_const_type:
		return type_const_of(&info->arena, read_target(info, die, depth));
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return read_target(info, die, depth);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return read_record(info, die, type, depth);
	case DW_TAG_subroutine_type:
		return read_function(info, die, depth);
	default:
		break;
	}
	return arena_copy(&info->arena, &type, sizeof(type));
}

static const struct type *read_type(struct debug_info *info, const struct die *die,
				    unsigned int depth)
{
	const struct type *type = table_get_pointer(&info->type_by_die, die->addr);
	struct die definition;

	if (type)
		return type;
	if (depth > MAX_DIE_DEPTH) {
		note_corruption(die->unit->file, "a type contains itself");
		return &unknown;
	}
	if (die_reference(die, DW_AT_signature, &definition))
		type = read_type(info, &definition, depth + 1);
	else
		type = convert(info, die, depth);
	table_set_pointer(info, &info->type_by_die, die->addr, (void *)type);
	return type;
}

const struct type *type_from_die(struct debug_info *info, const struct die *die)
{
	return read_type(info, die, 0);
}

const struct type *die_type(struct debug_info *info, const struct die *die)
{
	return read_target(info, die, 0);
}

struct error *debug_info_prototype(struct debug_info *info, const struct instance *instance,
				   const struct type **out)
{
	struct copy *copy = copy_of(instance);
	struct die origin = die_origin(&copy->die);
	/* A constructor's abstract DIE has parameters that not all of its variants take. */
	bool is_exact = instance->follows_convention &&
			!language_is_c_like(copy->body->unit->language) &&
			!copy->body->unit->is_from_clang;

	*out = read_function(info, is_exact ? &copy->die : &origin, 0);
	return take_failure(info);
}
