/* libbpf checks only the sizes of records, so their type IDs and names are checked here. */
#include "btf/convert.h"

static const struct type *convert(struct btf_info *info, uint32_t id, int depth);

static const char *name_at(const struct btf_info *info, uint32_t offset)
{
	const char *name = btf__name_by_offset(info->btf, offset);

	return name && *name ? name : NULL;
}

static struct error *check_member(const struct btf_info *info, uint32_t name, uint32_t id)
{
	if (!btf__name_by_offset(info->btf, name) || !btf__type_by_id(info->btf, id))
		return error_new("the BTF in %s is corrupt, or belongs to another kernel",
				 info->name);
	return NULL;
}

/* Without a struct's kind flag, a bitfield's width is in an integer type made for it. */
static void read_old_bitfield(const struct btf_info *info, uint32_t id, struct member *member)
{
	const struct btf_type *raw = btf__type_by_id(info->btf, id);

	for (int depth = 0; raw && depth < TYPE_MAX_DEPTH; depth++) {
		if (!btf_is_mod(raw) && !btf_is_typedef(raw))
			break;
		raw = btf__type_by_id(info->btf, raw->type);
	}
	if (!raw || !btf_is_int(raw) || btf_int_bits(raw) == (uint64_t)raw->size * 8)
		return;
	member->first_bit += btf_int_offset(raw);
	member->bits = btf_int_bits(raw);
}

static struct error *read_fields(struct type *type)
{
	struct btf_info *info = type->reader;
	const struct btf_type *raw = btf__type_by_id(info->btf, (uint32_t)type->reader_key);

	for (uint32_t i = 0; i < btf_vlen(raw); i++) {
		const struct btf_member *field = &btf_members(raw)[i];

		TRY(check_member(info, field->name_off, field->type));
		struct member member = {
			.name = name_at(info, field->name_off),
			.type = convert(info, field->type, 0),
			.first_bit = btf_member_bit_offset(raw, i),
			.bits = btf_member_bitfield_size(raw, i),
		};

		if (!btf_kflag(raw))
			read_old_bitfield(info, field->type, &member);
		vector_push(&info->arena, &type->members, member);
	}
	return NULL;
}

static struct error *read_parameters(struct type *type)
{
	struct btf_info *info = type->reader;
	const struct btf_type *raw = btf__type_by_id(info->btf, (uint32_t)type->reader_key);

	for (int i = 0; i < btf_vlen(raw) - type->is_variadic; i++) {
		const struct btf_param *parameter = &btf_params(raw)[i];

		TRY(check_member(info, parameter->name_off, parameter->type));
		vector_push(&info->arena, &type->members,
			    (struct member){.name = name_at(info, parameter->name_off),
					    .type = convert(info, parameter->type, 0)});
	}
	return NULL;
}

static void fill_integer(const struct btf_type *raw, struct type *type)
{
	uint8_t encoding = btf_int_encoding(raw);
	const char *name = type->name ? type->name : "";

	type->kind = (encoding & BTF_INT_BOOL) || equals(name, "_Bool") ? TYPE_BOOL : TYPE_INTEGER;
	type->size = raw->size;
	type->is_signed = encoding & BTF_INT_SIGNED;
	/* pahole does not set BTF_INT_CHAR, so the name counts too. */
	type->is_char = raw->size == 1 && ((encoding & BTF_INT_CHAR) || ends_with(name, "char"));
}

static uint64_t enumerator_value(const struct btf_type *raw, uint32_t index)
{
	if (btf_is_enum64(raw))
		return btf_enum64_value(&btf_enum64(raw)[index]);
	int32_t value = btf_enum(raw)[index].val;

	return btf_kflag(raw) ? (uint64_t)(int64_t)value : (uint32_t)value;
}

static void fill_enum(struct btf_info *info, const struct btf_type *raw, struct type *type)
{
	type->kind = TYPE_ENUM;
	type->size = raw->size;
	type->is_signed = btf_kflag(raw);
	type->is_declaration = btf_vlen(raw) == 0;
	/* Before BTF had 64-bit enums their values were cut to 32 bits, so none can be trusted. */
	if (btf_is_enum(raw) && raw->size > sizeof(int32_t))
		return;
	for (uint32_t i = 0; i < btf_vlen(raw); i++) {
		const char *name = name_at(info, btf_is_enum(raw) ? btf_enum(raw)[i].name_off
								  : btf_enum64(raw)[i].name_off);

		if (name)
			vector_push(&info->arena, &type->enumerators,
				    (struct enumerator){name, enumerator_value(raw, i)});
	}
}

static void fill(struct btf_info *info, const struct btf_type *raw, struct type *type, int depth)
{
	switch (btf_kind(raw)) {
	case BTF_KIND_INT:
		fill_integer(raw, type);
		break;
	case BTF_KIND_FLOAT:
		type->kind = TYPE_FLOAT;
		type->size = raw->size;
		type->is_signed = true;
		break;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		fill_enum(info, raw, type);
		break;
	case BTF_KIND_PTR:
		*type = *type_pointer_to(&info->arena, convert(info, raw->type, depth + 1));
		break;
	case BTF_KIND_ARRAY:
		type->kind = TYPE_ARRAY;
		type->target = convert(info, btf_array(raw)->type, depth + 1);
		type->count = btf_array(raw)->nelems;
		break;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		type->kind = btf_is_union(raw) ? TYPE_UNION : TYPE_STRUCT;
		type->size = raw->size;
		type->read_members = read_fields;
		break;
	case BTF_KIND_FWD:
		type->kind = btf_kflag(raw) ? TYPE_UNION : TYPE_STRUCT;
		type->is_declaration = true;
		break;
	case BTF_KIND_TYPEDEF:
	case BTF_KIND_CONST:
		type->kind = btf_is_const(raw) ? TYPE_CONST : TYPE_TYPEDEF;
		type->target = convert(info, raw->type, depth + 1);
		break;
	case BTF_KIND_FUNC_PROTO:
		type->kind = TYPE_FUNCTION;
		type->target = convert(info, raw->type, depth + 1);
		type->is_variadic = btf_vlen(raw) && !btf_params(raw)[btf_vlen(raw) - 1].type;
		type->read_members = read_parameters;
		break;
	default:
		type->kind = TYPE_UNKNOWN;
	}
}

static const struct type *convert(struct btf_info *info, uint32_t id, int depth)
{
	if (id == 0)
		return &type_void;
	if (id < info->first_id)
		return convert(info->base, id, depth);
	const struct btf_type *raw = btf__type_by_id(info->btf, id);
	struct type *type = table_get(&info->converted, &id, sizeof(id));

	if (type)
		return type;
	if (!raw || depth >= TYPE_MAX_DEPTH)
		return &type_unknown;
	if (btf_is_mod(raw) && !btf_is_const(raw))
		return convert(info, raw->type, depth + 1);
	type = arena_new(&info->arena, struct type, .name = name_at(info, raw->name_off),
			 .reader = info, .reader_key = id);
	fill(info, raw, type, depth);
	*table_slot(&info->arena, &info->converted, &id, sizeof(id)) = type;
	return type;
}

const struct type *btf_info_convert(struct btf_info *info, uint32_t id)
{
	return convert(info, id, 0);
}
